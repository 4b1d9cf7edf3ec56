#include "output/line_search.hpp"

#include <algorithm>
#include <utility>

#include "utf8/ascii.hpp"

namespace perdix::output {
namespace {

constexpr std::size_t kSearchBytes = std::size_t{64} << 10;

// GNU grep's colours.
constexpr std::string_view kNameColour = "\x1b[35m";
constexpr std::string_view kNumberColour = "\x1b[32m";
constexpr std::string_view kMatchColour = "\x1b[1;31m";
constexpr std::string_view kNoColour = "\x1b[m";

std::string painted(std::string_view text, std::string_view colour) {
  return std::string(colour).append(text).append(kNoColour);
}

}  // namespace

LineSearch::LineSearch(text::Regex regex, std::string_view name, bool colour, Sink sink)
    : regex_(std::move(regex)),
      name_(colour ? painted(name, kNameColour) : name),
      colour_(colour),
      sink_(std::move(sink)) {}

void LineSearch::feed(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= searched_at_ + kSearchBytes) search();
}

void LineSearch::search() {
  if (buffer_.find('\n', searched_at_) != std::string::npos) {
    const std::size_t size = buffer_.rfind('\n') + 1;
    std::string_view lines(buffer_.data(), size);
    if (long_line_.size() != 0) {
      const std::size_t end = lines.find('\n') + 1;
      std::exchange(long_line_, {}).look(lines.substr(0, end), [this](std::string_view line) { search_lines(line); });
      lines.remove_prefix(end);
    }
    search_lines(lines);
    buffer_.erase(0, size);
  }
  if (buffer_.size() > kLongestInMemory) long_line_.append(std::exchange(buffer_, {}));
  searched_at_ = buffer_.size();
}

void LineSearch::search_lines(std::string_view lines) {
  while (!lines.empty()) {
    // Not to the very end, where no line begins.
    const std::optional<text::Regex::Match> match = regex_.find(lines.substr(0, lines.size() - 1));
    if (!match) break;
    const std::size_t begin = lines.substr(0, match->begin).rfind('\n') + 1;
    const std::size_t end = lines.find('\n', match->begin);
    line_ += text::count_line_feeds(lines.substr(0, begin));
    write_label();
    write_text(lines.substr(begin, end - begin));
    ++line_;
    lines.remove_prefix(end + 1);
  }
  line_ += text::count_line_feeds(lines);
}

void LineSearch::write_label() {
  const std::string number = std::to_string(line_);
  sink_(name_ + ':' + (colour_ ? painted(number, kNumberColour) : number) + ':');
}

void LineSearch::write_text(std::string_view line) {
  std::size_t written = 0;
  for (std::size_t from = 0; colour_ && from < line.size();) {
    const std::optional<text::Regex::Match> match = regex_.find(line, from);
    if (!match) break;
    from = std::max(match->end, match->begin + 1);
    if (match->begin == match->end) continue;
    sink_(line.substr(written, match->begin - written));
    sink_(painted(line.substr(match->begin, match->end - match->begin), kMatchColour));
    written = match->end;
  }
  sink_(line.substr(written));
  sink_("\n");
}

}  // namespace perdix::output
