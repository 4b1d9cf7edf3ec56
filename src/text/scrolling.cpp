#include "text/scrolling.hpp"

#include <cstring>

namespace perdix::text {
namespace {

constexpr std::size_t kBlock = 64;

/// With no branch, so that the compiler makes vector code of a block of these.
unsigned char is_odd(unsigned char byte) {
  const auto one_if = [](bool condition) -> unsigned char { return condition ? 1 : 0; };
  return one_if(static_cast<unsigned char>(byte - ' ') > '~' - ' ') & one_if(byte != '\n') & one_if(byte != '\r') &
         one_if(byte != '\t');
}

std::size_t plain_prefix(std::string_view bytes) {
  std::size_t size = 0;
  for (; size + kBlock <= bytes.size(); size += kBlock) {
    unsigned char odd = 0;
    for (std::size_t i = 0; i < kBlock; ++i) odd |= is_odd(bytes[size + i]);
    if (odd != 0) break;
  }
  while (size < bytes.size() && is_odd(bytes[size]) == 0) ++size;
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
