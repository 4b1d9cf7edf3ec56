#pragma once

#include <unistd.h>

#include <perdix/detail/write.hpp>

#include <algorithm>
#include <thread>

#include "os/clock.hpp"
#include "os/fd.hpp"
#include "ring/pages.hpp"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

namespace perdix::ring {

inline void tell_sanitizer_of_release([[maybe_unused]] u64& word) {
#ifdef __SANITIZE_THREAD__
  __tsan_release(&word);
#endif
}

/// The `Lanes` of a CPU: one thread, which is a group by itself.
class HostLanes {
 public:
  static constexpr bool kOnDevice = false;
  static constexpr u64 kRefreshInterval = 0;  // Reading the tail is one load.
  static constexpr u32 kLongestPause = 512'000'000;

  /// The events wake the ring's reader, and the thread that publishes drops.
  HostLanes(const detail::RingView& ring, int reader_event, int drop_event)
      : header_(&ring.header()), reader_event_(reader_event), drop_event_(drop_event) {}

  static u32 mask() { return 1; }
  static u32 lane() { return 0; }
  static u32 ballot(bool vote) { return vote ? 1 : 0; }
  /// A frame is ordered before the next lap's through its reader, in another process, where ThreadSanitizer cannot see.
  void sync() const { tell_sanitizer_of_release(header_->tail); }

  template <class T>
  static T broadcast(T value, u32 /*from*/) {
    return value;
  }

  static u64 steady_time() { return std::chrono::nanoseconds(os::Clock::now().time_since_epoch()).count(); }

  static void pause(u32 nanoseconds) {
    // A shorter sleep would last 50 µs all the same.
    if (nanoseconds < kShortestSleep) return;
    // Sleeps stay at 1 ms while a reader that was merely off its core comes back. Then they grow again, to 32 ms, or
    // hundreds of waiting writers would starve it.
    const u32 sleep = std::max(std::min(nanoseconds, kUsualSleep), nanoseconds / 16);
    const int saved = errno;
    std::this_thread::sleep_for(std::chrono::nanoseconds(sleep));
    errno = saved;
  }

  static detail::Cell stamp() {
    thread_local const u32 thread = gettid();
    return {os::wall_time(), detail::join(0, thread)};
  }

  static detail::Cell origin() { return {}; }

  void after_commit(u64 position) const {
    // Pairs with the fence in Reader::prepare_to_sleep.
    detail::full_fence();
    if (detail::load_relaxed(header_->awaited) == position) os::raise_event(reader_event_);
  }

  void after_first_drop() const { os::raise_event(drop_event_); }

 private:
  static constexpr u32 kShortestSleep = 4096;
  static constexpr u32 kUsualSleep = 1'000'000;

  detail::RingHeader* header_;
  int reader_event_;
  int drop_event_;
};

}  // namespace perdix::ring
