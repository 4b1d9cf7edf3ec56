#include "producer/options.hpp"

#include <algorithm>
#include <bit>

#include "ring/pages.hpp"

namespace perdix::producer {
namespace {

void check_size(const char* option, std::size_t bytes, std::size_t max_bytes) {
  // An eighth of this holds the largest definition of a stream.
  if (std::has_single_bit(bytes) && bytes >= detail::kSmallestProducerRing && bytes <= max_bytes) return;
  throw Error(std::string(option) + " must be a power of two from 64 KiB to " + std::to_string(max_bytes >> 30) +
              " GiB, not " + std::to_string(bytes));
}

}  // namespace

void check_ring_bytes(std::size_t bytes) { check_size("ring_bytes", bytes, ring::kLargestRing); }
void check_device_ring_bytes(std::size_t bytes) { check_size("device_ring_bytes", bytes, std::size_t{64} << 30); }

void check_patience(std::chrono::milliseconds patience) {
  if (patience.count() <= 0) throw Error("patience must be positive; for writers that never wait, use Overflow::drop");
}

detail::u64 writers_patience(Overflow overflow, std::chrono::milliseconds patience) {
  return overflow == Overflow::drop ? 0 : std::chrono::nanoseconds(std::min(patience, kForEver)).count();
}

std::size_t mapped_ring_bytes(const ProducerOptions& options) {
  if (options.placement == Placement::mapped) return options.ring_bytes;
  // It has to take the largest frame that the ring in device memory does.
  return std::min(options.device_ring_bytes, std::max(options.ring_bytes, 8 * detail::kLargestFrame));
}

}  // namespace perdix::producer
