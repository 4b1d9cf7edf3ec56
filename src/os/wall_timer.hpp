#pragma once

#include <sys/timerfd.h>

#include <cstdint>
#include <optional>

#include "os/fd.hpp"

namespace perdix::os {

/// A descriptor that becomes readable at a `wall_time`. Unlike a timeout, it keeps to that across a suspend.
class WallTimer {
 public:
  int fd() const { return fd_.get(); }

  /// Nothing for never. A new time makes it unreadable again.
  void set(std::optional<std::uint64_t> time) {
    if (std::exchange(time_, time) == time) return;
    constexpr std::uint64_t kBillion = 1'000'000'000;
    const std::uint64_t at = time.value_or(0);
    const itimerspec when{.it_value = {static_cast<time_t>(at / kBillion), static_cast<long>(at % kBillion)}};
    timerfd_settime(fd_.get(), TFD_TIMER_ABSTIME, &when, nullptr);
  }

 private:
  Fd fd_ = Fd::checked(timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC), "cannot create a timer");
  std::optional<std::uint64_t> time_;
};

}  // namespace perdix::os
