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
constexpr std::size_t kLongestPlainLine = text::kMaxLineColumns / text::kTabColumns;
// After this many new lines the cursor is on the page's last row, wherever it was.
constexpr std::size_t kLinesToBottom = (2 * text::kReachLines) + 1;
constexpr std::size_t kMaxGatheredLines = 10 * text::kReachLines;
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

}  // namespace

void Transcript::feed(const records::Record& record) {
  if (record.text.empty()) return;
  if (record.role != role) break_line();
  role = record.role;
  if (!is_batched_) return builder.feed(record.text, record.level);
  std::string_view lines = whole_lines_of(record.text);
  const std::string_view rest = record.text.substr(lines.size());
  if (!unfinished_.empty() && !lines.empty()) {
    const std::size_t size = lines.find('\n') + 1;
    take_lines(std::exchange(unfinished_, {}).append(lines.substr(0, size)));
    lines.remove_prefix(size);
  }
  take_lines(lines);
  unfinished_ += rest;
  if (unfinished_.size() <= kLongestPlainLine) return;
  hand_over();
  builder_is_in_line_ = true;
}

void Transcript::set_columns(int columns) {
  if (std::exchange(columns_, columns) == columns && is_batched_) return;
  hand_over();
  builder.set_columns(columns);
  builder_is_in_line_ = true;
}

void Transcript::break_line() {
  hand_over();
  builder.break_line();
  builder_is_in_line_ = true;
}

void Transcript::finish() {
  hand_over();
  builder.finish();
}

void Transcript::take_lines(std::string_view lines) {
  while (!lines.empty()) {
    std::size_t size = std::exchange(builder_is_in_line_, false) ? 0 : gather(lines);
    if (size == 0) {
      size = lines.find('\n') + 1;
      hand_over();
      builder.feed(lines.substr(0, size));
    }
    lines.remove_prefix(size);
    if (gathered_lines_ >= kMaxGatheredLines) skip_ahead();
  }
}

std::size_t Transcript::gather(std::string_view lines) {
  lines = whole_lines_of(lines.substr(0, kLongestPlainLine));  // So none of them is too long.
  std::array<char, kLongestPlainLine> shown;                   // NOLINT(*-member-init)
  char* end = shown.data();
  std::string_view rest = lines;
  do {
    const std::size_t size = text::copy_ascii_lines(rest, end);
    end += size;
    rest.remove_prefix(size);
  } while (!rest.empty() && take_plain(rest, end));
  const std::string_view plain = whole_lines_of({shown.data(), end});
  gathered_ += plain;
  gathered_lines_ += text::count_line_feeds(plain);
  return whole_lines_of(lines.substr(0, lines.size() - rest.size())).size();
}

/// Gives out all but the lines that a cursor-up can still reach.
void Transcript::skip_ahead() {
  std::size_t begin = 0;
  if (!std::exchange(builder_is_empty_, true)) {
    // The first lines may be drawn over others, if the cursor was moved up.
    for (std::size_t line = 0; line < kLinesToBottom; ++line) begin = gathered_.find('\n', begin) + 1;
    builder.feed(std::string_view(gathered_).substr(0, begin));
    builder.break_line();
  }
  std::string_view settled = gathered_;
  for (std::size_t line = 0; line < text::kReachLines; ++line) {
    settled = whole_lines_of(settled.substr(0, settled.size() - 1));
  }
  sink_({.text = settled.substr(begin, settled.size() - begin - 1)});
  gathered_.erase(0, settled.size());
  gathered_lines_ = text::kReachLines;
}

void Transcript::hand_over() {
  if (!is_batched_) return;
  builder.feed(gathered_);
  builder.feed(unfinished_);
  gathered_.clear();
  unfinished_.clear();
  gathered_lines_ = 0;
  builder_is_empty_ = false;
}

}  // namespace perdix::output
