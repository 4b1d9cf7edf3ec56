// The values of flags, as people type them.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string_view>

#include "perdix/level.hpp"

namespace perdix::cli {

inline constexpr std::array kLevelNames{"trace", "debug", "info", "warning", "error"};

/// One of kLevelNames or "warn", in any case.
std::optional<Level> parse_level(std::string_view text);

/// Numbers, each with a unit and the largest first: "90s", "10 min", "1.5h", "1h30m". It stops growing at 200 years.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

}  // namespace perdix::cli
