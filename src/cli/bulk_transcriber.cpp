#include "cli/bulk_transcriber.hpp"

#include "text/ascii.hpp"
#include "text/utf8.hpp"
#include "text/width.hpp"

namespace perdix::cli {
namespace {

// Even if it is all tabs, such a line is not broken into pieces.
constexpr std::size_t kLongestPlainLine = text::kMaxLineColumns / text::kTabColumns;
// After this many new lines the cursor is on the page's last row, wherever it was.
constexpr std::size_t kLinesToBottom = (2 * text::kReachLines) + 1;
constexpr std::size_t kMostGatheredLines = 10 * text::kReachLines;
constexpr std::size_t kLongestColour = 64;

/// Takes a tab, a change of colour or a character with a width off the front of `line`, and appends what it shows.
bool take_plain(std::string_view& line, std::string& out) {
  if (line.starts_with("\x1b[")) {
    std::size_t end = 2;
    while (end < line.size() && line[end] >= '0' && line[end] <= ';') ++end;
    if (end == line.size() || end > kLongestColour || line[end] != 'm') return false;
    line.remove_prefix(end + 1);
    return true;
  }
  const std::string_view before = line;
  const char32_t character = text::take_character(line);
  out += before.substr(0, before.size() - line.size());
  return character == '\t' || (character >= 0xA0 && character != U'\uFFFD' && text::character_width(character) > 0);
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
  std::string_view rest = record.text;
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
    if (unfinished_.empty()) {
      take_line(rest.substr(0, end + 1));
    } else {
      take_line(std::exchange(unfinished_, {}).append(rest.substr(0, end + 1)));
    }
  }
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

void BulkTranscriber::take_line(std::string_view line) {
  if (!std::exchange(exact_is_in_line_, false) && gather(line)) {
    if (++gathered_lines_ == kMostGatheredLines) skip_ahead();
    return;
  }
  hand_over();
  exact_.builder.feed(line);
}

bool BulkTranscriber::gather(std::string_view line) {
  if (line.size() > kLongestPlainLine) return false;
  line.remove_suffix(line.ends_with("\r\n") ? 2 : 1);
  const std::size_t before = gathered_.size();
  while (!line.empty()) {
    const std::size_t size = text::printable_ascii_prefix(line);
    gathered_ += line.substr(0, size);
    line.remove_prefix(size);
    if (!line.empty() && !take_plain(line, gathered_)) {
      gathered_.resize(before);
      return false;
    }
  }
  gathered_ += '\n';
  return true;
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
  std::size_t end = gathered_.size() - 1;
  for (std::size_t line = 0; line < text::kReachLines; ++line) end = gathered_.rfind('\n', end - 1);
  sink_(std::string_view(gathered_).substr(begin, end + 1 - begin));
  gathered_.erase(0, end + 1);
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
