#include "bench/harness/printed_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "bench/harness/checker.hpp"
#include "bench/harness/printer.hpp"

namespace perdix::bench {
namespace {

/// Removes the first number from `text`, with what precedes it.
std::size_t take_number(std::string_view& text) {
  const auto starts_with_digit = [&] { return !text.empty() && text.front() >= '0' && text.front() <= '9'; };
  while (!text.empty() && !starts_with_digit()) text.remove_prefix(1);
  std::size_t number = 0;
  for (; starts_with_digit(); text.remove_prefix(1)) number = number * 10 + (text.front() - '0');
  return number;
}

/// Which line it would be, by its block and thread.
std::size_t index_of_printed(std::string_view line) {
  const std::size_t block = take_number(line);
  return block * kPrinterThreads + take_number(line);
}

std::string_view excerpt_of(std::string_view line) {
  return line.substr(0, std::min<std::size_t>(line.find('\n'), 200));
}

}  // namespace

PrintedLines::PrintedLines(u32 max_blocks) : starts_{0} {
  std::array<char, 64> buffer{};
  for (u32 block = 0; block < max_blocks; ++block) {
    for (u32 thread = 0; thread < kPrinterThreads; ++thread) {
      text_.append(buffer.data(), std::snprintf(buffer.data(), buffer.size(), PERDIX_BENCH_PRINTED(block, thread)));
      starts_.push_back(text_.size());
    }
  }
}

std::string_view PrintedLines::text_of(u32 blocks) const {
  return std::string_view(text_).substr(0, starts_.at(std::size_t{blocks} * kPrinterThreads));
}

std::string_view PrintedLines::line_at(std::size_t index) const {
  return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

void PrintedLines::check(const std::string& whose, std::string_view text, std::span<const u32> launches) const {
  std::vector<std::ptrdiff_t> counts(starts_.size() - 1);
  while (!text.empty()) {
    const std::size_t index = index_of_printed(text);
    if (index >= counts.size() || !text.starts_with(line_at(index))) {
      throw Mismatch(fmt::format("{} has a line that was not printed: {}", whose, excerpt_of(text)));
    }
    ++counts[index];
    text.remove_prefix(line_at(index).size());
  }
  for (std::size_t index = 0; index < counts.size(); ++index) {
    const auto printed = std::ranges::count_if(launches, [&](u32 blocks) { return index / kPrinterThreads < blocks; });
    if (counts[index] == printed) continue;
    throw Mismatch(fmt::format("{} has this line {} times, not {}: {}", whose, counts[index], printed,
                               excerpt_of(line_at(index))));
  }
}

}  // namespace perdix::bench
