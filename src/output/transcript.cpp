#include "output/transcript.hpp"

#include <array>
#include <cstring>
#include <utility>

#include "text/width.hpp"
#include "utf8/ascii.hpp"
#include "utf8/utf8.hpp"

namespace perdix::output {
namespace {

// Even if it is all tabs, such a line is not broken into pieces.
constexpr std::size_t kLongestPlainLine = terminal::Screen::kEndless / 8;
constexpr std::size_t kMaxGatheredLines = 2000;
static_assert(kMaxGatheredLines > 2 * std::size_t{terminal::Screen::kLargest.rows + terminal::Screen::kRowsAbove});
constexpr std::size_t kLongestColour = 64;

/// Takes a tab, a change of colour, a character with a width or a return before a line feed off the front of `lines`,
/// and copies what it shows. `lines` ends with a line feed.
bool take_plain(std::string_view& lines, char*& out) {
  if (lines.starts_with("\x1b[")) {
    std::size_t end = 2;
    while (lines[end] >= '0' && lines[end] <= ';') ++end;
    if (end > kLongestColour || lines[end] != 'm') return false;
    lines.remove_prefix(end + 1);
    return true;
  }
  if (lines.starts_with("\r\n")) {
    lines.remove_prefix(1);
    return true;
  }
  std::string_view rest = lines;
  const char32_t character = text::take_character(rest);
  if (character != '\t' && (character < 0xA0 || character == U'\uFFFD' || text::character_width(character) == 0)) {
    return false;
  }
  out = std::copy(lines.begin(), rest.begin(), out);
  lines = rest;
  return true;
}

std::string_view whole_lines_of(std::string_view bytes) {
  const auto* last = static_cast<const char*>(bytes.empty() ? nullptr : memrchr(bytes.data(), '\n', bytes.size()));
  return bytes.substr(0, last != nullptr ? last + 1 - bytes.data() : 0);
}

/// On a terminal, the line after a line feed with no return does not start at the left.
std::string_view returning_lines_of(std::string_view lines) {
  std::size_t size = 0;
  for (std::size_t end = 0; (end = lines.find('\n', size)) != std::string_view::npos; size = end + 1) {
    if (end == 0 || lines[end - 1] != '\r') break;
  }
  return lines.substr(0, size);
}

}  // namespace

Transcript::Transcript(Sink sink, Lines lines)
    : transcriber([this](const terminal::Written& line) {
        if (sets_scene_) return;
        text_.clear();
        line.append_text(text_);
        sink_({text_, &line});
      }),
      sink_(std::move(sink)),
      is_batched_(lines == Lines::batched) {}

void Transcript::add(const streams::Info& info) {
  if (info.checkpoint) transcriber.expect(*info.checkpoint);
}

void Transcript::feed(const records::Record& record) {
  if (record.text.empty()) return;
  end_scene();
  if (record.role != role) break_line();
  role = record.role;
  is_batched_ ? batch(record.text) : transcriber.feed(record.text, record.level);
  transcriber.end_record();
}

void Transcript::set_scene(std::string_view bytes) {
  sets_scene_ = true;
  is_batched_ ? batch(bytes) : transcriber.feed(bytes);
  transcriber.end_record();
  if (!is_batched_) end_scene();  // Since its lines can be looked at, or stored, at any time.
}

void Transcript::end_scene() {
  if (!sets_scene_) return;
  hand_over();
  transcriber.forget();
  sets_scene_ = false;
}

void Transcript::batch(std::string_view text) {
  std::string_view lines = whole_lines_of(text);
  const std::string_view rest = text.substr(lines.size());
  if (!unfinished_.empty() && !lines.empty()) {
    const std::size_t size = lines.find('\n') + 1;
    take_lines(std::exchange(unfinished_, {}).append(lines.substr(0, size)));
    lines.remove_prefix(size);
  }
  take_lines(lines);
  unfinished_ += rest;
  // Where a job's records end matters once it draws frames.
  const bool can_be_frame = gathered_lines_ == 0 || unfinished_.find("\x1b[?") != std::string::npos;
  if (unfinished_.size() > kLongestPlainLine || (transcriber.needs_returns() && can_be_frame)) hand_over();
}

void Transcript::checkpoint(const streams::Checkpoint& checkpoint) {
  if (!transcriber.heeds(checkpoint)) return;
  hand_over();
  transcriber.checkpoint(checkpoint);
}

void Transcript::break_line() {
  hand_over();
  transcriber.break_line();
}

void Transcript::finish() {
  hand_over();
  transcriber.finish();
}

void Transcript::take_lines(std::string_view lines) {
  while (!lines.empty()) {
    std::size_t size = gathered_lines_ != 0 || transcriber.takes_plain_lines() ? gather(lines) : 0;
    if (size == 0) {
      size = lines.find('\n') + 1;
      hand_over();
      transcriber.feed(lines.substr(0, size));
    }
    lines.remove_prefix(size);
    if (gathered_lines_ >= kMaxGatheredLines) skip_ahead();
  }
}

std::size_t Transcript::gather(std::string_view lines) {
  lines = whole_lines_of(lines.substr(0, kLongestPlainLine));  // So none of them is too long.
  std::array<char, kLongestPlainLine> shown;                   // NOLINT(*-member-init)
  for (;;) {
    char* end = shown.data();
    std::string_view rest = lines;
    std::size_t returns = 0;
    do {
      const std::size_t size = text::copy_ascii_lines(rest, end);
      end += size;
      rest.remove_prefix(size);
      if (rest.starts_with("\r\n")) ++returns;
    } while (!rest.empty() && take_plain(rest, end));
    const std::string_view plain = whole_lines_of({shown.data(), end});
    const std::size_t count = text::count_line_feeds(plain);
    lines = whole_lines_of(lines.substr(0, lines.size() - rest.size()));
    if (returns < count && transcriber.needs_returns()) {
      lines = returning_lines_of(lines);
      continue;
    }
    gathered_ += plain;
    gathered_lines_ += count;
    return lines.size();
  }
}

/// Gives out all but the lines that the cursor can still reach.
void Transcript::skip_ahead() {
  const auto depth = static_cast<std::size_t>(transcriber.depth());
  std::size_t begin = 0;
  if (!std::exchange(holds_nothing_, true)) {
    // The first lines may be drawn over others, if the cursor was moved up.
    for (std::size_t line = 0; line < depth; ++line) begin = gathered_.find('\n', begin) + 1;
    feed_gathered(std::string_view(gathered_).substr(0, begin));
    transcriber.settle_above(true);
  }
  std::string_view settled = gathered_;
  for (std::size_t line = 0; line < depth; ++line) settled = whole_lines_of(settled.substr(0, settled.size() - 1));
  if (!sets_scene_) sink_({.text = settled.substr(begin, settled.size() - begin - 1)});
  gathered_.erase(0, settled.size());
  gathered_lines_ = depth;
}

void Transcript::feed_gathered(std::string_view lines) {
  if (!transcriber.needs_returns()) return transcriber.feed(lines);
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1)) {
    transcriber.feed(lines.substr(0, end));
    transcriber.feed("\r\n");
  }
}

void Transcript::hand_over() {
  if (!is_batched_) return;
  feed_gathered(gathered_);
  transcriber.feed(unfinished_);
  gathered_.clear();
  unfinished_.clear();
  gathered_lines_ = 0;
  holds_nothing_ = false;
}

}  // namespace perdix::output
