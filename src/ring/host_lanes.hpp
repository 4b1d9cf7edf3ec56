#pragma once

#include <unistd.h>

#include <perdix/detail/write_records.hpp>

#include <algorithm>
#include <thread>

#include "os/clock.hpp"
#include "os/fd.hpp"
#include "os/process.hpp"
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

inline void prefetch_to_write(const void* address) {
#ifdef __x86_64__
  asm volatile("prefetchw (%0)" : : "r"(address));  // For baseline x86-64, the builtin prefetches only to read.
#else
  __builtin_prefetch(address, 1);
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
      : ring_(ring), reader_event_(reader_event), drop_event_(drop_event) {}

  /// Its commits wake no reader.
  HostLanes quietly() const { return {ring_, -1, drop_event_}; }
  void wake_reader() const { os::raise_event(reader_event_); }

  static u32 mask() { return 1; }
  static u32 true_lanes(u32 lanes) { return lanes; }
  static u32 own(u32 value) { return value; }
  static u32 below() { return 0; }
  const HostLanes& only(u32 /*mask*/) const { return *this; }
  static u32 ballot(bool vote) { return vote ? 1 : 0; }
  /// A frame is ordered before the next lap's through its reader, in another process, where ThreadSanitizer cannot see.
  void sync() const { tell_sanitizer_of_release(ring_.header().tail); }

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

  static u64 time(u64 /*clock_offset*/) { return os::wall_time(); }
  static u32 launch() { return 0; }

  static u32 thread() {
    thread_local const u32 id = os::thread_id();
    return id;
  }

  void after_commit(u64 position) const {
    // Pairs with the fence in FrameReader::prepare_to_sleep.
    detail::full_fence();
    if (detail::load_relaxed(ring_.header().awaited) == position && reader_event_ >= 0) os::raise_event(reader_event_);
    // The reader has these lines from the last lap, and the fence would wait for each that is taken back only then.
    prefetch_to_write(ring_.at(position + kPrefetchAhead));
    prefetch_to_write(&ring_.commit_word(position + kPrefetchAhead));
  }

  void after_first_drop() const { os::raise_event(drop_event_); }

 private:
  static constexpr u64 kPrefetchAhead = 2048;
  static constexpr u32 kShortestSleep = 4096;
  static constexpr u32 kUsualSleep = 1'000'000;

  detail::RingView ring_;
  int reader_event_;
  int drop_event_;
};

}  // namespace perdix::ring
