// Getting room in a ring. One lane does this for its whole group. No function here loops on the reader: the
// caller does, so that it can serve the warp's other groups meanwhile.
#pragma once

#include <perdix/detail/ring_layout.hpp>

namespace perdix::detail {

// A ticket is a position in the ring, or one of these.
constexpr u64 kNoRoom = ~u64{0};
constexpr u64 kGaveUp = kNoRoom - 1;
constexpr u64 kStreamClosed = kNoRoom - 2;

PERDIX_INLINE constexpr bool is_position(u64 ticket) { return ticket < kStreamClosed; }

PERDIX_INLINE void refresh_tail(const Route& route) {
  raise_release(route.control->cached_tail, load_acquire_shared(route.ring.header().tail));
}

/// What a writer has seen of a ring before it claims room. An old view is safe, since the claim itself decides.
struct Room {
  u64 closed_below;
  u64 admitted;
  u64 limit;
};

PERDIX_INLINE Room look_for_room(const Route& route) {
  return {load_relaxed(route.slot->closed_below), load_relaxed(route.control->admitted),
          load_acquire(route.control->cached_tail) + route.ring.capacity};
}

/// Takes `bytes` if `headroom` bytes are free. Records all ask for a whole frame's headroom, whatever their size, so
/// that small ones cannot starve large ones.
PERDIX_INLINE u64 try_ticket(const Route& route, u64 bytes, u64 headroom, const Room& seen) {
  RingControl& control = *route.control;
  u64 limit = seen.limit;
  if (route.stream < seen.closed_below) return kStreamClosed;
  if (seen.admitted + headroom > limit) return kNoRoom;
  if (fetch_add(control.admitted, bytes) + headroom > limit) {
    fetch_add(control.admitted, 0 - bytes);
    return kNoRoom;
  }
  const u64 position = fetch_add(control.head, bytes);
  // A writer admitted later, under a newer tail, may have taken its ticket first. That tail covers this one too.
  while (position + bytes > limit) limit = load_acquire(control.cached_tail) + route.ring.capacity;
  return position;
}

PERDIX_INLINE u64 try_ticket(const Route& route, u64 bytes, u64 headroom) {
  return try_ticket(route, bytes, headroom, look_for_room(route));
}

/// What a writer remembers between attempts on a full ring.
struct Wait {
  u64 since;  // When it first failed, or last saw the tail move.
  u32 tail;   // In blocks.
  u32 pause;  // Nanoseconds before the next attempt; 0 before the first.
};

constexpr u32 kFirstPause = 128;

/// After kNoRoom: renews the cached tail unless another writer just has. True if the tail is then a recent one.
template <class Lanes>
PERDIX_INLINE bool renew_tail(const Route& route, const Wait& wait) {
  RingControl& control = *route.control;
  const u64 began = load_relaxed(control.refresh_began);
  const u64 now = Lanes::steady_time();
  if (now - began < Lanes::kRefreshInterval || !replace(control.refresh_began, began, now)) {
    return load_acquire(control.refreshed_at) + Lanes::kRefreshInterval >= wait.since;
  }
  refresh_tail(route);
  store_release(control.refreshed_at, now);
  return true;
}

template <class Lanes>
PERDIX_INLINE bool out_of_patience(const Route& route, u64 tail, Wait& wait) {
  RingControl& control = *route.control;
  const u64 patience = load_relaxed(control.patience);
  if (patience == 0 || load_relaxed(control.stalled_at) == tail + 1) return true;
  const u64 now = Lanes::steady_time();
  if (const auto blocks = static_cast<u32>(tail / kBlockBytes); blocks != wait.tail) wait = {now, blocks, wait.pause};
  if (now - wait.since < patience) return false;
  store_relaxed(control.stalled_at, tail + 1);
  return true;
}

/// One attempt at a ticket under the ring's policy, after a pause if the last attempt failed. It gives up only on a
/// recent view of the tail, or `drop` would drop on an empty ring.
template <class Lanes>
PERDIX_INLINE u64 next_ticket(const Route& route, u64 bytes, Wait& wait) {
  u64 recent_tail = kNoRoom;
  if (wait.pause != 0) {
    Lanes::pause(wait.pause);
    if (renew_tail<Lanes>(route, wait)) recent_tail = load_relaxed(route.control->cached_tail);
  }
  u64 ticket = try_ticket(route, bytes, route.ring.max_frame());
  if (ticket == kNoRoom && recent_tail != kNoRoom && out_of_patience<Lanes>(route, recent_tail, wait)) ticket = kGaveUp;

  if (ticket != kNoRoom) {
    wait.pause = 0;
  } else if (wait.pause == 0) {
    wait = {Lanes::steady_time(), 0, kFirstPause};
  } else {
    wait.pause = smaller(u64{2} * wait.pause, Lanes::kLongestPause);
  }
  return ticket;
}

/// Publishes the frame. Pairs with the acquire in ring::Reader::ready.
PERDIX_INLINE void commit(const Route& route, u64 position, u64 end) {
  if (route.is_resident) {
    // The copy engine reads device memory through the cache at which the GPU's own scope orders it.
    store_release(route.ring.commit_word(position), end);
  } else {
    store_release_shared(route.ring.commit_word(position), end);
  }
  // Whoever crosses an eighth of the ring renews the cached tail, so that a reader who keeps up is never waited for.
  if ((position ^ end) >= route.ring.capacity / 8) refresh_tail(route);
}

}  // namespace perdix::detail
