// What a call of PERDIX_PRINTF compiles to: it packs its arguments, and calls a writer that all calls share.
#pragma once

#include <perdix/detail/signature.hpp>
#include <perdix/detail/write_values.hpp>
#include <perdix/writer.hpp>

namespace perdix::detail {

#ifndef __CUDACC_RTC__
bool print_from_host(const WriterState& writer, const Format& format, const char* values, const Text* strings) noexcept;
#endif

#ifdef __CUDACC__
/// Not inlined: a kernel may have hundreds of calls. Lanes from several of them can therefore arrive together.
inline __device__ __noinline__ bool print_from_device(WriterState writer, Format format, const char* values,
                                                      const Text* strings) {
  if (writer.slot == nullptr) return false;
  const u32 active = __activemask();
  const u64 clock_offset = load_relaxed(writer.control->clock_offset);
  if ((active & (active - 1)) == 0) {
    const LoneLane lone(clock_offset);
    return write_values(lone, lone, writer.device_route(), writer.traits(), format, values, strings);
  }
  const Warp all(active, clock_offset);
  const u32 peers = peers_of(writer, active) & __match_any_sync(active, format.id);
  return write_values(all, all.only(peers), writer.device_route(), writer.traits(), format, values, strings);
}
#endif

/// Reads no further than the precision, since the array may end there.
PERDIX_INLINE Text measure(const char* string, int precision) {
  const u64 most = precision < 0 ? kNullString - 1 : precision;
  u64 length = 0;
  while (string != nullptr && length < most && string[length] != '\0') ++length;
  return {string, length};
}

template <class Called>
struct alignas(kCellBytes) Packed {
  u32 words[round_up(Called::kValueBytes + (Called::kValueBytes == 0 ? 1 : 0), kCellBytes) / sizeof(u32)]{};
  Text strings[Called::kStrings + (Called::kStrings == 0 ? 1 : 0)];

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
      words[kWord] = first != nullptr ? static_cast<u32>(strings[kString].length) : kNullString;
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
    const Format format{kDefinition.bytes, kId, Called::kDefinitionBytes, Called::kTextBytes, Called::kValueBytes,
                        Called::kStrings};
    Packed<Called> packed;
    packed.template pack<0>(arguments...);
    const auto* values = reinterpret_cast<const char*>(packed.words);
#ifdef __CUDA_ARCH__
    return print_from_device(WriterAccess::state(out), format, values, packed.strings);
#else
    return print_from_host(WriterAccess::state(out), format, values, packed.strings);
#endif
  } else {
    return false;
  }
}

/// The macros end in this, so that a call whose result is not used draws no warning.
PERDIX_INLINE bool result_of(bool written) { return written; }

}  // namespace perdix::detail
