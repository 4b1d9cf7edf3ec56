#include "metrics/axes.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace perdix::metrics {
namespace {

constexpr int kCellsBetweenStepLabels = 4;
constexpr int kRowsForEachValueLabel = 2;

/// "2500", "20k", "1.5M": always exact.
std::string step_label(Step step, std::uint64_t interval) {
  constexpr std::array<std::pair<Step, char>, 3> kUnits{{{1'000'000'000, 'G'}, {1'000'000, 'M'}, {1000, 'k'}}};
  for (const auto& [unit, letter] : kUnits) {
    if (step < unit || interval < 1000 || interval % (unit / 10) != 0) continue;
    const Step tenths = step % unit / (unit / 10);
    return std::to_string(step / unit) + (tenths != 0 ? "." + std::to_string(tenths) : "") + letter;
  }
  return std::to_string(step);
}

/// The least of 1, 2 and 5 times a power of ten that reaches `least`.
double round_interval(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

}  // namespace

StepAxis::StepAxis(Step lowest, Step highest, int cells)
    : lowest_(lowest),
      highest_(highest),
      scale_(highest > lowest ? ((cells * kDotsAcross) - 1) / static_cast<double>(offset(highest)) : 0) {}

std::vector<Tick> StepAxis::ticks() const {
  constexpr Step kLargestPower = 1'000'000'000'000'000'000;
  for (Step power = 1; scale_ > 0; power *= 10) {
    for (const Step interval : {power, 2 * power, 5 * power}) {
      const double cells_apart = static_cast<double>(interval) * scale_ / kDotsAcross;
      if (cells_apart < 2 * kCellsBetweenStepLabels) continue;
      std::vector<Tick> ticks;
      std::size_t widest = 0;
      const Step first = (lowest_ / interval) + (lowest_ % interval > 0 ? 1 : 0);
      const Step last = (highest_ / interval) - (highest_ % interval < 0 ? 1 : 0);
      for (Step index = 0; index <= last - first; ++index) {
        const Step step = (first + index) * interval;
        ticks.push_back({dot(step) / kDotsAcross, step_label(step, interval)});
        widest = std::max(widest, ticks.back().label.size());
      }
      if (ticks.size() > 1 && cells_apart >= static_cast<double>(widest + kCellsBetweenStepLabels)) return ticks;
    }
    if (power == kLargestPower) break;
  }
  std::vector<Tick> ends{{0, std::to_string(lowest_)}};
  if (highest_ > lowest_) ends.push_back({dot(highest_) / kDotsAcross, std::to_string(highest_)});
  return ends;
}

ValueAxis::ValueAxis(double lowest, double highest, bool is_log, int cells)
    : lowest_(lowest), highest_(highest), is_log_(is_log), cells_(cells) {
  if (lowest >= highest) return;
  bottom_ = scaled(lowest);
  span_ = scaled(highest) - bottom_;
  const double closeness = std::max(std::abs(lowest), std::abs(highest)) / (highest - lowest);
  digits_ = static_cast<int>(std::clamp(std::ceil(std::log10(closeness)) + 2, 4.0, 17.0));
}

// Halved, so that the span between any two doubles is finite.
double ValueAxis::scaled(double value) const { return is_log_ ? std::log10(value) : value / 2; }

double ValueAxis::height(double value) const {
  return span_ > 0 ? std::clamp((scaled(value) - bottom_) / span_, 0.0, 1.0) : 0.5;
}

int ValueAxis::dot(double value) const {
  return static_cast<int>(std::lround((1 - height(value)) * ((cells_ * kDotsDown) - 1)));
}

std::string ValueAxis::label(double value) const {
  // Counts read better whole, up to where an exponent is shorter.
  const double size = std::abs(value);
  const int whole_digits = size >= 1 && size < 1e7 ? static_cast<int>(std::log10(size)) + 1 : 0;
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), value == 0 ? 0 : value, std::chars_format::general,
                            std::max(digits_, whole_digits))
                  .ptr;
  return {digits.data(), end};
}

std::vector<double> ValueAxis::round_values() const {
  std::vector<double> values;
  const double wanted = std::max(1.0, cells_ / (kRowsForEachValueLabel + 0.5));
  if (is_log_ && span_ >= 1) {
    // Powers of ten come first, and so get the rows.
    const int stride = static_cast<int>(std::ceil(span_ / wanted));
    for (const double factor : {1, 5, 2}) {
      for (int power = static_cast<int>(std::floor(bottom_)); power <= bottom_ + span_; ++power) {
        if (power % stride == 0) values.push_back(factor * std::pow(10.0, power));
      }
      if (span_ > wanted / 2) break;
    }
    return values;
  }
  const double interval = round_interval(((highest_ / 2) - (lowest_ / 2)) / wanted * 2);
  if (!std::isnormal(interval)) return values;
  for (int index = 0; index <= cells_; ++index) values.push_back((std::ceil(lowest_ / interval) + index) * interval);
  return values;
}

std::vector<Tick> ValueAxis::ticks() const {
  if (lowest_ > highest_) return {};
  if (span_ <= 0) return {{dot(lowest_) / kDotsDown, label(lowest_)}};
  std::vector<Tick> ticks{{0, label(highest_)}, {cells_ - 1, label(lowest_)}};
  for (const double value : round_values()) {
    if (!shows(value)) continue;
    const int cell = dot(value) / kDotsDown;
    const auto is_near = [cell](const Tick& tick) { return std::abs(tick.cell - cell) < kRowsForEachValueLabel; };
    if (std::ranges::none_of(ticks, is_near)) ticks.push_back({cell, label(value)});
  }
  return ticks;
}

}  // namespace perdix::metrics
