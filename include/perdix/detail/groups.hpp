// Sorting the lanes that arrive together into groups, each of which shares a frame.
#pragma once

#include <perdix/detail/lanes.hpp>

namespace perdix::detail {

/// What the lanes of a group have in common.
struct GroupKey {
  u64 place;
  u32 stream;
};

/// The lanes whose key is that of lane `first`.
template <class Lanes>
PERDIX_INLINE u32 same_as(const Lanes& lanes, u32 first, GroupKey key) {
  const u64 differences =
      (lanes.broadcast(key.place, first) ^ key.place) | (lanes.broadcast(key.stream, first) ^ key.stream);
  return lanes.ballot(differences == 0);
}

/// Calls `write` for each group of `all` to which `key()` gives the same, of at most `span` neighbouring lanes. Each
/// lane gets its own call's result.
///
/// One group goes at a time. If they went side by side, one that waits for room could keep another at a convergence
/// point between its ticket and its commit, and the reader would stand still behind that ticket.
template <class Lanes, class Key, class Write>
PERDIX_INLINE bool in_turns(const Lanes& all, const Key& key, u32 span, const Write& write) {
  bool written = false;
  PERDIX_NO_UNROLL
  for (u32 left = all.mask();;) {
    const Lanes waiting = all.only(left);
    const u32 first = lowest_bit(left);
    u32 group = same_as(waiting, first, key());
    if (span < kWarpLanes) group &= ((1U << span) - 1) << first;
    if (is_among(all, group)) written = write(all.only(group));
    if (__builtin_expect(group == left, 1)) return written;
    waiting.sync();
    if (is_among(all, group)) return written;
    left &= ~group;
  }
}

}  // namespace perdix::detail
