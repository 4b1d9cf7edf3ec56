#pragma once

#include <perdix/perdix.cuh>

#include "support/gpu.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {

constexpr std::size_t kSmallRing = std::size_t{64} << 10;

class GpuSandbox : public Sandbox {
 protected:
  void SetUp() override { PERDIX_REQUIRE_GPU(); }
};

/// For suites that run with either placement.
// NOLINTNEXTLINE(misc-multiple-inheritance): it is how GoogleTest gives a fixture a parameter.
class PlacedSandbox : public GpuSandbox, public testing::WithParamInterface<Placement> {
 protected:
  /// A small ring is as small in device memory, so that it fills as soon.
  static ProducerOptions placed(ProducerOptions options = {}) {
    options.placement = GetParam();
    options.device_ring_bytes = options.ring_bytes == kSmallRing ? kSmallRing : 4 * options.ring_bytes;
    return options;
  }
};

// A relay has to copy while kernels run, which compute-sanitizer prevents.
#define PERDIX_WITH_EACH_PLACEMENT(suite)                                      \
  INSTANTIATE_TEST_SUITE_P(Mapped, suite, testing::Values(Placement::mapped)); \
  INSTANTIATE_TEST_SUITE_P(UnsanitizedDevice, suite, testing::Values(Placement::device))

/// "7\n", built in the thread's local memory.
__device__ inline bool write_number(const Writer& out, unsigned number) {
  char text[12];
  int first = sizeof text - 1;
  text[first] = '\n';
  do {
    text[--first] = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  return out.write(text + first, sizeof text - first);
}

__device__ inline unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// "0" to "count - 1", sorted as text.
inline std::vector<std::string> numbers_below(unsigned count) {
  std::vector<std::string> numbers;
  numbers.reserve(count);
  for (unsigned number = 0; number < count; ++number) numbers.push_back(std::to_string(number));
  return sorted(numbers);
}

}  // namespace perdix::test
