#pragma once

#include <span>
#include <vector>

#include "records/frame.hpp"
#include "ring/pages.hpp"

namespace perdix::ring {

/// A ring's next frames, copied and checked before their turn.
struct CopiedFrames {
  struct Entry {
    records::Frame frame;
    u64 end;  // In the ring.
  };

  std::vector<char> bytes;
  std::vector<Entry> entries;
};

/// The one reader of a ring. It trusts nothing in the shared pages: it copies, then checks the copy.
class FrameReader {
 public:
  /// Starts at the ring's tail, or at `stored` if an earlier reader got further without releasing. Throws Corrupt.
  explicit FrameReader(Pages pages, u64 stored = 0);

  const Pages& pages() const { return pages_; }
  const detail::RingIdentity& identity() const { return pages_.identity(); }
  u64 position() const { return position_; }

  /// Whether a frame is committed at the position. Pairs with the release in detail::commit.
  bool ready() {
    end_ = ahead_.empty() ? detail::load_acquire_shared(ring_.commit_word(position_)) : ahead_.front().end;
    return end_ > position_;
  }

  /// Whether host writers have finished frames beyond the position, which may lie behind one that is not ready yet.
  bool is_behind() const { return detail::load_acquire_shared(ring_.header().announced) > position_; }

  /// After `ready`: copies the frame into `buffer`, which holds kLargestFrame bytes. Throws Corrupt.
  records::Frame peek(char* buffer) const {
    return ahead_.empty() ? copy(position_, end_, buffer) : ahead_.front().frame;
  }
  /// After `peek`: moves past that frame.
  void advance() {
    position_ = end_;
    if (!ahead_.empty()) ahead_ = ahead_.subspan(1);
  }
  /// Moves past frames that the caller has read where they lie.
  void advance_to(u64 position) { position_ = position; }

  /// Copies committed frames from the position on, until they come to `bytes`. It stops before a corrupt one, which
  /// `peek` then meets. It changes nothing here, so it may run on another thread, beside other const calls.
  void read_ahead(std::size_t bytes, CopiedFrames& ahead) const;
  /// `peek` gives these frames, where they lie, until they have been passed or others are named. They start at the
  /// position.
  void take_from(std::span<const CopiedFrames::Entry> entries) { ahead_ = entries; }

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
  /// The ring may get new writers, so `skip_hole` has to search again.
  void expect_more() { nothing_after_.reset(); }

  /// What the producer has said of the failure of the ring's GPU, which may be any bytes. Empty if nothing.
  std::string fault() const;

 private:
  records::Frame copy(u64 start, u64 end, char* buffer) const;

  Pages pages_;
  detail::RingView ring_;
  u64 position_;
  u64 end_ = 0;
  u64 released_ = 0;
  std::span<const CopiedFrames::Entry> ahead_;
  std::optional<u64> nothing_after_;  // Where `skip_hole` has searched the whole ring in vain.
};

}  // namespace perdix::ring
