// The values of flags, as people type them.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "streams/stream.hpp"

namespace perdix::cli {

using streams::kLevelNames;
using streams::parse_level;

/// Numbers, each with a unit and the largest first: "90s", "10 min", "1.5h", "1h30m". It stops growing at 200 years.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

}  // namespace perdix::cli
