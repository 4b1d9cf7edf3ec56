#include "metrics/curve.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace perdix::metrics {

const char* name_of(Odd odd) {
  constexpr std::array kNames{"NaN", "+Inf", "-Inf", "≤0"};
  return kNames.at(static_cast<std::size_t>(odd));
}

Extent Extent::of(Step step, double value) {
  const auto bit = [](Odd odd) { return static_cast<std::uint8_t>(1U << static_cast<unsigned>(odd)); };
  if (std::isnan(value)) return {.lowest_step = step, .highest_step = step, .odds = bit(Odd::nan)};
  if (std::isinf(value))
    return {
        .lowest_step = step, .highest_step = step, .odds = bit(value > 0 ? Odd::plus_infinity : Odd::minus_infinity)};
  if (value <= 0) return {step, step, value, kNone, value, bit(Odd::not_positive)};
  return {step, step, value, value, value};
}

void Extent::add(const Extent& other) {
  lowest_step = std::min(lowest_step, other.lowest_step);
  highest_step = std::max(highest_step, other.highest_step);
  lowest = std::min(lowest, other.lowest);
  lowest_positive = std::min(lowest_positive, other.lowest_positive);
  highest = std::max(highest, other.highest);
  odds |= other.odds;
}

void Curve::update() {
  if (is_counted_ && stream_->step) {
    *this = Curve(*stream_, *series_);  // The stream's first step has moved the points before it.
    is_counted_ = false;
  }
  while (size_ < series_->points().size()) {
    const auto [step, value] = sample(size_++);
    Extent extent = Extent::of(step, value);
    if (extent.lowest < whole_.lowest) step_of_lowest_ = step;
    if (extent.highest > whole_.highest) step_of_highest_ = step;
    whole_.add(extent);
    if (extent.odds != 0) {
      Occurrences& same = occurrences_.at(std::countr_zero(extent.odds));
      if (same.count++ == 0) same.first = step;
    }
    for (std::size_t level = 0, count = size_;; ++level, count /= kFanOut) {
      if (level == levels_.size()) levels_.emplace_back(1);
      levels_[level].back().add(extent);
      if (count % kFanOut != 0) break;
      extent = levels_[level].back();
      levels_[level].emplace_back();
    }
  }
}

std::pair<Extent, std::size_t> Curve::longest_run(std::size_t first, const StepAxis& axis) const {
  const Extent* longest = nullptr;
  std::size_t count = 1;
  for (const std::vector<Extent>& level : levels_) {
    const std::size_t covered = count * kFanOut;
    if (first % covered != 0 || first + covered > size_) break;
    const Extent& node = level[first / covered];
    if (axis.dot(node.lowest_step) != axis.dot(node.highest_step)) break;
    longest = &node;
    count = covered;
  }
  if (longest != nullptr) return {*longest, count};
  const auto [step, value] = sample(first);
  return {Extent::of(step, value), 1};
}

}  // namespace perdix::metrics
