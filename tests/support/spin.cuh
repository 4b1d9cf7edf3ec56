#pragma once

#include <perdix/detail/warp.cuh>

namespace perdix::test {

/// Spins until the host raises the flag, but for `seconds` at most. False if the time ran out.
__device__ inline bool spin_until(const volatile int* flag, unsigned seconds) {
  const detail::u64 deadline = detail::Warp::steady_time() + seconds * 1'000'000'000UL;
  while (*flag == 0) {
    if (detail::Warp::steady_time() > deadline) return false;
  }
  return true;
}

}  // namespace perdix::test
