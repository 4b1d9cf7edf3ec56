// The values of flags, as people type them.
#pragma once

#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace perdix::flags {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Bytes, from a size as people type it: 4g, 4GB, 4 GiB, 1.5G, 512m or 1048576. Each unit is 1024 of the last, however
/// it is spelt. Throws an Error for anything else.
std::uint64_t parse_size(std::string_view text);

/// Numbers, each with a unit and the largest first: "90s", "10 min", "1.5h", "1h30m". It stops growing at 200 years.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

}  // namespace perdix::flags
