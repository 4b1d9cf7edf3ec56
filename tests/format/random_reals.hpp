#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <random>

namespace perdix::test {

/// Any double, but mostly everyday ones, and those at or beside a tie when they are rounded.
inline double random_real(std::mt19937_64& random) {
  const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
  const double sign = between(0, 1) == 0 ? 1 : -1;
  const std::uint64_t bits = random();
  const int digits = between(1, 17);
  switch (between(0, 6)) {
    case 0: return std::bit_cast<double>(bits);
    case 1: return sign * std::bit_cast<double>(bits >> between(12, 63));  // Subnormal.
    case 2: return sign * std::ldexp(static_cast<double>(bits >> 11), between(-130, 20));
    case 3: return sign * std::ldexp(static_cast<double>(bits >> (64 - digits)), between(-14, 4));
    case 4: return sign * static_cast<double>(bits >> (64 - 3 * digits)) / std::pow(10, between(0, 12));
    case 5: return sign * (std::pow(10, digits) - 0.5) * std::pow(10, between(-digits - 6, 2));
    default: {
      using Limits = std::numeric_limits<double>;
      const std::array special{0.0, Limits::infinity(), Limits::quiet_NaN(), std::pow(10, between(-25, 25))};
      return std::copysign(special[bits % special.size()], sign);
    }
  }
}

}  // namespace perdix::test
