#pragma once

#include <algorithm>
#include <cstdint>

#include "os/clock.hpp"

namespace perdix::views {

inline constexpr std::chrono::microseconds kFrameInterval{16667};
/// How long a frame waits for the first catching up, or for the end of a synchronized update.
inline constexpr std::chrono::milliseconds kLongestHold{150};

/// Holds a reader to a small share of a core. It also limits the bytes, which cost the daemon time too. A reader that
/// has been resting may use a burst at full speed.
class Pacer {
 public:
  static constexpr std::chrono::nanoseconds kTimeForEachByte{125};

  /// It works for one part of the time in `parts`.
  explicit Pacer(int parts = 12, std::chrono::milliseconds burst = std::chrono::milliseconds(250))
      : parts_(parts), burst_(burst) {}

  void charge(os::Clock::time_point now, std::chrono::nanoseconds work, std::uint64_t bytes = 0) {
    const auto cost = std::max(work * parts_, kTimeForEachByte * static_cast<std::int64_t>(bytes));
    ready_at_ = std::max(ready_at_, now - burst_) + cost;
  }

  void forgive() { ready_at_ = {}; }
  os::Clock::time_point ready_at() const { return ready_at_; }

 private:
  int parts_;
  std::chrono::milliseconds burst_;
  os::Clock::time_point ready_at_;
};

}  // namespace perdix::views
