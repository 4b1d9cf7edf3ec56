// Writing records: the one algorithm that kernels and host threads share.
#pragma once

#include <perdix/detail/reserve.hpp>
#include <perdix/detail/store_frame.hpp>

namespace perdix::detail {

/// A longer record gets frames of its own, which the whole group copies.
constexpr u64 kLongRecord = 4096;

template <class Lanes>
PERDIX_INLINE bool leads(const Lanes& group) {
  return group.lane() == lowest_bit(group.mask());
}

template <class Lanes, class Store>
PERDIX_INLINE void fill_ticket(const Lanes& group, const Route& route, u64 position, u64 bytes, const Store& store) {
  group.sync();  // Passes the leader's acquire of the tail on to the other lanes.
  store();
  group.sync();  // Puts their stores before the leader's release.
  if (leads(group)) {
    commit(route, position, position + bytes);
    group.after_commit(position);
  }
}

template <class Lanes, class Data>
PERDIX_INLINE void fill_ticket(const Lanes& group, const Route& route, const FramePlan<Data>& plan, u64 position) {
  fill_ticket(group, route, position, plan.ring_bytes(), [&] { store_frame(group, route, plan, position); });
}

/// For one lane.
template <class Lanes>
PERDIX_INLINE void add_drops(const Lanes& group, const RingView& ring, StreamSlot& slot, Count lost) {
  fetch_add(slot.dropped.bytes, lost.bytes);
  if (fetch_add(slot.dropped.records, lost.records) == 0) {
    store_release_shared(ring.header().has_dropped, 1);
    group.after_first_drop();
  }
}

/// Counts the records of `owners`, of which `length` bytes were left, as their frame would have counted them.
template <class Lanes, class Data>
PERDIX_INLINE void count_drop(const Lanes& group, const Route& route, u32 owners, const Data& data, u64 length) {
  const u32 records = count_bits(owners);
  Count lost{records, records > 1 ? sum(group, length) : group.broadcast(length, lowest_bit(owners))};
  if constexpr (kIsFormatted<Data>) lost.bytes += u64{records} * data.format.text_bytes;
  if (leads(group)) add_drops(group, route.ring, *route.slot, lost);
  group.sync();  // Each lane's next frame carries the new count.
}

/// Writes a record for each lane in `owners`, in the order of the lanes, and says whether the caller's went in.
/// `all` is made up of groups; a group's lanes share `route`, `traits` and `owners`. Other lanes only help to copy.
///
/// Records that fit one frame take one ticket. Otherwise they go in turn, each in as many frames as it takes; one that
/// loses a piece counts as dropped, along with its bytes from that piece on.
///
/// The groups of a warp go round one loop together. A group that waited in a loop of its own could keep another at a
/// convergence point between its ticket and its commit, and the reader would stand still behind that ticket.
template <class Lanes, class Data>
PERDIX_INLINE bool write_records(const Lanes& all, const Lanes& group, const Route& route, FrameTraits traits,
                                 u32 owners, Data data, u64 length) {
  constexpr u32 kHeader = kLongestHeader + (kIsFormatted<Data> ? sizeof(FormatCell) : 0);
  bool together = group.ballot(length > kLongRecord) == 0;
  bool written = false;
  Wait wait{};
  do {
    if (owners != 0) {
      const u32 turn = together ? owners : 1U << lowest_bit(owners);
      const bool mine = ((turn >> group.lane()) & 1) != 0;
      const u32 piece = mine ? smaller(length, route.ring.max_frame() - kHeader) : 0;
      const bool unfinished = group.ballot(mine && piece < length) != 0;
      traits.flags = (traits.flags & kResumed) | (unfinished ? kUnfinished : 0);
      FramePlan<Data> plan = plan_frame(group, route, traits, turn, data, piece);

      u64 ticket = kNoRoom;
      if (plan.size > route.ring.max_frame()) {
        together = false;
      } else {
        if (leads(group)) ticket = next_ticket<Lanes>(route, plan.ring_bytes(), wait);
        ticket = group.broadcast(ticket, lowest_bit(group.mask()));
      }
      if (is_position(ticket)) {
        // Kernels are waited for before their stream closes, but a host thread's ticket may lie behind the end.
        const bool too_late = !Lanes::kOnDevice && route.stream < load_relaxed(route.slot->closed_below);
        if (too_late) plan.traits.kind = FrameKind::padding;
        fill_ticket(group, route, plan, ticket);
        if (too_late) ticket = kStreamClosed;
      }
      if (ticket == kGaveUp && traits.kind != FrameKind::definition) {
        count_drop(group, route, turn, data, mine ? length : 0);
      }
      if (ticket != kNoRoom) {
        const bool goes_on = unfinished && is_position(ticket);
        traits.flags = goes_on ? kResumed : 0;
        if (!goes_on) owners &= ~turn;
        if (mine) written = is_position(ticket);
        data += piece;
        length -= piece;
      }
    }
  } while (all.ballot(owners != 0) != 0);
  return written;
}

}  // namespace perdix::detail
