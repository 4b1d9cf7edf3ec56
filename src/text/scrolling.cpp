#include "text/scrolling.hpp"

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace perdix::text {
namespace {

using Block [[gnu::vector_size(16)]] = signed char;

/// For a byte or a block of them. Those above 0x7F are negative.
template <class Bytes>
auto is_odd(Bytes bytes) {
  return (bytes < ' ' || bytes == '\x7f') && bytes != '\n' && bytes != '\r' && bytes != '\t';
}

std::size_t plain_prefix(std::string_view bytes) {
  std::size_t size = 0;
  for (Block block{}; size + sizeof block <= bytes.size(); size += sizeof block) {
    std::memcpy(&block, &bytes[size], sizeof block);
    const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(is_odd(block));
    if ((halves[0] | halves[1]) != 0) break;
  }
  while (size < bytes.size() && !is_odd(static_cast<signed char>(bytes[size]))) ++size;
  return size;
}

}  // namespace

std::size_t scrolled_away(std::string_view bytes, int rows) {
  std::size_t end = plain_prefix(bytes);
  for (int lines = 0; lines <= 2 * rows && end != 0; ++lines) {
    const void* found = memrchr(bytes.begin(), '\n', end);
    end = found != nullptr ? static_cast<const char*>(found) - bytes.begin() : 0;
  }
  // The rest must not depend on the column either.
  return end != 0 && bytes[end - 1] == '\r' ? end - 1 : 0;
}

}  // namespace perdix::text
