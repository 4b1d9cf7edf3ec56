// Laying a group's records out as a frame. Every lane of the group calls these together.
//
// A `Lanes` type stands for the threads that take part: some lanes of a warp (warp.cuh), or one host thread
// (src/ring/host_lanes.hpp). A `Data` type says where a record's bytes lie: at a `const char*`, or in a call's Values
// (write_values.hpp).
#pragma once

#include <perdix/detail/ring_layout.hpp>

namespace perdix::detail {

/// What a group's records have in common.
struct FrameTraits {
  FrameKind kind;
  Level level;
  Role role;
  u8 flags;
};

template <class Data>
constexpr bool kIsFormatted = false;

/// The same in every lane, but for `data` and `length`, which are the lane's own. A lane without a record has length 0.
template <class Data>
struct FramePlan {
  FrameTraits traits;
  u32 owners;
  u32 size;
  Data data{};
  u32 length = 0;
  Count dropped{};

  PERDIX_INLINE u64 ring_bytes() const { return round_up(size, kBlockBytes); }
};

template <class Lanes>
PERDIX_INLINE u32 rank_in(const Lanes& lanes, u32 mask) {
  return count_bits(mask & ((1U << lanes.lane()) - 1));
}

template <class Lanes>
PERDIX_INLINE u32 sum(const Lanes& lanes, u32 value) {
  u32 total = 0;
  for (u32 bit = 0; lanes.ballot((value >> bit) != 0) != 0; ++bit) {
    total += count_bits(lanes.ballot(((value >> bit) & 1) != 0)) << bit;
  }
  return total;
}

template <class Lanes, class Data>
PERDIX_INLINE FramePlan<Data> plan_frame(const Lanes& group, const Route& route, FrameTraits traits, u32 owners,
                                         Data data, u32 length) {
  const Count dropped{load_relaxed(route.slot->dropped.records), load_relaxed(route.slot->dropped.bytes)};
  // A GPU always sends the counts, so that nothing has to wait for their load.
  if (Lanes::kOnDevice) traits.flags |= kFromDevice;
  if (Lanes::kOnDevice || dropped.records != 0) traits.flags |= kHasDrops;
  if (kIsFormatted<Data>) traits.flags |= kHasFormat;

  const u32 count = count_bits(owners);
  const u32 first = group.broadcast(length, lowest_bit(owners));
  u64 body = (count - 1) * round_up(first, kCellBytes) + first;
  if ((group.ballot(length != first) & owners) != 0) {
    traits.flags |= kRagged;
    body = round_up(count * sizeof(u32), kCellBytes) +
           u64{kCellBytes} * sum(group, (length + kCellBytes - 1) / kCellBytes);
  }
  return {traits, owners, static_cast<u32>(header_bytes(traits.flags) + body), data, length, dropped};
}

PERDIX_INLINE constexpr u64 join(u32 low, u32 high) { return low | u64{high} << 32; }

/// The cell at `data`, of which only `available` bytes may be read.
PERDIX_INLINE Cell load_cell(const char* data, u32 available) {
  const auto address = reinterpret_cast<u64>(data);
  if (available >= kCellBytes && address % kCellBytes == 0) {
    Cell cell;
    copy_bytes(&cell, __builtin_assume_aligned(data, kCellBytes), kCellBytes);
    return cell;
  }
  Cell cell{0, 0};
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (u32 i = 0; i < 8; ++i) {
    if (i < available) cell.low |= u64{static_cast<u8>(data[i])} << (8 * i);
    if (i + 8 < available) cell.high |= u64{static_cast<u8>(data[i + 8])} << (8 * i);
  }
  return cell;
}

PERDIX_INLINE Cell cell_at(const char* data, u32 at, u32 length) { return load_cell(data + at, length - at); }

PERDIX_INLINE void store_cell(const RingView& ring, u64 position, Cell cell) {
#ifdef __CUDA_ARCH__
  asm volatile("st.global.v2.u64 [%0], {%1, %2};" : : "l"(ring.at(position)), "l"(cell.low), "l"(cell.high) : "memory");
#else
  copy_bytes(ring.at(position), &cell, kCellBytes);
#endif
}

template <class Lanes, class Data>
PERDIX_INLINE void store_header(const Lanes& group, const Route& route, const FramePlan<Data>& plan, u64 position) {
  const FrameTraits& traits = plan.traits;
  const u32 tags = static_cast<u32>(traits.kind) | static_cast<u32>(traits.level) << 8 |
                   static_cast<u32>(traits.role) << 16 | u32{traits.flags} << 24;
  u32 owners = plan.owners;
  if constexpr (Lanes::kOnDevice) owners = Lanes::true_lanes(owners);
  const Cell identity{join(plan.size, route.stream), join(owners, tags)};
  const Cell stamp = group.stamp();
  const Cell dropped{plan.dropped.records, plan.dropped.bytes};
  const Cell third = Lanes::kOnDevice ? group.origin() : dropped;

  const u32 cells = header_bytes(traits.flags) / kCellBytes;
  for (u32 i = rank_in(group, group.mask()); i < cells; i += count_bits(group.mask())) {
    const Cell early = i == 0 ? identity : stamp;
    Cell late = i == 2 ? third : dropped;
    if constexpr (kIsFormatted<Data>) {
      if (i + 1 == cells) late = {plan.data.format.id, plan.data.format.text_bytes};
    }
    store_cell(route.ring, position + u64{i} * kCellBytes, i < 2 ? early : late);
  }
}

/// One record: the whole group copies it, unless it lies in memory that only its owner can read.
template <class Lanes>
PERDIX_INLINE void store_single(const Lanes& group, const RingView& ring, const FramePlan<const char*>& plan,
                                u64 position) {
  const u32 owner = lowest_bit(plan.owners);
  const auto* data = reinterpret_cast<const char*>(group.broadcast(reinterpret_cast<u64>(plan.data), owner));
  const u32 length = group.broadcast(plan.length, owner);
  if constexpr (Lanes::kOnDevice) {
    const u32 copiers = Lanes::is_private(data) ? plan.owners : group.mask();
    group.sync();  // The owner may only just have written the record.
    if (((copiers >> group.lane()) & 1) == 0) return;
    for (u32 at = rank_in(group, copiers) * kCellBytes; at < length; at += count_bits(copiers) * kCellBytes) {
      store_cell(ring, position + at, cell_at(data, at, length));
    }
  } else if (length != 0) {
    const u64 before_wrap = smaller(length, ring.capacity - ring.offset(position));
    if (length % kCellBytes != 0) store_cell(ring, position + length - length % kCellBytes, Cell{0, 0});
    copy_bytes(ring.at(position), data, before_wrap);
    if (before_wrap < length) copy_bytes(ring.at(0), data + before_wrap, length - before_wrap);
  }
}

template <class Lanes, class Data>
PERDIX_INLINE void store_interleaved(const Lanes& group, const RingView& ring, const FramePlan<Data>& plan,
                                     u64 position) {
  if ((plan.traits.flags & kRagged) != 0) {
    const u32 count = count_bits(plan.owners);
    const u32 rank = rank_in(group, plan.owners);
    if (((plan.owners >> group.lane()) & 1) != 0) {
      auto* entry = reinterpret_cast<u32*>(ring.at(position + rank * sizeof(u32)));
      entry[0] = plan.length;
      for (u32 i = 1; rank + 1 == count && (rank + i) % 4 != 0; ++i) entry[i] = 0;
    }
    position += round_up(count * sizeof(u32), kCellBytes);
  }
  for (u32 at = 0;; at += kCellBytes) {
    const u32 row = group.ballot(at < plan.length);
    if (row == 0) return;
    if (at < plan.length) {
      store_cell(ring, position + u64{rank_in(group, row)} * kCellBytes, cell_at(plan.data, at, plan.length));
    }
    position += u64{count_bits(row)} * kCellBytes;
  }
}

template <class Lanes, class Data>
PERDIX_INLINE void store_frame(const Lanes& group, const Route& route, const FramePlan<Data>& plan, u64 position) {
  store_header(group, route, plan, position);
  position += header_bytes(plan.traits.flags);
  if constexpr (!kIsFormatted<Data>) {
    if (count_bits(plan.owners) == 1) return store_single(group, route.ring, plan, position);
  }
  store_interleaved(group, route.ring, plan, position);
}

}  // namespace perdix::detail
