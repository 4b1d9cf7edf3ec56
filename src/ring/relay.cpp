#include "ring/relay.hpp"

#include <algorithm>
#include <utility>

namespace perdix::ring {

using detail::kBlockBytes;

Relay::Relay(detail::RingView from, detail::RingView to, std::span<u64> scratch, Bus& bus)
    : from_(from),
      to_(to),
      tail_to_send_(scratch.back()),
      words_(scratch),
      bus_(bus),
      published_(detail::load_acquire_shared(to.header().tail)),
      copied_(published()) {}

void Relay::copy_frames(u64 start, u64 end) {
  // The smaller ring wraps wherever the larger does.
  for (u64 bytes = 0; start < end; start += bytes) {
    bytes = std::min(end - start, to_.capacity - to_.offset(start));
    bus_.copy(to_.at(start), from_.at(start), bytes);
  }
  tail_to_send_ = end;
  bus_.copy(&from_.header().tail, &tail_to_send_, sizeof(u64));
}

void Relay::copy_commit_words(u64 start, u64 bytes) {
  for (u64 done = 0, piece = 0; done < bytes; done += piece) {
    piece = std::min(bytes - done, from_.capacity - from_.offset(start + done));
    bus_.copy(&words_[done / kBlockBytes], &from_.commit_word(start + done), piece / kBlockBytes * sizeof(u64));
  }
}

void Relay::find_frames(u64 window, u64 room_end) {
  for (u64 start = copied_; start < copied_ + window; start = found_.back()) {
    const u64 end = words_[(start - copied_) / kBlockBytes];
    if (end <= start) return;
    if (end % kBlockBytes != 0 || end - start > to_.max_frame()) {
      // The frames before it come first.
      if (!found_.empty()) return;
      throw Corrupt("its ring has been overwritten");
    }
    if (end > room_end) return;
    found_.push_back(end);
  }
}

void Relay::publish() {
  u64 start = published();
  for (const u64 end : arrived_) detail::store_release_shared(to_.commit_word(std::exchange(start, end)), end);
  published_.store(start, std::memory_order_release);
  arrived_.clear();
}

bool Relay::pass() {
  const u64 start = copied_;
  const u64 end = found_.empty() ? start : found_.back();
  const u64 room_end = detail::load_acquire_shared(to_.header().tail) + to_.capacity;
  const u64 window = std::min(window_, room_end - end);
  if (end != start) copy_frames(start, end);
  copy_commit_words(end, window);
  publish();  // While the bus is busy.
  bus_.wait();

  std::swap(arrived_, found_);
  copied_ = end;
  find_frames(window, room_end);
  const u64 found = found_.empty() ? 0 : found_.back() - end;
  // Commit words are a sixteenth of what they cover, so a trickle looks at few.
  window_ = std::clamp(8 * found, kSmallestWindow, kLargestWindow);
  if (found == 0) publish();
  return found != 0 || end != start;
}

}  // namespace perdix::ring
