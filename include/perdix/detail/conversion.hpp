// printf's conversions, parsed by the same code when a call is compiled and when its record is read.
//
// A format's *definition* is its line in 4 bytes, and then three texts that each end in a NUL: a ValueType for each
// argument, the file, and the format. A record holds the arguments' values in order, with no padding between them. If
// any is a string, the values are padded to a whole cell, and the strings' bytes follow in order, each padded likewise.
#pragma once

#include <perdix/detail/portable.hpp>

namespace perdix::detail {

/// History stores these letters. Each value takes 4 bytes, or 8 where it says so.
enum class ValueType : char {
  word = 'i',       // An integer of up to 32 bits, after the usual promotion. Also the value of a `*`.
  long_word = 'l',  // 8 bytes: an integer or a pointer.
  float32 = 'f',
  float64 = 'd',   // 8 bytes.
  float16 = 'h',   // In the low half.
  bfloat16 = 'b',  // Likewise.
  string = 's',    // Its length, already cut to the precision, or kNullString.
};

constexpr u32 kNullString = ~u32{0};
constexpr u32 kMaxArguments = 256;
constexpr u32 kLongestDefinition = 4096;
/// Of a width, and of a number's precision. One that a `*` gives is cut to this.
constexpr int kWidestField = 4096;

PERDIX_INLINE constexpr u32 value_bytes(ValueType type) {
  return type == ValueType::long_word || type == ValueType::float64 ? 8 : 4;
}

/// FNV-1a, with the high bits folded into the low ones, which choose a place in the ring's table. Never 0.
/// `definition[i]` is a definition's byte.
template <class Indexed>
PERDIX_INLINE constexpr u64 format_id(const Indexed& definition, u64 bytes) {
  u64 hash = 0xcbf29ce484222325;
  for (u64 i = 0; i < bytes; ++i) hash = (hash ^ static_cast<u8>(definition[i])) * 0x100000001b3;
  return (hash ^ hash >> 32) | u64{1} << 63;
}

/// What a conversion takes.
enum class Takes : u8 { nothing, word, long_word, real, string, pointer, unsupported };

struct Conversion {
  static constexpr int kAbsent = -1;
  static constexpr int kStar = -2;

  bool left = false;       // -
  bool plus = false;       // +
  bool space = false;      // a blank
  bool alternate = false;  // #
  bool zeros = false;      // 0
  int width = kAbsent;
  int precision = kAbsent;
  int bits = 32;  // Of an integer: 8 for `hh`, 16 for `h`, 64 for `l`, `ll`, `j`, `z` and `t`.
  char letter = '\0';
  Takes takes = Takes::unsupported;
  u32 end = 0;  // Where the format goes on.
};

PERDIX_INLINE constexpr bool is_one_of(char letter, const char* letters) {
  for (; *letters != '\0'; ++letters) {
    if (*letters == letter) return true;
  }
  return false;
}

PERDIX_INLINE constexpr int parse_field(const char* format, u32& at, int if_empty) {
  if (format[at] == '*') {
    ++at;
    return Conversion::kStar;
  }
  if (format[at] < '0' || format[at] > '9') return if_empty;
  u64 number = 0;
  for (; format[at] >= '0' && format[at] <= '9'; ++at) number = smaller(number * 10 + (format[at] - '0'), 0x7fffffff);
  return static_cast<int>(number);
}

PERDIX_INLINE constexpr Takes what_it_takes(char letter, char length, int bits) {
  if (is_one_of(letter, "diuoxXbB")) return bits == 64 ? Takes::long_word : Takes::word;
  if (is_one_of(letter, "fFeEgGaA") && (length == '\0' || length == 'l')) return Takes::real;
  if (length != '\0') return Takes::unsupported;
  if (letter == 'c') return Takes::word;
  if (letter == 's') return Takes::string;
  if (letter == 'p') return Takes::pointer;
  return letter == '%' ? Takes::nothing : Takes::unsupported;
}

/// The conversion whose `%` lies at `at`, in a format that ends in a NUL.
PERDIX_INLINE constexpr Conversion parse_conversion(const char* format, u32 at) {
  Conversion conversion;
  const u32 start = ++at;
  // The last flag asks for the locale's grouping, and the C locale has none.
  for (; is_one_of(format[at], "-+ #0'"); ++at) {
    conversion.left = conversion.left || format[at] == '-';
    conversion.plus = conversion.plus || format[at] == '+';
    conversion.space = conversion.space || format[at] == ' ';
    conversion.alternate = conversion.alternate || format[at] == '#';
    conversion.zeros = conversion.zeros || format[at] == '0';
  }
  conversion.width = parse_field(format, at, Conversion::kAbsent);
  if (format[at] == '.') conversion.precision = parse_field(format, ++at, 0);

  char length = is_one_of(format[at], "hljzt") ? format[at++] : '\0';
  if (length != '\0') conversion.bits = length == 'h' ? 16 : 64;
  if (is_one_of(length, "hl") && format[at] == length) {
    ++at;
    if (length == 'h') conversion.bits = 8;
    length = 'q';
  }
  conversion.letter = format[at];
  conversion.takes = what_it_takes(conversion.letter, length, conversion.bits);
  if (conversion.takes == Takes::nothing && at != start) conversion.takes = Takes::unsupported;
  conversion.end = conversion.letter != '\0' ? at + 1 : at;
  return conversion;
}

}  // namespace perdix::detail
