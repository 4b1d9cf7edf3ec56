#include "warps/report.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "streams/name.hpp"
#include "terminal/transcriber.hpp"
#include "text/sanitizer.hpp"
#include "text/width.hpp"

namespace perdix::warps {
namespace {

constexpr std::size_t kRangesInWords = 6;
constexpr std::size_t kTextColumns = 200;

/// Up to the last dimension in which `shape` is more than 1.
std::string joined(const records::Index3& numbers, const records::Index3& shape, const char* between) {
  std::string words = std::to_string(numbers[0]);
  if (shape[1] > 1 || shape[2] > 1) words.append(between).append(std::to_string(numbers[1]));
  if (shape[2] > 1) words.append(between).append(std::to_string(numbers[2]));
  return words;
}

std::string shape_text(const records::Index3& shape, const std::string& noun) {
  return joined(shape, shape, "x") + " " + noun + (shape == records::Index3{1, 1, 1} ? "" : "s");
}

std::string warps_text(WarpCount count) { return decimal(count) + (count == 1 ? " warp" : " warps"); }

std::string block_text(const Launch& launch, u64 block) {
  const std::string index = joined(launch.index_of(block), launch.grid, ",");
  return launch.blocks() == launch.grid[0] ? index : "(" + index + ")";
}

/// "0-2,5".
std::string bits_text(u64 bits) {
  std::string words;
  while (bits != 0) {
    const int first = std::countr_zero(bits);
    const int end = first + std::countr_one(bits >> first);
    words.append(words.empty() ? "" : ",").append(std::to_string(first));
    if (end - first > 1) words.append("-").append(std::to_string(end - 1));
    bits = bits >> end << end;
  }
  return words;
}

std::string range_text(const Launch& launch, const Range& range) {
  const std::string first = block_text(launch, range.first_block);
  std::string words = range.first_block == range.last_block
                          ? "block " + first
                          : "blocks " + first + "-" + block_text(launch, range.last_block);
  const u32 count = detail::count_bits(range.warps);
  if (count != launch.warps_in_block()) words += (count == 1 ? " warp " : " warps ") + bits_text(range.warps);
  return words;
}

/// As in C source, and cut short if it is long.
std::string literal_text(std::string_view format) {
  constexpr std::string_view kSpecial = "\n\t\r\"\\";
  constexpr std::string_view kLetters = "ntr\"\\";
  std::string literal;
  for (const char c : format) {
    const std::size_t special = kSpecial.find(c);
    if (special != std::string_view::npos) literal += '\\';
    literal += special != std::string_view::npos ? kLetters[special] : c;
  }
  return '"' + text::keep_start(streams::escaped(literal), kTextColumns) + '"';
}

std::string spot_text(const Group& group) {
  if (group.site && !group.site->has_line()) return "last logged " + literal_text(group.site->format);
  if (group.site) return "last logged at " + text::printable(group.site->file) + ":" + std::to_string(group.site->line);
  return group.has_logged ? "last logged with a plain write" : "never logged";
}

std::string group_text(const Launch& launch, const Group& group) {
  std::string words = warps_text(group.warps) + " " + spot_text(group);
  for (std::size_t i = 0; i < std::min(group.ranges.size(), kRangesInWords); ++i) {
    words.append(i == 0 ? ": " : "; ").append(range_text(launch, group.ranges[i]));
  }
  if (const WarpCount more = group.unlisted(kRangesInWords); more != 0) words += "; and " + decimal(more) + " more";
  const std::string last = group.last ? terminal::last_line(group.last->text, kTextColumns) : "";
  return words + (last.empty() ? "" : "\n  | " + last) + '\n';
}

}  // namespace

records::Index3 Launch::index_of(u64 block) const {
  const u64 row = block / grid[0];
  return {static_cast<u32>(block % grid[0]), static_cast<u32>(row % grid[1]), static_cast<u32>(row / grid[1])};
}

WarpCount Group::unlisted(std::size_t listed) const {
  WarpCount rest = warps;
  for (const Range& range : std::span(ranges).first(std::min(listed, ranges.size()))) rest -= range.count();
  return rest;
}

std::string decimal(WarpCount count) {
  std::string digits;
  do {
    digits.insert(digits.begin(), static_cast<char>('0' + (count % 10)));
  } while ((count /= 10) != 0);
  return digits;
}

std::string describe(const Report& report) {
  const Launch& launch = report.launch;
  std::string words = "launch " + std::to_string(launch.number) + ": " + shape_text(launch.grid, "block") + " of " +
                      shape_text(launch.block_shape, "thread") + ", " + warps_text(launch.warps()) + '\n';
  for (const Group& group : report.groups) words += group_text(launch, group);
  if (report.other_launches.empty()) return words;
  words += "other launches have logged since it began, which --launch shows:";
  for (const u32 number : report.other_launches) words += " " + std::to_string(number);
  return words + '\n';
}

}  // namespace perdix::warps
