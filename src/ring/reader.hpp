#pragma once

#include "ring/frame.hpp"
#include "ring/pages.hpp"

namespace perdix::ring {

/// The one reader of a ring. It trusts nothing in the shared pages: it copies, then checks the copy.
class Reader {
 public:
  /// Starts at the ring's tail, or at `stored` if an earlier reader got further without releasing. Throws Corrupt.
  explicit Reader(Pages pages, u64 stored = 0);

  const detail::RingIdentity& identity() const { return pages_.identity(); }
  u64 position() const { return position_; }

  /// Whether a frame is committed at the position. Pairs with the release in detail::commit.
  bool ready() {
    end_ = detail::load_acquire_shared(ring_.commit_word(position_));
    return end_ > position_;
  }

  /// Whether host writers have finished frames beyond the position, which may lie behind one that is not ready yet.
  bool is_behind() const { return detail::load_acquire_shared(ring_.header().announced) > position_; }

  /// After `ready`: copies the frame into `buffer`, which holds kLargestFrame bytes. Throws Corrupt.
  Frame peek(char* buffer) const;
  /// After `peek`: moves past that frame.
  void advance() { position_ = end_; }

  /// Lets writers reuse everything before the position.
  void release() {
    released_ = position_;
    detail::store_release_shared(ring_.header().tail, position_);
  }
  /// Tells the producer, at the next release, that some of what it covers was not stored.
  void count_discard();

  /// Asks host writers for a wake-up. False if there is no need to sleep.
  bool prepare_to_sleep();

  /// Moves past a ticket that will never be committed, to the next frame that was. Only for a ring with no live writer.
  bool skip_hole();

  /// What the producer has said of the failure of the ring's GPU, which may be any bytes. Empty if nothing.
  std::string fault() const;

 private:
  Pages pages_;
  detail::RingView ring_;
  u64 position_;
  u64 end_ = 0;
  u64 released_ = 0;
  std::optional<u64> nothing_after_;  // Where `skip_hole` has searched the whole ring in vain.
};

}  // namespace perdix::ring
