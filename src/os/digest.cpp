#include "os/digest.hpp"

#include <xxhash.h>

#include <array>
#include <cinttypes>
#include <cstdio>

namespace perdix::os {

std::string digest(std::string_view text) {
  std::array<char, 13> digits{};
  std::snprintf(digits.data(), digits.size(), "%012" PRIx64, XXH64(text.data(), text.size(), 0) >> 16);
  return digits.data();
}

}  // namespace perdix::os
