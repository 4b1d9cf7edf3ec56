#include "format/digits.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>

namespace perdix::format {
namespace {

using Wide = __uint128_t;

constexpr int kFractionBits = 52;
constexpr int kMaxExactDigits = 18;  // One more must still fit 64 bits.

constexpr std::array<std::uint64_t, 28> kPowersOfFive = [] {
  std::array<std::uint64_t, 28> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 5;
  return powers;
}();

/// A double is `mantissa` / 2^`shift`.
struct Binary {
  std::uint64_t mantissa;
  int shift;
};

Binary split(double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto exponent = static_cast<int>(bits >> kFractionBits);
  const std::uint64_t fraction = bits & ((std::uint64_t{1} << kFractionBits) - 1);
  if (exponent == 0) return {fraction, 1074};
  return {fraction | std::uint64_t{1} << kFractionBits, 1075 - exponent};
}

/// `value` / 2^`shift`, for a shift of 1 to 127. A tie goes to an even result, or to an odd one if `after_odd`.
inline std::uint64_t shift_rounding(Wide value, int shift, bool after_odd = false) {
  const auto result = static_cast<std::uint64_t>(value >> shift);
  const Wide lost = value << (128 - shift);
  const bool odd = ((result & 1) != 0) != after_odd;
  return result + ((lost | (odd ? 1 : 0)) > Wide{1} << 127 ? 1 : 0);
}

/// Exactly `count` digits, of which there is at least one.
char* write_padded(char* at, std::uint64_t value, int count) {
  if (count > 16) {
    constexpr std::uint64_t kSixteenDigits = digits::kEightDigits * digits::kEightDigits;
    at = digits::write_last(at, digits::spread(value / kSixteenDigits), count - 16);
    value %= kSixteenDigits;
    count = 16;
  }
  if (count > 8) {
    at = digits::write_last(at, digits::spread(value / digits::kEightDigits), count - 8);
    value %= digits::kEightDigits;
    count = 8;
  }
  return digits::write_last(at, digits::spread(value), count);
}

/// Digits that lie at `at + 1`, to leave room for a point, and the power of ten of the first.
struct Significand {
  int count;
  int exponent;
};

/// Nothing unless 128 bits hold the whole calculation, as they do for everyday numbers.
std::optional<Significand> round_in_integers(char* at, double value, int count) {
  if (count == 0 || count > kMaxExactDigits) return std::nullopt;
  const auto [mantissa, shift] = split(value);
  // This multiplies by log10(2), and gives the exponent or one less.
  for (int exponent = (kFractionBits - shift) * 78'913 >> 18;; ++exponent) {
    const int scale = count - 1 - exponent;
    if (scale < 0 || scale >= std::ssize(kPowersOfFive) || shift - scale < 1) return std::nullopt;
    const Wide scaled = Wide{mantissa} * kPowersOfFive[scale];
    if (scaled >> (shift - scale) >= kPowersOfTen[count]) continue;
    const std::uint64_t rounded = shift_rounding(scaled, shift - scale);
    const bool carried = rounded == kPowersOfTen[count];
    write_padded(at + 1, carried ? kPowersOfTen[count - 1] : rounded, count);
    return Significand{count, exponent + (carried ? 1 : 0)};
  }
}

Significand round_to(char* at, double value, int count) {
  if (const auto quick = round_in_integers(at, value, count)) return *quick;
  char* const last = at + kNumberRoom + count - 1;
  const char* end = count == 0 ? std::to_chars(at, last, value, std::chars_format::scientific).ptr
                               : std::to_chars(at, last, value, std::chars_format::scientific, count - 1).ptr;
  const char* letter = end[-4] == 'e' ? end - 4 : end - 5;
  int exponent = 0;
  std::from_chars(letter + 2, end, exponent);
  if (letter[1] == '-') exponent = -exponent;
  at[1] = at[0];
  return {std::max(static_cast<int>(letter - at) - 1, 1), exponent};
}

char* write_exponent(char* at, char letter, int exponent, int min_digits) {
  *at++ = letter;
  *at++ = exponent < 0 ? '-' : '+';
  if (min_digits == 2 && std::abs(exponent) < 10) *at++ = '0';
  return write_decimal(at, std::abs(exponent));
}

char* lay_out_scientific(char* at, Significand number, bool point) {
  at[0] = at[1];
  at[1] = '.';
  return write_exponent(at + (number.count > 1 || point ? number.count + 1 : 1), 'e', number.exponent, 2);
}

char* lay_out_positional(char* at, Significand number, General style) {
  if (number.exponent < 0) {
    std::memmove(at + 1 - number.exponent, at + 1, number.count);
    std::memset(at, '0', 1 - number.exponent);
    at[1] = '.';
    return at + 1 - number.exponent + number.count;
  }
  const int whole = number.exponent + 1;
  for (int i = 0; i < whole; ++i) at[i] = i < number.count ? at[i + 1] : '0';
  at[whole] = '.';
  if (number.count > whole) return at + number.count + 1;
  at[whole + 1] = '0';
  if (style.point_zero) return at + whole + 2;
  return at + whole + (style.alternate ? 1 : 0);
}

}  // namespace

char* digits::write_long(char* at, std::uint64_t value) {
  const int at_most = ((64 - std::countl_zero(value)) * 1233 >> 12) + 1;
  return write_padded(at, value, value < kPowersOfTen[at_most - 1] ? at_most - 1 : at_most);
}

char* write_fixed(char* at, double value, int precision) {
  const auto [mantissa, shift] = split(value);
  if (shift < 1 || precision >= std::ssize(kPowersOfTen)) {
    return std::to_chars(at, at + kNumberRoom + precision, value, std::chars_format::fixed, precision).ptr;
  }
  std::uint64_t whole = shift < 64 ? mantissa >> shift : 0;
  const std::uint64_t one = kPowersOfTen[precision];
  const bool after_odd = precision == 0 && (whole & 1) != 0;
  // A constant shift is much quicker. The second product is below 2^117, so any longer shift gives 0, as 127 does.
  std::uint64_t fraction = shift < 64 ? shift_rounding(Wide{mantissa << (64 - shift)} * one, 64, after_odd)
                                      : shift_rounding(Wide{mantissa} * one, std::min(shift, 127));
  if (fraction == one) {
    fraction = 0;
    ++whole;
  }
  at = write_decimal(at, whole);
  if (precision == 0) return at;
  *at++ = '.';
  return precision <= 8 ? digits::write_last(at, digits::spread(fraction), precision)
                        : write_padded(at, fraction, precision);
}

char* write_scientific(char* at, double value, int precision, bool point) {
  return lay_out_scientific(at, round_to(at, value, precision + 1), point);
}

char* write_general(char* at, double value, General style) {
  Significand number = round_to(at, value, style.digits);
  while (!style.alternate && number.count > 1 && at[number.count] == '0') --number.count;
  if (number.exponent < -4 || number.exponent >= style.scientific_from) {
    return lay_out_scientific(at, number, style.alternate);
  }
  return lay_out_positional(at, number, style);
}

char* write_hexadecimal(char* at, double value, int precision, bool point) {
  constexpr int kDigits = kFractionBits / 4;
  auto [mantissa, shift] = split(value);
  const int exponent = mantissa == 0 ? 0 : kFractionBits - shift;
  if (precision < 0) precision = kDigits - std::min(std::countr_zero(mantissa) / 4, kDigits);
  const int kept = std::min(precision, kDigits);
  // A carry makes the first digit a 2, and leaves the exponent alone.
  if (kept < kDigits) mantissa = shift_rounding(mantissa, 4 * (kDigits - kept));
  *at++ = static_cast<char>('0' + (mantissa >> 4 * kept));
  if (precision > 0 || point) *at++ = '.';
  for (int i = kept - 1; i >= 0; --i) at = write_bits(at, (mantissa >> 4 * i) & 15, 4);
  return write_exponent(std::fill_n(at, precision - kept, '0'), 'p', exponent, 1);
}

void to_capitals(char* begin, const char* end) {
  for (; begin != end; ++begin) {
    if (*begin >= 'a' && *begin <= 'z') *begin = static_cast<char>(*begin - 'a' + 'A');
  }
}

}  // namespace perdix::format
