#pragma once

#include <chrono>
#include <cstdint>

namespace perdix::os {

using Clock = std::chrono::steady_clock;

/// Nanoseconds since 1970: the time that frames and chunks carry.
inline std::uint64_t wall_time() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace perdix::os
