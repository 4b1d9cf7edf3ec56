#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace perdix::bench {

/// The least sample that at least `fraction` of them do not exceed. There must be one.
inline double percentile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const auto rank = static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(samples.size())));
  return samples.at(std::max<std::size_t>(rank, 1) - 1);
}

/// What some trials of one measurement came to.
struct Spread {
  double median = 0;
  double least = 0;
  double most = 0;
  std::size_t trials = 0;

  static Spread of(const std::vector<double>& samples) {
    return {percentile(samples, 0.5), percentile(samples, 0), percentile(samples, 1), samples.size()};
  }
};

}  // namespace perdix::bench
