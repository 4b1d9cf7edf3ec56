#include "format/printf_field.hpp"

#include <cmath>
#include <utility>

#include "format/digits.hpp"

namespace perdix::format {
namespace {

using detail::Conversion;

/// Widens the field that began at `start`. Zeros go after its first `prefix` bytes.
void widen(const Conversion& conversion, std::size_t start, std::size_t prefix, bool zeros, TextBuffer& out) {
  const std::size_t length = out.size() - start;
  if (std::cmp_greater_equal(length, conversion.width)) return;
  const std::size_t missing = conversion.width - length;
  if (conversion.left) {
    out.insert(out.size(), missing, " ");
  } else {
    out.insert(zeros ? start + prefix : start, missing, zeros ? "0" : " ");
  }
}

void print_text(const Conversion& conversion, std::string_view text, TextBuffer& out) {
  const std::size_t start = out.size();
  out.append(text);
  widen(conversion, start, 0, false, out);
}

char* write_sign(char* at, const Conversion& conversion, bool negative) {
  if (negative) {
    *at++ = '-';
  } else if (conversion.plus || conversion.space) {
    *at++ = conversion.plus ? '+' : ' ';
  }
  return at;
}

/// 0 for decimal.
int bits_in_a_digit(char letter) {
  switch (letter) {
    case 'x':
    case 'X':
    case 'p': return 4;
    case 'o': return 3;
    case 'b':
    case 'B': return 1;
    default: return 0;
  }
}

char* write_printf_general(char* at, double value, int precision, bool alternate) {
  const int count = std::max(precision, 1);
  // Where only rounding takes a number to the exponent's notation, glibc drops the zeros that `#` should keep:
  // 999999.5 is "1.e+06". A double with more digits than these before its point has none after it.
  if (alternate && count <= 15) {
    const auto limit = static_cast<double>(kPowersOfTen[count]);
    if (value < limit && value >= limit - 0.5) return write_scientific(at, limit, 0, true);
  }
  return write_general(at, value, {.digits = count, .scientific_from = count, .alternate = alternate});
}

char* write_printf_real(char* at, const Conversion& conversion, char letter, double value) {
  if (!std::isfinite(value)) return std::copy_n(std::isnan(value) ? "nan" : "inf", 3, at);
  if (letter == 'a') return write_hexadecimal(at, value, conversion.precision, conversion.alternate);
  const int precision = conversion.precision < 0 ? 6 : conversion.precision;
  if (letter == 'e') return write_scientific(at, value, precision, conversion.alternate);
  if (letter == 'g') return write_printf_general(at, value, precision, conversion.alternate);
  at = write_fixed(at, value, precision);
  if (precision == 0 && conversion.alternate) *at++ = '.';
  return at;
}

}  // namespace

void print_integer(const Conversion& conversion, std::uint64_t bits, TextBuffer& out) {
  const char letter = conversion.letter;
  if (letter == 'c') {
    const auto character = static_cast<char>(bits);
    return print_text(conversion, {&character, 1}, out);
  }
  const bool is_pointer = letter == 'p';
  if (is_pointer && bits == 0) return print_text(conversion, "(nil)", out);

  const bool is_signed = letter == 'd' || letter == 'i';
  const int unused = is_pointer ? 0 : 64 - conversion.bits;
  const bool negative = is_signed && static_cast<std::int64_t>(bits << unused) < 0;
  const std::uint64_t value = (negative ? 0 - bits : bits) << unused >> unused;
  const int digit_bits = bits_in_a_digit(letter);

  const std::size_t start = out.size();
  char* const begin = out.room(kNumberRoom);
  char* at = is_signed || is_pointer ? write_sign(begin, conversion, negative) : begin;
  if (is_pointer || (conversion.alternate && value != 0 && digit_bits != 0 && letter != 'o')) {
    *at++ = '0';
    *at++ = is_pointer ? 'x' : letter;
  }
  const std::size_t prefix = at - begin;
  char* end = at;
  if (value != 0) end = digit_bits == 0 ? write_decimal(at, value) : write_bits(at, value, digit_bits);
  if (letter == 'X') to_capitals(at, end);
  out.reach(end);

  // Zero itself has no digits but these.
  const int wanted = conversion.precision < 0 ? 1 : conversion.precision;
  const int zeros = std::max(wanted - static_cast<int>(end - at), conversion.alternate && letter == 'o' ? 1 : 0);
  out.insert(start + prefix, zeros, "0");
  widen(conversion, start, prefix, conversion.zeros && conversion.precision < 0, out);
}

void print_real(const Conversion& conversion, double value, TextBuffer& out) {
  const auto letter = static_cast<char>(conversion.letter | 0x20);
  const std::size_t start = out.size();
  char* const begin = out.room(kNumberRoom + std::max(conversion.precision, 0) + 16);
  char* at = write_sign(begin, conversion, std::signbit(value));
  if (letter == 'a' && std::isfinite(value)) at = std::copy_n("0x", 2, at);
  const std::size_t prefix = at - begin;
  at = write_printf_real(at, conversion, letter, std::fabs(value));
  if (letter != conversion.letter) to_capitals(begin, at);
  out.reach(at);
  widen(conversion, start, prefix, conversion.zeros && std::isfinite(value), out);
}

void print_string(const Conversion& conversion, std::optional<std::string_view> text, TextBuffer& out) {
  constexpr std::string_view kNull = "(null)";
  const std::size_t most = conversion.precision < 0 ? std::string_view::npos : conversion.precision;
  print_text(conversion, text ? text->substr(0, most) : kNull.substr(0, most < kNull.size() ? 0 : most), out);
}

}  // namespace perdix::format
