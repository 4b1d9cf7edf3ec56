// What a call of PERDIX_PRINTF compiles to: it packs its arguments into cells, and writes those.
#pragma once

#include <perdix/detail/signature.hpp>
#include <perdix/detail/write_values.hpp>
#include <perdix/writer.hpp>

namespace perdix::detail {

#ifndef __CUDACC_RTC__
bool print_from_host(const WriterState& writer, const Format& format, const ValuesView& values) noexcept;
#endif

/// Reads no further than the precision, since the array may end there.
PERDIX_INLINE Text measure(const char* string, int precision) {
  const u32 most = precision < 0 ? kNullString - 1 : precision;
  u32 length = 0;
  PERDIX_NO_UNROLL
  while (string != nullptr && length < most && string[length] != '\0') ++length;
  return {string, length};
}

template <class Called>
struct Packed {
  static constexpr u32 string_count = Called::kStrings;  // NOLINT(readability-identifier-naming): as in ValuesView.
  alignas(kCellBytes) u32 words[round_up(Called::kValueBytes + (Called::kValueBytes == 0 ? 1 : 0), kCellBytes) / 4]{};
  Text strings[Called::kStrings + (Called::kStrings == 0 ? 1 : 0)];

  PERDIX_INLINE static constexpr u32 bytes() { return Called::kValueBytes; }
  PERDIX_INLINE Cell operator[](u32 index) const {
    return {join(words[4 * index], words[(4 * index) + 1]), join(words[(4 * index) + 2], words[(4 * index) + 3])};
  }

  template <u32 Index>
  PERDIX_INLINE void pack() {}

  template <u32 Index, class First, class... Rest>
  PERDIX_INLINE void pack(const First& first, const Rest&... rest) {
    constexpr ValueType kType = Called::template kValue<Index>.type;
    constexpr u32 kWord = Called::template kValue<Index>.offset / sizeof(u32);
    if constexpr (kType == ValueType::string) {
      constexpr u32 kString = Called::template kValue<Index>.strings_before;
      int precision = Called::template kValue<Index>.precision;
      if constexpr (Called::template kValue<Index>.precision == Conversion::kStar) {
        precision = static_cast<int>(words[kWord - 1]);
      }
      strings[kString] = measure(reinterpret_cast<const char*>(first), precision);
      words[kWord] = first != nullptr ? strings[kString].length : kNullString;
    } else if constexpr (kType == ValueType::word) {
      words[kWord] = static_cast<u32>(first);  // NOLINT(bugprone-signed-char-misuse): printf promotes it so too.
    } else if constexpr (kType == ValueType::long_word) {
      const auto value = (u64)first;  // NOLINT(*-c*style-cast): an integer, an enumeration or a pointer.
      words[kWord] = static_cast<u32>(value);
      words[kWord + 1] = static_cast<u32>(value >> 32);
    } else {
      copy_bytes(&words[kWord], &first, sizeof first);
    }
    pack<Index + 1>(rest...);
  }
};

template <class Site, class... Arguments>
PERDIX_INLINE bool print(const Writer& out, Arguments... arguments) {
  using Called = Call<Site, kGiven<Arguments>...>;
  if constexpr (Called::kFits) {
    static constexpr auto kDefinition = Called::define();
    constexpr u64 kId = format_id(Called::define().bytes, Called::kDefinitionBytes);
    const Format format{kDefinition.bytes, kId, Called::kDefinitionBytes, Called::kTextBytes};
    Packed<Called> packed;
    packed.template pack<0>(arguments...);
    const WriterState& writer = WriterAccess::state(out);
#ifdef __CUDA_ARCH__
    if constexpr (Called::kStrings == 0) {
      return write_held_from_device(writer, formatted(writer.traits()), format, packed);
    } else {
      return write_strings_from_device(writer, format, packed);
    }
#else
    return print_from_host(writer, format, {packed.words, packed.strings, packed.bytes(), Called::kStrings});
#endif
  } else {
    return false;
  }
}

/// The macros end in this, so that a call whose result is not used draws no warning.
PERDIX_INLINE bool result_of(bool written) { return written; }

}  // namespace perdix::detail
