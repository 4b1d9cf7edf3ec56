#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Most logs are ASCII, so these scans take eight bytes at a time.
namespace perdix::text {
namespace detail {

inline constexpr std::uint64_t kEachByte = 0x0101010101010101;

inline std::uint64_t load_word(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace detail

/// How many bytes at the start are below 0x80.
inline std::size_t ascii_prefix(std::string_view bytes) {
  std::size_t size = 0;
  while (size + 8 <= bytes.size() && (detail::load_word(&bytes[size]) & (0x80 * detail::kEachByte)) == 0) size += 8;
  while (size < bytes.size() && static_cast<unsigned char>(bytes[size]) < 0x80) ++size;
  return size;
}

/// How many bytes at the start are from 0x20 to 0x7E.
inline std::size_t printable_ascii_prefix(std::string_view bytes) {
  std::size_t size = 0;
  for (; size + 8 <= bytes.size(); size += 8) {
    // A byte below 0x20 borrows into its top bit, and 0x7F carries into it.
    const std::uint64_t word = detail::load_word(&bytes[size]);
    const std::uint64_t tops = word | (word - (0x20 * detail::kEachByte)) | (word + detail::kEachByte);
    if ((tops & (0x80 * detail::kEachByte)) != 0) break;
  }
  while (size < bytes.size() && bytes[size] >= ' ' && bytes[size] <= '~') ++size;
  return size;
}

}  // namespace perdix::text
