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
constexpr std::string_view kSeparatorColour = "\x1b[36m";
constexpr std::string_view kNoColour = "\x1b[m";

std::string painted(std::string_view text, std::string_view colour) {
  return std::string(colour).append(text).append(kNoColour);
}

std::string_view last_lines_of(std::string_view lines, std::uint64_t count) {
  std::size_t begin = lines.size();
  for (; count != 0 && begin != 0; --count) begin = lines.substr(0, begin - 1).rfind('\n') + 1;
  return lines.substr(begin);
}

}  // namespace

std::string LineSearch::separator(bool colour) { return (colour ? painted("--", kSeparatorColour) : "--") + '\n'; }

LineSearch::LineSearch(text::Regex regex, std::string_view name, Options options, Sink sink)
    : regex_(std::move(regex)),
      name_(options.colour ? painted(name, kNameColour) : name),
      options_(options),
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
  while (!lines.empty() && !(options_.only_first && has_matched())) {
    // Not to the very end, where no line begins.
    const std::optional<text::Regex::Match> match = regex_.find(lines.substr(0, lines.size() - 1));
    if (!match) break;
    const std::size_t begin = lines.substr(0, match->begin).rfind('\n') + 1;
    const std::size_t end = lines.find('\n', match->begin);
    pass(lines.substr(0, begin));
    if (options_.context.before != 0) write_kept();
    write_label(line_++, ':');
    write_text(lines.substr(begin, end - begin));
    owed_ = options_.context.after;
    lines.remove_prefix(end + 1);
  }
  pass(lines);
}

void LineSearch::pass(std::string_view lines) {
  for (; owed_ != 0 && !lines.empty(); --owed_) {
    const std::size_t size = lines.find('\n') + 1;
    write_label(line_++, '-');
    sink_(lines.substr(0, size));
    lines.remove_prefix(size);
  }
  const std::uint64_t count = text::count_line_feeds(lines);
  line_ += count;
  const std::uint64_t wanted = options_.context.before;
  if (wanted == 0) return;
  if (count >= wanted) newer_ = {};
  newer_.text.append(count > wanted ? last_lines_of(lines, wanted) : lines);
  newer_.lines += std::min(count, wanted);
  if (newer_.lines >= wanted) older_ = std::exchange(newer_, {});
}

void LineSearch::write_kept() {
  std::uint64_t left = older_.lines + newer_.lines;
  bool in_line = false;
  const auto write = [&](std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size()) + 1);
      bytes.remove_prefix(piece.size());
      if (left <= options_.context.before) {
        if (!in_line) write_label(line_ - left, '-');
        sink_(piece);
      }
      in_line = !piece.ends_with('\n');
      if (!in_line) --left;
    }
  };
  std::exchange(older_, {}).text.drain(write);
  std::exchange(newer_, {}).text.drain(write);
}

void LineSearch::write_label(std::uint64_t line, char mark) {
  if (options_.context.separates && has_matched() && line != written_through_ + 1) sink_(separator(options_.colour));
  written_through_ = line;
  const std::string number = std::to_string(line);
  sink_(name_ + mark + (options_.colour ? painted(number, kNumberColour) : number) + mark);
}

void LineSearch::write_text(std::string_view line) {
  std::size_t written = 0;
  for (std::size_t from = 0; options_.colour && from < line.size();) {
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
