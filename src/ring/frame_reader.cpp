#include "ring/frame_reader.hpp"

#include <algorithm>

namespace perdix::ring {

using detail::kBlockBytes;

namespace {

// Far enough ahead to hide a miss to memory, which is where a GPU's stores land.
constexpr u64 kPrefetchDistance = 4096;
// The entries of small frames take more memory than their bytes.
constexpr std::size_t kMaxFramesAhead = 4096;
constexpr u64 kMaxRingPosition = u64{1} << 62;

}  // namespace

FrameReader::FrameReader(Pages pages, u64 stored)
    : pages_(std::move(pages)),
      ring_(pages_.view()),
      position_(std::max(stored, detail::load_relaxed(ring_.header().tail))) {
  if (position_ % kBlockBytes != 0 || position_ > kMaxRingPosition) throw Corrupt("the ring's tail is out of range");
  release();
}

records::Frame FrameReader::copy(u64 start, u64 end, char* buffer) const {
  const u64 extent = end - start;
  if (extent % kBlockBytes != 0 || extent > ring_.max_frame()) throw Corrupt("a commit word is out of range");
  // Or a peer could keep its reader going round the ring for ever.
  if (end - released_ > ring_.capacity) throw Corrupt("a frame lies in room that has not been released");

  // Only when writers are well ahead: fetching lines that they are about to store to would slow both sides.
  const u64 ahead = detail::load_relaxed(ring_.commit_word(end)) > end ? kPrefetchDistance : 0;
  __builtin_prefetch(&ring_.commit_word(start + 4 * ahead));
  // Most frames of host threads fit one line, and leave the other half of their block alone.
  u64 copied = extent;
  if (extent == kBlockBytes) {
    __builtin_prefetch(ring_.at(start + ahead), 0, 2);
    detail::copy_bytes(buffer, ring_.at(start), records::kCpuLine);
    if (os::load<u32>({buffer, records::kCpuLine}) <= records::kCpuLine) copied = records::kCpuLine;
  }
  for (u64 at = 0; at + kBlockBytes <= copied; at += kBlockBytes) {
    const char* coming = ring_.at(start + at + ahead);
    __builtin_prefetch(coming, 0, 2);
    __builtin_prefetch(coming + records::kCpuLine, 0, 2);
    detail::copy_bytes(buffer + at, ring_.at(start + at), kBlockBytes);
  }

  records::Frame frame = records::Frame::parse({buffer, copied});
  if (detail::round_up(frame.header().size, kBlockBytes) != extent)
    throw Corrupt("a frame's size differs from its commit");
  // What the next call would prefetch, if its frame is like this one.
  const u64 upcoming = end + ahead;
  if (ahead != 0)
    frame.prefetch_meanwhile({ring_.at(upcoming), std::min(extent, ring_.capacity - ring_.offset(upcoming))});
  return frame;
}

void FrameReader::read_ahead(std::size_t bytes, CopiedFrames& ahead) const {
  ahead.bytes.resize(std::max(ahead.bytes.size(), bytes + detail::kLargestFrame));
  ahead.entries.clear();
  try {
    for (u64 start = position_, used = 0; used < bytes && ahead.entries.size() < kMaxFramesAhead;) {
      const u64 end = detail::load_acquire_shared(ring_.commit_word(start));
      if (end <= start) return;
      ahead.entries.push_back({copy(start, end, &ahead.bytes[used]), end});
      used += ahead.entries.back().frame.bytes().size();
      start = end;
    }
  } catch (const Corrupt&) {
    return;
  }
}

void FrameReader::count_discard() {
  u64& discards = ring_.header().discards;
  detail::store_relaxed(discards, detail::load_relaxed(discards) + 1);
}

bool FrameReader::prepare_to_sleep() {
  if (u64& awaited = ring_.header().awaited; detail::load_relaxed(awaited) != position_) {
    detail::store_relaxed(awaited, position_);
    // Pairs with the fence in HostLanes::after_commit: the writer sees this store, or `ready` sees its commit.
    detail::full_fence();
  }
  return !ready();
}

bool FrameReader::skip_hole() {
  if (nothing_after_ == position_) return false;
  const u64 limit = position_ + ring_.capacity;
  for (u64 start = position_ + kBlockBytes; start < limit; start += kBlockBytes) {
    if (detail::load_acquire_shared(ring_.commit_word(start)) > start) {
      position_ = start;
      return true;
    }
  }
  nothing_after_ = position_;
  return false;
}

std::string FrameReader::fault() const {
  const std::string copy(ring_.header().fault, sizeof(detail::RingHeader::fault));
  return copy.substr(0, copy.find('\0'));
}

}  // namespace perdix::ring
