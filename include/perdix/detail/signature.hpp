// What the compiler works out for a call of PERDIX_PRINTF: whether the arguments fit, and the format's definition.
#pragma once

#include <perdix/detail/conversion.hpp>
#include <perdix/detail/frame_layout.hpp>

// CUDA's, which are recognised without their headers.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace perdix::detail {

enum class Given : u8 { word, long_word, float32, float64, float16, bfloat16, string, pointer, other };

PERDIX_INLINE constexpr Given integer_of(u64 bytes) {
  if (bytes > 8) return Given::other;
  return bytes == 8 ? Given::long_word : Given::word;
}

// NVRTC has no type traits, and a host program may be C++17.
template <class T, class = void>
constexpr bool kIsWhole = __is_enum(T);
template <class T>
constexpr bool kIsWhole<T, decltype(void(T{} % T{}))> = !__is_class(T) && !__is_union(T);

template <class T>
constexpr Given kGiven = kIsWhole<T> ? integer_of(sizeof(T)) : Given::other;
template <class T>
constexpr Given kGiven<T*> = Given::pointer;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PERDIX_GIVEN(type, kind) \
  template <>                    \
  inline constexpr Given kGiven<type> = Given::kind
// NOLINTEND(bugprone-macro-parentheses)
PERDIX_GIVEN(float, float32);
PERDIX_GIVEN(double, float64);
PERDIX_GIVEN(__half, float16);
PERDIX_GIVEN(__nv_bfloat16, bfloat16);
PERDIX_GIVEN(decltype(nullptr), pointer);
PERDIX_GIVEN(char*, string);
PERDIX_GIVEN(const char*, string);
PERDIX_GIVEN(signed char*, string);
PERDIX_GIVEN(const signed char*, string);
PERDIX_GIVEN(unsigned char*, string);
PERDIX_GIVEN(const unsigned char*, string);
#undef PERDIX_GIVEN

enum class Misfit : u8 { none, conversion, field, too_few, too_many, word, long_word, real, string, pointer };

/// One argument's part in a record.
struct Value {
  ValueType type = ValueType::word;
  u32 offset = 0;
  int precision = Conversion::kAbsent;  // Of a string. A `*` is the value before.
  u32 strings_before = 0;
};

template <u32 Count>
struct Signature {
  Misfit misfit = Misfit::none;
  u32 taken = 0;  // Arguments, up to the misfit.
  u32 bytes = 0;
  u32 strings = 0;
  Value values[Count + 1];

  /// The next argument is `given`.
  PERDIX_INLINE constexpr void take(Takes takes, Given given, int precision = Conversion::kAbsent) {
    if (misfit != Misfit::none) return;
    misfit = taken == Count ? Misfit::too_few : judge(takes, given);
    if (misfit != Misfit::none) return;
    const ValueType type = takes == Takes::pointer ? ValueType::long_word : type_of(given);
    values[taken++] = {type, bytes, precision, strings};
    bytes += value_bytes(type);
    strings += type == ValueType::string ? 1 : 0;
  }

 private:
  PERDIX_INLINE static constexpr Misfit judge(Takes takes, Given given) {
    switch (takes) {
      case Takes::word: return given == Given::word ? Misfit::none : Misfit::word;
      case Takes::long_word: return given == Given::long_word ? Misfit::none : Misfit::long_word;
      case Takes::real: return given >= Given::float32 && given <= Given::bfloat16 ? Misfit::none : Misfit::real;
      case Takes::string: return given == Given::string ? Misfit::none : Misfit::string;
      default: return given == Given::string || given == Given::pointer ? Misfit::none : Misfit::pointer;
    }
  }

  PERDIX_INLINE static constexpr ValueType type_of(Given given) {
    switch (given) {
      case Given::word: return ValueType::word;
      case Given::float32: return ValueType::float32;
      case Given::float64: return ValueType::float64;
      case Given::float16: return ValueType::float16;
      case Given::bfloat16: return ValueType::bfloat16;
      case Given::string: return ValueType::string;
      default: return ValueType::long_word;
    }
  }
};

template <Given... Arguments>
PERDIX_INLINE constexpr Signature<sizeof...(Arguments)> match_format(const char* format) {
  const Given given[] = {Arguments..., Given::other};
  Signature<sizeof...(Arguments)> signature;
  for (u32 at = 0; format[at] != '\0' && signature.misfit == Misfit::none;) {
    if (format[at] != '%') {
      ++at;
      continue;
    }
    const Conversion conversion = parse_conversion(format, at);
    at = conversion.end;
    if (conversion.takes == Takes::nothing) continue;
    if (conversion.takes == Takes::unsupported) signature.misfit = Misfit::conversion;
    if (conversion.width > kWidestField || (conversion.takes != Takes::string && conversion.precision > kWidestField)) {
      signature.misfit = Misfit::field;
    }
    if (conversion.width == Conversion::kStar) signature.take(Takes::word, given[signature.taken]);
    if (conversion.precision == Conversion::kStar) signature.take(Takes::word, given[signature.taken]);
    signature.take(conversion.takes, given[signature.taken], conversion.precision);
  }
  if (signature.misfit == Misfit::none && signature.taken != sizeof...(Arguments)) signature.misfit = Misfit::too_many;
  return signature;
}

/// The compiler shows `Argument`, which counts from 1, beside the message.
template <Misfit Found, u32 Argument>
struct CheckArgument {
  static_assert(Found != Misfit::conversion,
                "perdix: the format has an unsupported conversion, such as %n, %m, %ls, %Lf, %1$d or a lone %");
  static_assert(Found != Misfit::field, "perdix: a width, or a number's precision, is at most 4096");
  static_assert(Found != Misfit::too_few, "perdix: the format needs more arguments");
  static_assert(Found != Misfit::too_many, "perdix: there are more arguments than the format takes");
  static_assert(Found != Misfit::word, "perdix: %d, %u, %x, %c and * take an integer of up to 32 bits");
  static_assert(Found != Misfit::long_word, "perdix: %ld, %lld and %zu take an integer of 64 bits");
  static_assert(Found != Misfit::real, "perdix: %f, %e, %g and %a take a float, double, half or bfloat16");
  static_assert(Found != Misfit::string, "perdix: %s takes a pointer to char");
  static_assert(Found != Misfit::pointer, "perdix: %p takes a pointer");

  static constexpr bool kFits = Found == Misfit::none;
};

PERDIX_INLINE constexpr u32 length_of(const char* text) {
  u32 length = 0;
  while (text[length] != '\0') ++length;
  return length;
}

template <u32 Bytes>
struct alignas(kCellBytes) Definition {
  char bytes[round_up(Bytes, kCellBytes)]{};
};

/// `Site` gives a call's format, file and line.
template <class Site, Given... Arguments>
struct Call {
  static constexpr u32 kCount = sizeof...(Arguments);
  static constexpr Signature<kCount> kSignature = match_format<Arguments...>(Site::format());
  static constexpr bool kFits = CheckArgument<kSignature.misfit, kSignature.taken + 1>::kFits;
  static constexpr u32 kValueBytes = kSignature.bytes;
  static constexpr u32 kStrings = kSignature.strings;
  static constexpr u32 kTextBytes = length_of(Site::format());
  static constexpr u32 kDefinitionBytes = sizeof(u32) + kCount + length_of(Site::file()) + kTextBytes + 3;
  static_assert(kCount <= kMaxArguments, "perdix: a call has at most 256 arguments");
  static_assert(kDefinitionBytes <= kLongestDefinition, "perdix: a format and its file's path take at most 4 KiB");

  PERDIX_INLINE static constexpr Definition<kDefinitionBytes> define() {
    constexpr Signature<kCount> kOwn = match_format<Arguments...>(Site::format());
    Definition<kDefinitionBytes> definition;
    char* next = definition.bytes;
    for (u32 i = 0; i < sizeof(u32); ++i) *next++ = static_cast<char>(Site::line() >> (8 * i));
    for (u32 i = 0; i != kCount; ++i) *next++ = static_cast<char>(kOwn.values[i].type);
    ++next;
    for (const char* from = Site::file(); *from != '\0'; ++from) *next++ = *from;
    ++next;
    for (const char* from = Site::format(); *from != '\0'; ++from) *next++ = *from;
    return definition;
  }

  template <u32 Index>
  static constexpr Value kValue = kSignature.values[Index];
};

}  // namespace perdix::detail
