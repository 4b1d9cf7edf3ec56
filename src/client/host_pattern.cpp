#include "client/host_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <vector>

namespace perdix::client {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// At the commas that are not in brackets.
std::vector<std::string_view> split_list(std::string_view list) {
  std::vector<std::string_view> items;
  bool is_in_brackets = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    if (list[at] == '[' || list[at] == ']') is_in_brackets = list[at] == '[';
    if (list[at] != ',' || is_in_brackets) continue;
    items.push_back(list.substr(start, at - start));
    start = at + 1;
  }
  items.push_back(list.substr(start));
  return items;
}

/// Digits alone, as in `[12]`, are a glob's choice of one.
bool is_ranges(std::string_view text) {
  return text.find_first_not_of("0123456789,-") == std::string_view::npos &&
         text.find_first_of(",-") != std::string_view::npos;
}

/// Numbers are padded to the length of their range's first, so the longer of two is the greater.
bool has_number(std::string_view ranges, std::string_view number) {
  const auto rank = [](std::string_view digits) { return std::pair(digits.size(), digits); };
  return std::ranges::any_of(split_list(ranges), [&](std::string_view range) {
    const std::string_view first = range.substr(0, range.find('-'));
    const std::string_view last = range.substr(range.find('-') + 1);
    return (number.size() == first.size() || number.front() != '0') && rank(first) <= rank(number) &&
           rank(number) <= rank(last);
  });
}

bool matches_glob(std::string_view glob, std::string_view text) {
  return fnmatch(std::string(glob).c_str(), std::string(text).c_str(), 0) == 0;
}

// NOLINTNEXTLINE(misc-no-recursion): once for each pair of brackets.
bool matches_item(std::string_view pattern, std::string_view host) {
  for (std::size_t open = pattern.find('['); open != std::string_view::npos; open = pattern.find('[', open + 1)) {
    const std::size_t close = pattern.find(']', open);
    const std::string_view ranges = pattern.substr(open + 1, close - open - 1);
    if (close == std::string_view::npos || !is_ranges(ranges)) continue;
    for (std::size_t start = 0; start < host.size(); ++start) {
      if (!matches_glob(pattern.substr(0, open), host.substr(0, start))) continue;
      const std::size_t last = std::min(host.find_first_not_of(kDigits, start), host.size());
      for (std::size_t end = start + 1; end <= last; ++end) {
        const bool is_in = has_number(ranges, host.substr(start, end - start));
        if (is_in && matches_item(pattern.substr(close + 1), host.substr(end))) return true;
      }
    }
    return false;
  }
  return matches_glob(pattern, host);
}

}  // namespace

bool is_host_glob(std::string_view pattern) { return pattern.find_first_of("*?[\\,") != std::string_view::npos; }

bool matches_host(std::string_view pattern, const std::string& host) {
  return std::ranges::any_of(split_list(pattern), [&](std::string_view item) { return matches_item(item, host); });
}

}  // namespace perdix::client
