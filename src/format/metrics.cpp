#include "format/metrics.hpp"

#include <algorithm>
#include <cmath>

namespace perdix::format {

double real_of(const Metric& metric) {
  if (const auto* real = std::get_if<double>(&metric.value)) return *real;
  if (const auto* integer = std::get_if<std::int64_t>(&metric.value)) return static_cast<double>(*integer);
  if (const auto* natural = std::get_if<std::uint64_t>(&metric.value)) return static_cast<double>(*natural);
  return std::get<bool>(metric.value) ? 1 : 0;
}

std::optional<std::int64_t> step_of(std::span<const Metric> metrics) {
  const auto step = std::ranges::find(metrics, kStepName, &Metric::name);
  if (step == metrics.end()) return std::nullopt;
  if (const auto* integer = std::get_if<std::int64_t>(&step->value)) return *integer;
  const double real = real_of(*step);
  if (real != std::trunc(real) || std::abs(real) >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

std::optional<Alarm> alarm_of(std::span<const Metric> metrics) {
  const auto bad = std::ranges::find_if(metrics, [](const Metric& each) { return !std::isfinite(real_of(each)); });
  if (bad == metrics.end()) return std::nullopt;
  Alarm alarm{.step = step_of(metrics)};
  if (alarm.step) alarm.text = "step " + std::to_string(*alarm.step) + ": ";
  const double value = real_of(*bad);
  alarm.text += bad->name + (value < 0 ? " is -" : " is ") + (std::isnan(value) ? "nan" : "inf");
  return alarm;
}

}  // namespace perdix::format
