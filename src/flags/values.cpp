#include "flags/values.hpp"

#include <perdix/error.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <string>

#include "streams/name.hpp"

namespace perdix::flags {
namespace {

constexpr std::string_view kUnitLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::chrono::duration<double> kLongest = std::chrono::years(200);

struct Unit {
  std::chrono::seconds length;
  std::array<std::string_view, 5> names;
};

constexpr std::array<Unit, 4> kUnits{{{std::chrono::days(1), {"d", "day", "days"}},
                                      {std::chrono::hours(1), {"h", "hr", "hrs", "hour", "hours"}},
                                      {std::chrono::minutes(1), {"m", "min", "mins", "minute", "minutes"}},
                                      {std::chrono::seconds(1), {"s", "sec", "secs", "second", "seconds"}}}};

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view take_span(std::string_view& text, std::string_view of) {
  const std::string_view span = text.substr(0, text.find_first_not_of(of));
  text.remove_prefix(span.size());
  return span;
}

/// Takes a run of `characters` off the front of `text`, and the spaces after it.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view run = take_span(text, characters);
  take_span(text, " ");
  return run;
}

constexpr std::string_view kNumerals = "0123456789";
constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kPrefixes = "kmgtp";
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 60;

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

  std::string unit = lower_case(rest);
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

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  std::chrono::duration<double> total{};
  const auto* unit = kUnits.begin();
  take(text, " ");
  do {
    const std::string_view digits = take(text, "0123456789.");
    const std::string_view word = take(text, kUnitLetters);
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;
    if (word.empty() || word == "M") return std::nullopt;  // Elsewhere M is a month.
    const std::string name = lower_case(word);
    unit = std::find_if(unit, kUnits.end(), [&](const Unit& each) { return std::ranges::count(each.names, name) > 0; });
    if (unit == kUnits.end()) return std::nullopt;
    total += number * unit->length;
    ++unit;
  } while (!text.empty());
  return std::chrono::duration_cast<std::chrono::nanoseconds>(std::min(total, kLongest));
}

}  // namespace perdix::flags
