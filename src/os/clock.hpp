#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace perdix::os {

using Clock = std::chrono::steady_clock;

/// Nanoseconds since 1970: the time that frames and chunks carry.
inline std::uint64_t wall_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// What this thread has used so far.
inline std::chrono::nanoseconds processor_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace perdix::os
