// The pages that a producer shares with its reader, and the words that its writers share with each other.
//
//   0                      RingHeader
//   4096                   a commit word for each block of the payload
//   4096 + capacity / 16   the payload: `capacity` bytes, a power of two
//   the next page          in version 2, an annex to the end of the file. See src/ring/annex.hpp
//                          In a producer's ring for a GPU, the counts of its drops. See src/ring/ledger.hpp
//
// Positions count bytes, have 64 bits and only grow. A frame starts on a block and may straddle the wrap. It is
// committed by storing its end position in the commit word of its first block; a word left from an earlier lap is
// too small to be taken for a commit, so nothing is ever cleared.
#pragma once

#include <perdix/detail/frame_layout.hpp>

namespace perdix::detail {

constexpr u64 kRingMagic = 0x474e495258445250;  // "PRDXRING"
constexpr u32 kRingVersion = 1;
/// A host ring that has an annex, for formats and tokens.
constexpr u32 kAnnexedRingVersion = 2;
constexpr u64 kCacheLine = 128;  // A GPU's line, and the pair that a CPU prefetches.
constexpr u64 kBlockBytes = 128;
constexpr u64 kRingHeaderBytes = 4096;
constexpr u64 kLargestFrame = u64{256} << 10;
constexpr u64 kSmallestProducerRing = u64{64} << 10;
constexpr u32 kReceipts = 256;
constexpr u32 kRenamingsKept = 64;
constexpr u32 kMaxAncestors = 32;

/// Written by the producer, once, before it offers the ring.
struct RingIdentity {
  u64 magic;
  u32 version;
  u32 index;  // 0 for the host's ring. Those of GPUs count from 1.
  u64 producer;
  u64 capacity;
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): words with different writers lie on different lines.
struct RingHeader {
  RingIdentity identity;
  // Written by the reader only. Pairs with the acquire in refresh_tail: bytes below it may be overwritten.
  alignas(kCacheLine) u64 tail;
  // Written by the reader only, before `tail`: how many batches it released without having stored them.
  u64 discards;
  // For later readers: non-zero once one has found that the count of such a batch went with an earlier one.
  u64 has_lost_counts;
  // Written by the reader only: the position at which it went to sleep. The host writer that commits there wakes it.
  alignas(kCacheLine) u64 awaited;
  // Written by writers only: non-zero once any has dropped, which has the producer's thread publish the counts.
  alignas(kCacheLine) u64 has_dropped;
  // Where a GPU reports its clock while the ring is set up.
  u64 clock_probe;
  // Written by host writers only, once the producer has a GPU's ring: their finished frames lie below it. It shows the
  // reader that there are some behind a ticket that is still being filled. Pairs with Reader::is_behind.
  alignas(kCacheLine) u64 announced;
  // Written by the producer's thread, once, and read when the producer has gone: how the ring's GPU failed, as text.
  alignas(kCacheLine) char fault[kCacheLine];

  // Only in a host ring. Written by the producer, once, before it opens a stream. See src/ring/lineage.hpp.
  u32 process;
  u32 ancestors[kMaxAncestors];
  // Written by the reader only, before `tail`: how many streams it has renamed, and the latest of them, each as its id
  // and the number that was added.
  u64 renamings;
  u64 renamed[kRenamingsKept];
  // Written by the reader only, before `tail`: the position after the first frame that it holds back, or 0.
  u64 held_from;
  // For later readers. See src/ring/holding_area.hpp.
  u64 held_span;
  u64 held_batch;
  // Written by a job's producer, before it signals the job's processes: non-zero once it has been told to kill them.
  u64 kills_job;

  // Only in a GPU's ring. Written by perdix's own kernels: each counts those that one thread has run on one CUDA
  // stream.
  alignas(kCacheLine) u64 receipts[kReceipts];
};
static_assert(sizeof(RingHeader) <= kRingHeaderBytes);

/// Finds things in a mapping of the shared pages.
struct RingView {
  char* pages;
  u64 capacity;

  PERDIX_INLINE static constexpr u64 mapping_bytes(u64 ring_capacity) {
    return kRingHeaderBytes + ring_capacity / kBlockBytes * sizeof(u64) + ring_capacity;
  }
  PERDIX_INLINE u64 max_frame() const { return smaller(capacity / 8, kLargestFrame); }
  PERDIX_INLINE u64 offset(u64 position) const { return position & (capacity - 1); }
  PERDIX_INLINE RingHeader& header() const { return *reinterpret_cast<RingHeader*>(pages); }
  PERDIX_INLINE u64& commit_word(u64 position) const {
    return reinterpret_cast<u64*>(pages + kRingHeaderBytes)[offset(position) / kBlockBytes];
  }
  PERDIX_INLINE char* at(u64 position) const { return pages + (mapping_bytes(capacity) - capacity) + offset(position); }
};

/// A ring as its writers address it. A `place` is a position in cells, of which an address needs only 32 bits.
struct Places {
  static constexpr u32 kResident = 32;  // The ring lies in device memory.

  char* payload;
  u32 shape;  // Five bits for how many of a place's high bits count laps, and kResident. The rest are ignored.

  PERDIX_INLINE bool is_resident() const { return (afresh(shape) & kResident) != 0; }
  /// The highest place in the first lap.
  PERDIX_INLINE u32 last() const { return ~0U >> afresh(shape) % 32; }
  PERDIX_INLINE u64 capacity() const { return (u64{last()} + 1) * kCellBytes; }
  PERDIX_INLINE u32 max_frame() const {
    const u32 cells = (last() / 8) + 1;
    return (cells < kLargestFrame / kCellBytes ? cells : kLargestFrame / kCellBytes) * kCellBytes;
  }
  PERDIX_INLINE char* at(u32 place) const { return payload + (u64{place & last()} * kCellBytes); }
  /// The commit words take a byte for each cell, and end where the payload starts.
  PERDIX_INLINE u64& commit_word(u32 place) const { return *reinterpret_cast<u64*>(payload - 1 - (~place & last())); }
  PERDIX_INLINE RingHeader& header() const {
    return *reinterpret_cast<RingHeader*>(afresh(payload) - 1 - last() - kRingHeaderBytes);
  }
};
static_assert(kBlockBytes / kCellBytes == sizeof(u64));

PERDIX_INLINE Places places_of(const RingView& ring, bool is_resident = false) {
  const u32 lap_bits = 32 - lowest_bit(ring.capacity / kBlockBytes) - lowest_bit(kBlockBytes / kCellBytes);
  return {ring.at(0), lap_bits | (is_resident ? Places::kResident : 0)};
}

/// One stream's state in one ring, beside the RingControl. Slots are reused; stream ids are not.
struct alignas(2 * kCellBytes) StreamSlot {
  u64 closed_below;  // Writers of streams with lower ids are turned away.
  Count dropped;
  Count* noted;  // A copy in the shared pages, which outlives the process. Null if there is none.
};

constexpr u64 kFormatPlaces = 1024;

/// Private to one ring's writers. For a GPU it lies in device memory, since the bus has no atomics.
struct RingControl {
  // Signed: how far the claims are from `limit`, less a whole frame. A claim that does not fit is undone.
  alignas(kCacheLine) u64 room;
  alignas(kCacheLine) u64 head;  // Bytes ticketed. A ticket is never undone.
  // A lap beyond the `tail` last seen, raised with release in refresh_tail and acquired with each ticket.
  alignas(kCacheLine) u64 limit;
  u64 clock_offset;  // From the GPU's clock to the host's.
  u64 patience;      // How many nanoseconds a writer waits for a reader that stands still. 0 is the `drop` policy.
  u64 stalled_at;    // The limit at which a writer's patience ran out.
  u64 refresh_began;
  u64 refreshed_at;  // Released after `limit`, which is then at least this recent.
  // For frames of no stream, or of many. It closes with the ring, and its count is 1 once anything has been dropped.
  StreamSlot gate;
  // The ids of formats whose definitions have been committed, each in the place that its low bits choose. Released
  // after that commit, and acquired before the ticket of a record that relies on it.
  u64 defined[kFormatPlaces];

  /// For one that is all zeros, and a ring that has been read up to `start`, where its frames end.
  PERDIX_INLINE void prepare(const RingView& ring, u64 writers_patience, u64 start = 0) {
    room = ring.capacity - ring.max_frame();
    head = start;
    limit = start + ring.capacity;
    patience = writers_patience;
  }
};

/// Everything that a writer needs in order to reach one stream in one ring.
struct Route {
  Places ring;
  RingControl* control_address;
  StreamSlot* slot_address;
  u32 stream;

  PERDIX_INLINE RingControl& control() const { return *afresh(control_address); }
  PERDIX_INLINE StreamSlot& slot() const { return *afresh(slot_address); }
};

}  // namespace perdix::detail
