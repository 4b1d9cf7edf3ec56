#include "flags/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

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

/// Takes a run of `characters` off the front of `text`, and the spaces after it.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(std::min(text.find_first_not_of(' ', run.size()), text.size()));
  return run;
}

}  // namespace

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
