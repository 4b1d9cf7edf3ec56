// The digits of numbers that have no sign and are finite. Each function writes at `at` and returns the end of its text.
// It may spoil bytes beyond that: the caller leaves `kNumberRoom` bytes, and as many more as the precision.
// Rounding is of the exact binary value, and a tie goes to the even digit.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace perdix::format {

constexpr std::size_t kNumberRoom = 352;

namespace digits {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t kEightDigits = 100'000'000;
constexpr std::uint64_t kZeros = 0x3030303030303030;

/// The eight digits of a smaller number than 10^8, one in each byte and in the order of reading. Each step divides all
/// parts of the word at once, so no branch depends on the number's length.
inline std::uint64_t spread(std::uint64_t value) {
  const std::uint64_t fours = value / 10'000 | value % 10'000 << 32;
  const std::uint64_t hundreds = (fours * 10'486 >> 20) & 0x0000007f0000007f;
  const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
  const std::uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
  return tens | (twos - tens * 10) << 8;
}

/// The same for a smaller number than 10^4, in half the time.
inline std::uint64_t spread_four(std::uint32_t value) {
  static constexpr std::array<std::uint16_t, 100> kPairs = [] {
    std::array<std::uint16_t, 100> pairs{};
    for (std::size_t pair = 0; pair < pairs.size(); ++pair) pairs[pair] = pair / 10 | pair % 10 << 8;
    return pairs;
  }();
  return std::uint64_t{kPairs[value / 100]} << 32 | std::uint64_t{kPairs[value % 100]} << 48;
}

/// For each number below 1,000: its digits, and in the last byte how many they are.
inline constexpr std::array<std::uint32_t, 1000> kSmall = [] {
  std::array<std::uint32_t, 1000> table{};
  for (std::uint32_t value = 0; value < table.size(); ++value) {
    const std::uint32_t count = value < 10 ? 1 : (value < 100 ? 2 : 3);
    const std::uint32_t three = 0x303030 | value / 100 | value / 10 % 10 << 8 | value % 10 << 16;
    table[value] = three >> 8 * (3 - count) | count << 24;
  }
  return table;
}();

inline char* write_last(char* at, std::uint64_t spread_digits, int count) {
  const std::uint64_t word = (spread_digits | kZeros) >> (64 - 8 * count);
  std::memcpy(at, &word, sizeof word);
  return at + count;
}

char* write_long(char* at, std::uint64_t value);

}  // namespace digits

inline char* write_decimal(char* at, std::uint64_t value) {
  if (value < digits::kSmall.size()) {
    std::memcpy(at, &digits::kSmall[value], sizeof(std::uint32_t));
    return at + (digits::kSmall[value] >> 24);
  }
  if (value < 10'000) return digits::write_last(at, digits::spread_four(value), 4);
  if (value >= digits::kEightDigits) return digits::write_long(at, value);
  const std::uint64_t spread = digits::spread(value);
  return digits::write_last(at, spread, 8 - std::countr_zero(spread | std::uint64_t{1} << 56) / 8);
}

/// In base 2, 8 or 16, for a `digit_bits` of 1, 3 or 4. The letters are small.
inline char* write_bits(char* at, std::uint64_t value, int digit_bits) {
  char* const end = at + (64 - std::countl_zero(value | 1) + digit_bits - 1) / digit_bits;
  for (char* digit = end; digit != at; value >>= digit_bits) {
    *--digit = "0123456789abcdef"[value & ((1U << digit_bits) - 1)];
  }
  return end;
}

/// As `%.*f`.
char* write_fixed(char* at, double value, int precision);

/// As `%.*e`. With `point`, there is one even if no digit follows it.
char* write_scientific(char* at, double value, int precision, bool point);

/// How to choose between the two notations, and what to do about zeros at the end.
struct General {
  int digits;           // Significant ones: at least 1, or 0 for the fewest that read back as the same value.
  int scientific_from;  // The lowest power of ten above 10^-5 that gets an exponent.
  bool alternate;       // Keeps the point, and the zeros.
  bool point_zero;      // A whole number without an exponent ends in ".0".
};

/// As `%g` and its relatives in Python.
char* write_general(char* at, double value, General style);

/// As `%.*a` after its "0x". A negative precision gives every digit that is needed.
char* write_hexadecimal(char* at, double value, int precision, bool point);

void to_capitals(char* begin, const char* end);

/// Up to 10^19.
inline constexpr std::array<std::uint64_t, 20> kPowersOfTen = [] {
  std::array<std::uint64_t, 20> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

/// As `write_fixed`, and quicker for everyday values. The text's length does not wait for the fraction's digits.
inline char* write_fixed_float(char* at, float value, int precision) {
  if (precision < 1 || precision > 8 || value >= 1e8F) return write_fixed(at, value, precision);
  const auto whole = static_cast<std::int32_t>(value);
  const auto one = static_cast<std::int32_t>(kPowersOfTen[precision]);
  // Exact in any rounding mode, since a float has 24 bits and 5^8 has 19.
  const double scaled = (double{value} - whole) * (2 * one);
  const auto halves = static_cast<std::int32_t>(scaled);
  const std::int32_t fraction = (halves + ((scaled > halves ? 1 : 0) | (halves >> 1 & 1))) >> 1;
  if (fraction == one) return write_fixed(at, value, precision);
  at = write_decimal(at, whole);
  *at = '.';
  return digits::write_last(at + 1, precision <= 4 ? digits::spread_four(fraction) : digits::spread(fraction),
                            precision);
}

}  // namespace perdix::format
