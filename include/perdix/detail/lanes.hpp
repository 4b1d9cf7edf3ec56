// A `Lanes` type stands for the threads that write a frame together: some lanes of a warp (warp.cuh), or one host
// thread (src/ring/host_lanes.hpp). The lowest of them leads.
#pragma once

#include <perdix/detail/portable.hpp>

namespace perdix::detail {

constexpr u32 kWarpLanes = 32;

template <class Lanes>
PERDIX_INLINE u32 rank_in(const Lanes& lanes, u32 mask) {
  return count_bits(mask & lanes.below());
}

template <class Lanes>
PERDIX_INLINE bool leads(const Lanes& group) {
  return (group.mask() & group.below()) == 0;
}

template <class Lanes>
PERDIX_INLINE bool is_among(const Lanes& lanes, u32 mask) {
  return (mask & (lanes.below() + 1)) != 0;
}

}  // namespace perdix::detail
