// Laying a frame out in the room that a ticket gives. Every lane of the group calls these together.
// A `body` is the place where a header ends.
#pragma once

#include <perdix/detail/reserve.hpp>

namespace perdix::detail {

/// What a group's records have in common.
struct FrameTraits {
  FrameKind kind;
  u32 tags = 0;  // Its two middle bytes are the level and the role, as in a header. The others are ignored.
  u8 flags = 0;

  static constexpr u32 kTags = 0xffff00;
  PERDIX_INLINE static constexpr u32 tags_of(Level level, Role role) {
    return static_cast<u32>(level) << 8 | static_cast<u32>(role) << 16;
  }
  PERDIX_INLINE Level level() const { return static_cast<Level>(tags >> 8 & 0xff); }
};

/// The same for every call at one site.
struct Format {
  const char* definition = nullptr;  // Aligned, and padded to a whole cell.
  u64 id = 0;
  u32 definition_bytes = 0;
  u32 text_bytes = 0;
};

/// The same in every lane of the group.
struct FramePlan {
  FrameTraits traits;
  u32 owners;
  u32 body_bytes;
  Format format{};  // If the flags have kHasFormat.
  u32 form = 0;     // Flags that only the running program knows: kRagged, kUnfinished and kResumed.

  PERDIX_INLINE u32 flags() const { return traits.flags | (afresh(form) & (kRagged | kUnfinished | kResumed)); }
  PERDIX_INLINE bool has(u8 flag) const { return (flags() & flag) != 0; }
  PERDIX_INLINE u32 header_cells() const { return header_bytes(traits.flags) / kCellBytes; }
  PERDIX_INLINE u32 size() const { return header_bytes(traits.flags) + afresh(body_bytes); }
  PERDIX_INLINE u32 ring_bytes() const { return static_cast<u32>(round_up(size(), kBlockBytes)); }
};

PERDIX_INLINE constexpr u32 cells_of(u32 bytes) { return (bytes + kCellBytes - 1) / kCellBytes; }

/// `data` is aligned.
PERDIX_INLINE Cell load_whole_cell(const char* data) {
  Cell cell;
  copy_bytes(&cell, __builtin_assume_aligned(data, kCellBytes), kCellBytes);
  return cell;
}

/// The cell at `data`, of which only `available` bytes may be read.
PERDIX_INLINE Cell load_cell(const char* data, u32 available) {
  if (available >= kCellBytes && reinterpret_cast<u64>(data) % kCellBytes == 0) return load_whole_cell(data);
  u32 left = available < kCellBytes ? available : kCellBytes;
  u32 words[4]{};
  PERDIX_NO_UNROLL
  for (; left % sizeof(u32) != 0; --left) words[0] = words[0] << 8 | static_cast<u8>(*afresh(data + left - 1));
  PERDIX_NO_UNROLL
  for (; left != 0; left -= sizeof(u32)) {
    words[3] = words[2];
    words[2] = words[1];
    words[1] = words[0];
    const auto* bytes = reinterpret_cast<const u8*>(afresh(data + left - sizeof(u32)));
    words[0] = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | u32{bytes[3]} << 24;
  }
  return {join(words[0], words[1]), join(words[2], words[3])};
}

// NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes through it.
PERDIX_INLINE void store_cell(char* place, Cell cell) {
#ifdef __CUDA_ARCH__
  asm volatile("st.global.v2.u64 [%0], {%1, %2};" : : "l"(place), "l"(cell.low), "l"(cell.high) : "memory");
#else
  copy_bytes(place, &cell, kCellBytes);
#endif
}

/// Gives `take` each cell of the header, with its index.
template <class Lanes, class Take>
PERDIX_INLINE void make_header(const Route& route, const FramePlan& plan, const Ticket& ticket, const Take& take) {
  const bool has_origin = (plan.traits.flags & kFromDevice) != 0;
  const u64 who = !Lanes::kOnDevice || has_origin ? join(Lanes::launch(), Lanes::thread()) : 0;
  take(1, Cell{Lanes::time(ticket.clock_offset), who});
  const u32 tags =
      static_cast<u32>(plan.traits.kind) | (afresh(plan.traits.tags) & FrameTraits::kTags) | plan.flags() << 24;
  take(0, Cell{join(plan.size(), afresh(route.stream)), join(Lanes::true_lanes(plan.owners), tags)});
  if constexpr (Lanes::kOnDevice) {
    if (has_origin) take(2, Lanes::origin());
  }
  if (plan.has(kHasFormat)) take(plan.header_cells() - 1, Cell{plan.format.id, plan.format.text_bytes});
  if (!plan.has(kHasDrops)) return;
  constexpr u32 kDrops = Lanes::kOnDevice ? 3 : 2;
  take(kDrops, Cell{0, 0});
  if (__builtin_expect(ticket.claim() == Claim::granted_after_drops, 0)) {
    take(kDrops, Cell{load_relaxed(route.slot().dropped.records), load_relaxed(route.slot().dropped.bytes)});
  }
}

/// For the leader.
template <class Lanes>
PERDIX_INLINE void store_header_alone(const Route& route, const FramePlan& plan, const Ticket& ticket) {
  char* const block = route.ring.at(ticket.place());  // A header lies within one block, and so never wraps.
  make_header<Lanes>(route, plan, ticket, [&](u32 index, Cell cell) {
    store_cell(block + (u64{index} * kCellBytes), cell);
    keep_apart();
  });
}

template <class Lanes>
PERDIX_INLINE void store_header(const Lanes& group, const Route& route, const FramePlan& plan, const Ticket& ticket) {
  if (count_bits(group.mask()) >= plan.header_cells()) {
    // A cell from each lane crosses the bus in one piece.
    const u32 rank = rank_in(group, group.mask());
    if (rank >= plan.header_cells()) return;
    const u32 own_index = rank < 2 ? 1 - rank : rank;  // Only the leader has the clock's offset.
    Cell own{};
    make_header<Lanes>(route, plan, ticket, [&](u32 index, Cell cell) {
      if (index == 1 || own_index == index) own = cell;
    });
    store_cell(route.ring.at(ticket.place() + own_index), own);
  } else if (leads(group)) {
    store_header_alone<Lanes>(route, plan, ticket);
  }
}

/// Where a full warp stores several rows, the lanes beyond the header's line run a row behind. Each store is then of
/// whole lines, which the bus carries faster.
template <class Lanes>
PERDIX_INLINE bool lags(const Lanes& group, u32 owners, u32 body) {
  return owners == ~0U && group.below() >= (1U << (0 - body) % (kCacheLine / kCellBytes)) - 1;
}

/// The whole group stores one record, whose cell at each offset is `cell_at(offset)`.
template <class Lanes, class CellAt>
PERDIX_INLINE void store_jointly(const Lanes& group, const Places& ring, u32 body, u32 length, const CellAt& cell_at) {
  PERDIX_NO_UNROLL
  for (u32 cell = rank_in(group, group.mask()); cell < cells_of(length); cell += count_bits(group.mask())) {
    store_cell(ring.at(body + cell), cell_at(cell * kCellBytes));
  }
}

}  // namespace perdix::detail
