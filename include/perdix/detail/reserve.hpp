// Getting room in a ring: a claim, which may be refused, and then a ticket, which cannot. One lane does this for its
// whole group.
#pragma once

#include <perdix/detail/lanes.hpp>
#include <perdix/detail/ring_layout.hpp>

namespace perdix::detail {

/// With `granted_after_drops`, the stream has dropped records in this ring.
enum class Claim : u32 { granted, granted_after_drops, no_room, gave_up, closed, undefined };

PERDIX_INLINE constexpr bool is_granted(Claim claim) { return claim <= Claim::granted_after_drops; }

/// What a frame asks of its ring.
struct Request {
  u32 bytes;
  bool has_format = false;
  bool needs_definition = false;  // The claim is refused unless the ring has had the format's.
  u64 format = 0;
};

enum class Asking : u8 {
  patiently,  // Under the ring's policy. It never gives `no_room`.
  once,       // One attempt, which neither waits nor sends a definition.
  urgently,   // The same, and it may use the room that records leave free.
};

PERDIX_INLINE void refresh_tail(const Route& route) {
  const u64 tail = load_acquire_shared(route.ring.header().tail);
  // A tail beyond the head is damage. Credited, it could wrap `room` round, and writers would wait for ever.
  if (tail > load_relaxed(route.control().head)) return;
  const u64 limit = tail + route.ring.capacity();
  const u64 before = raise_release(route.control().limit, limit);
  if (before < limit) fetch_add(route.control().room, limit - before);
}

/// `closed_below` and the count of dropped records. On a GPU it is one load, since in a burst every warp asks for them.
PERDIX_INLINE Cell load_state(const StreamSlot& slot) {
#ifdef __CUDA_ARCH__
  Cell state;
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(state.low), "=l"(state.high)
               : "l"(&slot)
               : "memory");
  return state;
#else
  return {load_relaxed(slot.closed_below), load_relaxed(slot.dropped.records)};
#endif
}

PERDIX_INLINE constexpr bool is_negative(u64 room) { return static_cast<long>(room) < 0; }

/// Takes the bytes if a whole frame is free. Records ask for that much whatever their size, so that small ones cannot
/// starve large ones. It claims before it looks, so that a GPU waits for memory only once.
template <class Lanes, Asking How>
PERDIX_INLINE Claim try_claim(const Route& route, const Request& request) {
  RingControl& control = route.control();
  const u32 waived = How == Asking::urgently ? route.ring.max_frame() - request.bytes : 0;
  const u32 bytes = Lanes::own(request.bytes);
  const u64 room = fetch_add(control.room, 0 - u64{bytes});
  const auto [closed_below, dropped] = load_state(route.slot());
  const u64 defined = request.has_format ? load_acquire(control.defined[request.format % kFormatPlaces]) : 0;
  const bool is_defined = defined == request.format || !request.needs_definition;
  const bool is_open = afresh(route.stream) >= closed_below;
  if (__builtin_expect(is_open && is_defined && !is_negative(room + waived), 1)) {
    return dropped == 0 ? Claim::granted : Claim::granted_after_drops;
  }
  fetch_add(control.room, afresh(bytes));
  if (!is_open) return Claim::closed;
  return is_defined ? Claim::no_room : Claim::undefined;
}

/// What a writer remembers while it finds no room.
struct Wait {
  u64 since;  // When it began, or last saw the tail move.
  u32 limit;  // In blocks.
};

constexpr u32 kFirstPause = 128;

/// Renews the limit unless another writer just has. True if the tail is then a recent one.
template <class Lanes>
PERDIX_INLINE bool renew_tail(const Route& route, const Wait& wait) {
  RingControl& control = route.control();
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
PERDIX_INLINE bool out_of_patience(const Route& route, Wait& wait) {
  RingControl& control = route.control();
  const u64 limit = load_relaxed(control.limit);
  // Claims that are about to be undone can make a ring seem full. Tickets cannot.
  if (load_relaxed(control.head) + route.ring.max_frame() <= limit) return false;
  if (load_relaxed(control.stalled_at) == limit) return true;
  const u64 patience = load_relaxed(control.patience);
  if (patience == 0) return true;
  const u64 now = Lanes::steady_time();
  if (const auto blocks = static_cast<u32>(limit / kBlockBytes); blocks != wait.limit) wait = {now, blocks};
  if (now - wait.since < patience) return false;
  store_relaxed(control.stalled_at, limit);
  return true;
}

/// Waits until another claim is worth making, or says why none is. It gives up only on a recent view of the tail, or
/// `drop` would drop on an empty ring.
template <class Lanes>
PERDIX_INLINE Claim await_room(const Route& route, u32& pause) {
  PERDIX_NO_UNROLL
  for (Wait wait{Lanes::steady_time(), 0};;) {
    Lanes::pause(pause);
    pause = 2 * pause < Lanes::kLongestPause ? 2 * pause : Lanes::kLongestPause;
    // Before the tail, since a closed producer's pages are gone.
    if (afresh(route.stream) < load_relaxed(route.slot().closed_below)) return Claim::closed;
    const bool is_recent = renew_tail<Lanes>(route, wait);
    if (!is_negative(load_relaxed(route.control().room))) return Claim::no_room;
    if (is_recent && out_of_patience<Lanes>(route, wait)) return Claim::gave_up;
  }
}

template <class Lanes, Asking How>
PERDIX_INLINE Claim claim_room(const Route& route, const Request& request) {
  PERDIX_NO_UNROLL
  for (u32 pause = kFirstPause;;) {
    Claim claim = try_claim<Lanes, How>(route, request);
    if (How == Asking::patiently && __builtin_expect(claim == Claim::no_room, 0))
      claim = await_room<Lanes>(route, pause);
    if (How != Asking::patiently || claim != Claim::no_room) return claim;
  }
}

/// The answer to a request, as the leader has it. Once it is settled, the other lanes have `word` too.
struct Ticket {
  u32 word;  // The Claim. Settling adds the frame's place, whose low bits a whole block leaves free.
  u64 position = 0;
  u64 clock_offset = 0;  // For the frame's header. It is loaded while the ticket is on its way.
  u64 limit = ~u64{0};   // As it was seen then.

  static constexpr u32 kClaims = kBlockBytes / kCellBytes;
  PERDIX_INLINE Claim claim() const { return static_cast<Claim>(word % kClaims); }
  PERDIX_INLINE u32 place() const { return afresh(word) / kClaims * kClaims; }
};

/// The leader claims, and takes a ticket if that is granted. It does not wait for the ticket to arrive.
template <Asking How, class Lanes>
PERDIX_INLINE Ticket reserve(const Lanes& group, const Route& route, const Request& request) {
  Ticket ticket{static_cast<u32>(leads(group) ? claim_room<Lanes, How>(route, request) : Claim::closed)};
  if constexpr (How == Asking::patiently)
    ticket.word = afresh(ticket.word);  // Or the rest would be held while it waits.
  if (is_granted(ticket.claim())) {
    ticket.position = fetch_add(route.control().head, afresh(Lanes::own(request.bytes)));
    if constexpr (Lanes::kOnDevice) ticket.clock_offset = load_relaxed(route.control().clock_offset);
    ticket.limit = load_acquire(route.control().limit);
  }
  return ticket;
}

/// Waits for the leader's ticket, and tells the group. True if it was granted.
template <class Lanes>
PERDIX_INLINE bool settle(const Lanes& group, const Route& route, Ticket& ticket, u32 bytes) {
  // The limit under which the claims so far were granted covers this ticket, but it may not have been visible yet.
  PERDIX_NO_UNROLL
  while (__builtin_expect(ticket.position + afresh(bytes) > ticket.limit, 0))
    ticket.limit = load_acquire(route.control().limit);
  ticket.word = group.broadcast(ticket.word | static_cast<u32>(ticket.position / kCellBytes), lowest_bit(group.mask()));
  group.sync();  // Passes the leader's acquire of the limit on to the other lanes.
  return is_granted(ticket.claim());
}

/// Publishes the frame. Pairs with the acquire in ring::FrameReader::ready.
PERDIX_INLINE void commit(const Route& route, const Ticket& ticket, u32 bytes) {
  const u32 place = ticket.place();
  const u64 end = (join(place, ticket.position >> 36) * kCellBytes) + bytes;
  if (route.ring.is_resident()) {
    // The copy engine reads device memory through the cache at which the GPU's own scope orders it.
    store_release(route.ring.commit_word(place), end);
  } else {
    store_release_shared(route.ring.commit_word(place), end);
  }
  // Whoever crosses an eighth of the ring renews the limit, so that a reader who keeps up is never waited for.
  if (__builtin_expect((place ^ (place + (bytes / kCellBytes))) > route.ring.last() / 8, 0)) refresh_tail(route);
}

}  // namespace perdix::detail
