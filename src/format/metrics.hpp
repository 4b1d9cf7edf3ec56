// What all readers of metrics agree on.
#pragma once

#include <perdix/value.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "format/alarm.hpp"

namespace perdix::format {

/// The metric that says where the others lie.
inline constexpr std::string_view kStepName = "step";

double real_of(const Metric& metric);
/// Nothing unless one is called `step`, and is a whole number.
std::optional<std::int64_t> step_of(std::span<const Metric> metrics);
/// Nothing if all are finite.
std::optional<Alarm> alarm_of(std::span<const Metric> metrics);

}  // namespace perdix::format
