// The fastest case on a GPU: all 32 lanes write records of the same whole, aligned cells. With no other group to serve
// and no pieces, a call takes a fifth less time than in write.hpp.
#pragma once

#include <perdix/detail/write.hpp>

namespace perdix::detail {

constexpr u32 kWarpLanes = 32;

/// Reading other records here too would cost every kernel registers.
PERDIX_INLINE bool suits_full_warp(const RingView& ring, const char* data, u64 length) {
  return (reinterpret_cast<u64>(data) | length) % kCellBytes == 0 && length <= kLongRecord &&
         kLongestHeader + (kWarpLanes * length) <= ring.max_frame();
}

/// The lanes share `route`, `traits` and `length`. Says whether the records went in.
template <class Lanes>
PERDIX_INLINE bool write_full_warp(const Lanes& warp, const Route& route, FrameTraits traits, const char* data,
                                   u32 length) {
  const u32 cells = length / kCellBytes;
  traits.flags = kFromDevice | kHasDrops;
  const FramePlan<const char*> plan{.traits = traits,
                                    .owners = ~0U,
                                    .size = kLongestHeader + (kWarpLanes * length),
                                    .dropped = warp.drops_of(*route.slot)};

  u64 ticket = kNoRoom;
  for (Wait wait{}; ticket == kNoRoom; ticket = warp.broadcast(ticket, 0)) {
    if (warp.lane() == 0) ticket = next_ticket<Lanes>(route, plan.ring_bytes(), wait);
  }
  if (ticket == kGaveUp) count_drop(warp, route, plan.owners, data, length);
  if (!is_position(ticket)) return false;

  fill_ticket(warp, route, ticket, plan.ring_bytes(), [&] {
    store_header(warp, route, plan, ticket);
    // The lanes that share the header's line run a cell ahead, so that each store is of whole lines. The bus carries
    // those faster.
    const u32 lag = cells > 1 && kLongestHeader + (warp.lane() * kCellBytes) >= kCacheLine ? 1 : 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (u32 step = 0; step < cells + (cells > 1 ? 1 : 0); ++step) {
      const u32 cell = step - lag;
      if (cell >= cells) continue;
      const u64 position = ticket + kLongestHeader + (u64{(cell * kWarpLanes) + warp.lane()} * kCellBytes);
      Cell value;
      copy_bytes(&value, __builtin_assume_aligned(data + (u64{cell} * kCellBytes), kCellBytes), kCellBytes);
      store_cell(route.ring, position, value);
    }
  });
  return true;
}

}  // namespace perdix::detail
