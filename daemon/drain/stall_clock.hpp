#pragma once

#include <atomic>
#include <cstdint>

#include "os/clock.hpp"

namespace perdix::daemon {

/// Times the steps of one thread, and counts those that take too long. Any thread may read it.
class StallClock {
 public:
  static constexpr std::chrono::milliseconds kStall{100};

  struct Reading {
    std::uint64_t stalls;
    std::uint64_t stalled_nanoseconds;
    std::uint64_t stuck_nanoseconds;  // What the present step has taken, if it is a stall already.
  };

  /// Ends the present step, if any, and begins another.
  void step() {
    const std::uint64_t time = now();
    count(time, began_.exchange(time));
  }
  void rest() { count(now(), began_.exchange(kResting)); }

  Reading read() const { return {stalls_, stalled_, stall_between(began_, now())}; }

 private:
  static constexpr std::uint64_t kResting = ~std::uint64_t{0};

  static std::uint64_t now() { return std::chrono::nanoseconds(os::Clock::now().time_since_epoch()).count(); }

  static std::uint64_t stall_between(std::uint64_t start, std::uint64_t end) {
    return start < end && std::chrono::nanoseconds(end - start) >= kStall ? end - start : 0;
  }

  void count(std::uint64_t end, std::uint64_t start) {
    if (const std::uint64_t stall = stall_between(start, end); stall != 0) {
      stalled_ += stall;
      ++stalls_;
    }
  }

  std::atomic<std::uint64_t> began_ = kResting;
  std::atomic<std::uint64_t> stalls_ = 0;
  std::atomic<std::uint64_t> stalled_ = 0;
};

}  // namespace perdix::daemon
