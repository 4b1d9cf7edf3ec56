#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Most logs are ASCII, so these scans take sixteen bytes at a time. The compiler's vectors become SSE2 or NEON, which
// every x86-64 and AArch64 has.
namespace perdix::text {
namespace detail {

static_assert(std::endian::native == std::endian::little);

/// Signed, so that the bytes from 0x80 up are below the controls. A comparison gives -1 where it holds.
using Vector = signed char __attribute__((vector_size(16)));

inline Vector load_vector(const char* bytes) {
  Vector vector;
  std::memcpy(&vector, bytes, sizeof vector);
  return vector;
}

/// The first byte for which a comparison holds, or 16.
inline std::size_t first_of(Vector holds) {
  const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(holds);
  if ((low | high) == 0) return sizeof(Vector);
  return (low != 0 ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
}

/// How many bytes come before the first for which `stops` holds. It is given vectors, and then single bytes.
/// `pass(at, piece)` sees at least the pieces that those bytes lie in.
template <class Stops, class Pass>
std::size_t scan(std::string_view bytes, Stops stops, Pass pass) {
  std::size_t size = 0;
  for (; size + sizeof(Vector) <= bytes.size(); size += sizeof(Vector)) {
    const Vector vector = load_vector(&bytes[size]);
    pass(size, vector);
    if (const std::size_t first = first_of(stops(vector)); first != sizeof(Vector)) return size + first;
  }
  for (; size < bytes.size() && !stops(static_cast<signed char>(bytes[size])); ++size) pass(size, bytes[size]);
  return size;
}

inline constexpr auto kKeepNothing = [](std::size_t /*at*/, auto /*piece*/) {};
inline constexpr auto kIsUnprintable = [](auto bytes) { return (bytes < ' ') | (bytes > '~'); };

}  // namespace detail

/// How many bytes at the start are below 0x80.
inline std::size_t ascii_prefix(std::string_view bytes) {
  return detail::scan(bytes, [](auto each) { return each < 0; }, detail::kKeepNothing);
}

/// How many bytes at the start are from 0x20 to 0x7E.
inline std::size_t printable_ascii_prefix(std::string_view bytes) {
  return detail::scan(bytes, detail::kIsUnprintable, detail::kKeepNothing);
}

/// The same with line feeds too, and it copies them. `out` has room for all of `bytes`, and any of that may be spoilt.
inline std::size_t copy_ascii_lines(std::string_view bytes, char* out) {
  return detail::scan(
      bytes, [](auto each) { return detail::kIsUnprintable(each) & (each != '\n'); },
      [out](std::size_t at, auto piece) { std::memcpy(out + at, &piece, sizeof piece); });
}

std::size_t count_line_feeds(std::string_view bytes);

/// As `bytes.find(word)`, for a word that is not empty.
std::size_t find_word(std::string_view bytes, std::string_view word);

}  // namespace perdix::text
