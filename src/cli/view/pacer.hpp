#pragma once

#include <algorithm>
#include <cstdint>

#include "os/clock.hpp"

namespace perdix::cli {

/// Holds a reader to a small share of a core. It also limits the bytes, which cost the daemon time too. A reader that
/// has been resting may use a burst at full speed.
class Pacer {
 public:
  static constexpr int kTimeForEachWork = 12;
  static constexpr std::chrono::nanoseconds kTimeForEachByte{125};
  static constexpr std::chrono::milliseconds kBurst{250};

  void charge(os::Clock::time_point now, std::chrono::nanoseconds work, std::uint64_t bytes) {
    const auto cost = std::max(work * kTimeForEachWork, kTimeForEachByte * static_cast<std::int64_t>(bytes));
    ready_at_ = std::max(ready_at_, now - kBurst) + cost;
  }

  os::Clock::time_point ready_at() const { return ready_at_; }

 private:
  os::Clock::time_point ready_at_;
};

}  // namespace perdix::cli
