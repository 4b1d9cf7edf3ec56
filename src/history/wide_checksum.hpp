// XXH3 compiled for wider vectors than every x86-64 has. Only `checksum` calls these, once it has asked the CPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace perdix::history {

std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size, std::uint64_t seed);
std::uint64_t checksum_with_avx512(const void* bytes, std::size_t size, std::uint64_t seed);

}  // namespace perdix::history
