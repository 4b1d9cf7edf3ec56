#include "utf8/ascii.hpp"

#include <algorithm>

namespace perdix::text {

using detail::load_vector;
using detail::Vector;

std::size_t count_line_feeds(std::string_view bytes) {
  constexpr std::size_t kStep = 4 * sizeof(Vector);
  constexpr std::size_t kMaxSteps = 31;  // So that no byte of `counts` passes 127.
  constexpr std::uint64_t kEvenBytes = 0x00ff00ff00ff00ff;
  std::size_t count = 0;
  while (bytes.size() >= kStep) {
    const std::size_t size = std::min(bytes.size() / kStep, kMaxSteps) * kStep;
    Vector counts{};
    for (const char* at = bytes.data(); at != bytes.data() + size; at += kStep) {
      const auto feeds = [at](std::size_t part) { return load_vector(at + (part * sizeof(Vector))) == '\n'; };
      counts -= (feeds(0) + feeds(1)) + (feeds(2) + feeds(3));
    }
    const auto [low, high] = std::bit_cast<std::array<std::uint64_t, 2>>(counts);
    const std::uint64_t eight = low + high;
    count += ((eight & kEvenBytes) + (eight >> 8 & kEvenBytes)) * 0x0001000100010001 >> 48;
    bytes.remove_prefix(size);
  }
  return count + std::ranges::count(bytes, '\n');
}

/// Only the places at which its first, middle and last bytes fit are compared whole.
std::size_t find_word(std::string_view bytes, std::string_view word) {
  const auto fits = [&](std::size_t at, std::size_t offset) {
    return load_vector(&bytes[at + offset]) == static_cast<signed char>(word[offset]);
  };
  std::size_t at = 0;
  while (at + word.size() + sizeof(Vector) <= bytes.size()) {
    const std::size_t first = detail::first_of(fits(at, 0) & fits(at, word.size() / 2) & fits(at, word.size() - 1));
    if (first == sizeof(Vector)) {
      at += sizeof(Vector);
    } else if (bytes.substr(at + first).starts_with(word)) {
      return at + first;
    } else {
      at += first + 1;
    }
  }
  return bytes.find(word, at);
}

}  // namespace perdix::text
