// Waits that give up, so that a broken writer or reader fails the run and does not hang it.
#pragma once

#include <perdix/error.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <thread>

#include "os/clock.hpp"

namespace perdix::bench {

using os::Clock;
using Seconds = std::chrono::duration<double>;

/// For anything that should take a second at most.
constexpr std::chrono::seconds kTimeout{30};
constexpr std::uint64_t kTimeoutNanoseconds = std::chrono::nanoseconds(kTimeout).count();

[[noreturn]] inline void time_out(const char* awaited) {
  throw Error("waited " + std::to_string(kTimeout.count()) + " s for " + awaited);
}

/// For what is timed. It yields now and then, in case the other party is waiting for this core.
template <class Condition>
void spin_until(const char* awaited, Condition holds) {
  constexpr int kSpinsPerYield = 1 << 15;
  const auto spin = [&] {
    for (int spins = 0; spins < kSpinsPerYield; ++spins) {
      if (holds()) return true;
    }
    return false;
  };
  if (spin()) return;
  for (const auto deadline = Clock::now() + kTimeout; !spin(); std::this_thread::yield()) {
    if (Clock::now() > deadline) time_out(awaited);
  }
}

/// For a time too short to sleep.
inline void spin_for(std::chrono::nanoseconds time) {
  for (const auto end = Clock::now() + time; Clock::now() < end;) {
  }
}

/// For a thread that should leave the cores to those that are being timed.
template <class Condition>
void nap_until(const char* awaited, Condition holds) {
  constexpr std::chrono::microseconds kNap{100};
  for (const auto deadline = Clock::now() + kTimeout; !holds(); std::this_thread::sleep_for(kNap)) {
    if (Clock::now() > deadline) time_out(awaited);
  }
}

template <class Work>
Seconds time_of(Work work) {
  const Clock::time_point start = Clock::now();
  work();
  return Clock::now() - start;
}

}  // namespace perdix::bench
