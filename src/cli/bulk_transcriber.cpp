#include "cli/bulk_transcriber.hpp"

#include <array>
#include <cstring>

#include "text/width.hpp"
#include "utf8/ascii.hpp"
#include "utf8/utf8.hpp"

namespace perdix::cli {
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

BulkTranscriber::BulkTranscriber(Sink sink)
    : sink_(std::move(sink)), exact_([this](const text::Page::Settled& line) {
        sink_(line.text);
        if (!line.continues) sink_("\n");
      }) {}

void BulkTranscriber::feed(const ring::Record& record) {
  if (record.text.empty()) return;
  if (record.role != exact_.role) break_line();
  exact_.role = record.role;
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
  exact_is_in_line_ = true;
}

void BulkTranscriber::set_columns(int columns) {
  if (std::exchange(columns_, columns) == columns) return;
  hand_over();
  exact_.builder.set_columns(columns);
  exact_is_in_line_ = true;
}

void BulkTranscriber::break_line() {
  hand_over();
  exact_.builder.break_line();
  exact_is_in_line_ = true;
}

void BulkTranscriber::finish() {
  hand_over();
  exact_.builder.finish();
}

void BulkTranscriber::take_lines(std::string_view lines) {
  while (!lines.empty()) {
    std::size_t size = std::exchange(exact_is_in_line_, false) ? 0 : gather(lines);
    if (size == 0) {
      size = lines.find('\n') + 1;
      hand_over();
      exact_.builder.feed(lines.substr(0, size));
    }
    lines.remove_prefix(size);
    if (gathered_lines_ >= kMaxGatheredLines) skip_ahead();
  }
}

std::size_t BulkTranscriber::gather(std::string_view lines) {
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
void BulkTranscriber::skip_ahead() {
  std::size_t begin = 0;
  if (!std::exchange(exact_is_empty_, true)) {
    // The first lines may be drawn over others, if the cursor was moved up.
    for (std::size_t line = 0; line < kLinesToBottom; ++line) begin = gathered_.find('\n', begin) + 1;
    exact_.builder.feed(std::string_view(gathered_).substr(0, begin));
    exact_.builder.break_line();
  }
  std::string_view settled = gathered_;
  for (std::size_t line = 0; line < text::kReachLines; ++line) {
    settled = whole_lines_of(settled.substr(0, settled.size() - 1));
  }
  sink_(settled.substr(begin));
  gathered_.erase(0, settled.size());
  gathered_lines_ = text::kReachLines;
}

void BulkTranscriber::hand_over() {
  exact_.builder.feed(gathered_);
  exact_.builder.feed(unfinished_);
  gathered_.clear();
  unfinished_.clear();
  gathered_lines_ = 0;
  exact_is_empty_ = false;
}

}  // namespace perdix::cli
