#pragma once

#include <algorithm>
#include <chrono>

namespace perdix::ring {

inline constexpr std::chrono::nanoseconds kShortestPoll = std::chrono::microseconds(50);
inline constexpr std::chrono::nanoseconds kLongestPoll = std::chrono::milliseconds(8);
inline constexpr int kIdleTimePerPoll = 256;
inline constexpr unsigned long kPollingSlackNanoseconds = 5000;

/// A GPU cannot wake a thread, so its ring is polled: often while records are recent, and ever less after that.
constexpr std::chrono::nanoseconds poll_interval(std::chrono::nanoseconds idle) {
  return std::clamp(idle / kIdleTimePerPoll, kShortestPoll, kLongestPoll);
}

}  // namespace perdix::ring
