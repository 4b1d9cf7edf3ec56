#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "ring/pages.hpp"

namespace perdix::ring {

/// Moves frames from a ring that the host cannot read in place into one that it can, at the same positions. It is the
/// reader of the one and the only writer of the other, which may be much smaller.
///
/// It copies commit words first, then the bytes that they vouch for, and publishes a frame once those have arrived.
class Relay {
 public:
  /// Its copies run in the background, in order. It may throw.
  class Bus {
   public:
    virtual ~Bus() = default;
    virtual void copy(void* to, const void* from, u64 bytes) = 0;
    virtual void wait() = 0;
  };

  static constexpr u64 kSmallestWindow = u64{256} << 10;
  static constexpr u64 kLargestWindow = u64{32} << 20;
  static constexpr std::size_t kScratchWords = (kLargestWindow / detail::kBlockBytes) + 1;

  /// Both rings are empty, have the same tail and take the same largest frame. `scratch` has kScratchWords that the bus
  /// can reach.
  Relay(detail::RingView from, detail::RingView to, std::span<u64> scratch, Bus& bus);

  /// False if there was nothing to move, or no room for it. Throws Corrupt.
  bool pass();
  /// Publishes what has arrived. For when a pass has thrown, or no other will follow.
  void publish();
  /// How far the near ring has been filled. Any thread may ask.
  u64 published() const { return published_.load(std::memory_order_acquire); }

 private:
  void copy_frames(u64 start, u64 end);
  void copy_commit_words(u64 start, u64 bytes);
  void find_frames(u64 window, u64 room_end);

  detail::RingView from_;
  detail::RingView to_;
  u64& tail_to_send_;
  std::span<u64> words_;
  Bus& bus_;
  u64 window_ = kSmallestWindow;
  // Frames go through these in turn. Each list holds the ends of those that follow the position before it.
  std::atomic<u64> published_;
  std::vector<u64> arrived_;
  u64 copied_;
  std::vector<u64> found_;
};

}  // namespace perdix::ring
