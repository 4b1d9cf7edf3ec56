// What the bits of a number mean, on the host and on a GPU.
#pragma once

#include <perdix/detail/portable.hpp>

#include <cmath>
#include <cstdint>

namespace perdix::format {

/// Holds for the bits of each number that is not finite.
struct BitTest {
  std::uint64_t mask;
  std::uint64_t pattern;

  PERDIX_INLINE bool holds(std::uint64_t bits) const { return (bits & mask) == pattern; }
};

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

  PERDIX_INLINE BitTest non_finite() const {
    const std::uint64_t sign = std::uint64_t{1} << (fraction_bits + exponent_bits);
    if (specials == Specials::nan_is_minus_zero) return {(2 * sign) - 1, sign};
    const std::uint64_t ones = sign - (specials == Specials::ieee ? std::uint64_t{1} << fraction_bits : 1);
    return {ones, ones};
  }

  PERDIX_INLINE double value_of(std::uint32_t bits) const {
    const std::uint32_t one = 1U << fraction_bits;
    const std::uint32_t fraction = bits & (one - 1);
    const std::uint32_t exponent = (bits >> fraction_bits) & ((1U << exponent_bits) - 1);
    const double sign = ((bits >> (fraction_bits + exponent_bits)) & 1) != 0 ? -1 : 1;
    if (non_finite().holds(bits)) {
      return specials == Specials::ieee ? copysign(fraction == 0 ? HUGE_VAL : double{NAN}, sign) : double{NAN};
    }
    const double whole = exponent == 0 ? 2 * fraction : one + fraction;
    return sign * ldexp(whole, static_cast<int>(exponent) - bias - fraction_bits);
  }
};

constexpr SmallFloat kFloat16{5, 10, 15};
constexpr SmallFloat kBfloat16{8, 7, 127};

/// Of any real number that an array can hold.
struct Coding {
  enum class Family : std::uint8_t { boolean, signed_integer, unsigned_integer, small, power_of_two, float32, float64 };

  Family family;
  std::uint8_t bytes;
  SmallFloat small;  // Only for that family.

  /// In both of these, the bits beyond its size are 0.
  PERDIX_INLINE double value_of(std::uint64_t bits) const {
    const auto word = static_cast<std::uint32_t>(bits);
    const int unused = 64 - (8 * bytes);
    switch (family) {
      case Family::boolean: return bits != 0 ? 1 : 0;
      case Family::signed_integer: return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
      case Family::unsigned_integer: return static_cast<double>(bits);
      case Family::small: return small.value_of(word);
      case Family::power_of_two: return word == 255 ? double{NAN} : ldexp(1.0, static_cast<int>(word) - 127);
      case Family::float32: return as<float>(word);
      default: return as<double>(bits);
    }
  }
  BitTest non_finite() const {
    constexpr std::uint64_t kFloatExponent = std::uint64_t{0xff} << 23;
    constexpr std::uint64_t kDoubleExponent = std::uint64_t{0x7ff} << 52;
    switch (family) {
      case Family::small: return small.non_finite();
      case Family::power_of_two: return {0xff, 0xff};
      case Family::float32: return {kFloatExponent, kFloatExponent};
      case Family::float64: return {kDoubleExponent, kDoubleExponent};
      default: return {0, 1};
    }
  }

  template <class Real, class Bits>
  PERDIX_INLINE static Real as(Bits bits) {
    Real real{};
    detail::copy_bytes(&real, &bits, sizeof real);
    return real;
  }
};

}  // namespace perdix::format
