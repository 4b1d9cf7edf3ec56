// It must use no inline function that other files share, or the linker might give them this file's copy.
#include <xxhash.h>

#include "history/wide_checksum.hpp"

std::uint64_t perdix::history::checksum_with_avx512(const void* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}
