#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

namespace perdix::format {

/// A floating-point type with a sign bit and 16 bits or fewer. A double holds each of its values exactly.
struct SmallFloat {
  enum class Specials : std::uint8_t {
    ieee,               // The highest exponent is for infinities and NaNs.
    nan_is_all_ones,    // No infinities.
    nan_is_minus_zero,  // Likewise.
  };

  int exponent_bits = 0;
  int fraction_bits = 0;
  int bias = 0;
  Specials specials = Specials::ieee;

  double value_of(std::uint32_t bits) const {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const std::uint32_t one = 1U << fraction_bits;
    const std::uint32_t highest = (1U << exponent_bits) - 1;
    const std::uint32_t fraction = bits & (one - 1);
    const std::uint32_t exponent = (bits >> fraction_bits) & highest;
    const double sign = ((bits >> (fraction_bits + exponent_bits)) & 1) != 0 ? -1 : 1;

    if (specials == Specials::ieee && exponent == highest) {
      return std::copysign(fraction == 0 ? std::numeric_limits<double>::infinity() : kNan, sign);
    }
    if (specials == Specials::nan_is_all_ones && exponent == highest && fraction == one - 1) return kNan;
    if (specials == Specials::nan_is_minus_zero && sign < 0 && exponent == 0 && fraction == 0) return kNan;
    if (exponent == 0) return sign * std::ldexp(fraction, 1 - bias - fraction_bits);
    return sign * std::ldexp(one + fraction, static_cast<int>(exponent) - bias - fraction_bits);
  }
};

constexpr SmallFloat kFloat16{5, 10, 15};
constexpr SmallFloat kBfloat16{8, 7, 127};

}  // namespace perdix::format
