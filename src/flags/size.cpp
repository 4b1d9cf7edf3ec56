#include "flags/size.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <cctype>
#include <ranges>
#include <string>

#include "streams/name.hpp"

namespace perdix::flags {
namespace {

constexpr std::string_view kNumerals = "0123456789";
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kPrefixes = "kmgtp";
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 60;

std::string_view take_span(std::string_view& text, std::string_view of) {
  const std::string_view span = text.substr(0, text.find_first_not_of(of));
  text.remove_prefix(span.size());
  return span;
}

}  // namespace

std::uint64_t parse_size(std::string_view text) {
  std::string_view rest = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  take_span(rest, kSpaces);
  const std::string_view whole = take_span(rest, kNumerals);
  const bool has_point = rest.starts_with('.');
  rest.remove_prefix(has_point ? 1 : 0);
  const std::string_view fraction = take_span(rest, kNumerals);
  take_span(rest, kSpaces);
  if (rest.starts_with("\u00a0")) rest.remove_prefix(2);  // As pasted from a web page.

  std::string unit(rest);
  std::ranges::transform(unit, unit.begin(), [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const std::size_t prefix = unit.empty() ? std::string_view::npos : kPrefixes.find(unit.front());
  const bool has_prefix = prefix != std::string_view::npos;
  if (has_prefix) unit.erase(0, unit.size() > 1 && unit[1] == 'i' ? 2 : 1);
  if ((whole.empty() && fraction.empty()) || !(unit.empty() || unit == "b") || (has_point && !has_prefix)) {
    throw Error(streams::quoted(text) + " is not a size, such as 512M, 4G or 1.5 GiB");
  }

  const std::uint64_t scale = has_prefix ? std::uint64_t{1} << (10 * (prefix + 1)) : 1;
  std::uint64_t units = 0;
  for (const char digit : whole) {
    units = units * 10 + (digit - '0');
    if (units >= kLargestSize / scale) throw Error(streams::quoted(text) + " is too large; sizes end below 1024 PiB");
  }
  std::uint64_t part = 0;
  for (const char digit : fraction | std::views::reverse) part = (part + (digit - '0') * scale) / 10;
  return units * scale + part;
}

}  // namespace perdix::flags
