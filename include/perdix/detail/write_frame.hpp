// Writing one frame: the primitive that all records go through, from kernels and from host threads alike.
//
// All of it is inlined into the kernel that calls it, whose registers it shares. So sizes that the compiler knows stay
// constants, nothing is taken by address, and little is kept from one step to the next. tests/producer/weight_test.cpp
// holds the counts, which even a change of order here can move by two.
#pragma once

#include <perdix/detail/reserve.hpp>
#include <perdix/detail/store_frame.hpp>

namespace perdix::detail {

/// An atomic that crosses the bus is slow. So of a GPU's groups that drop together only the last notes the count, and
/// one for each this many records.
constexpr u32 kDropsPerNote = 8192;

/// For one lane.
template <class Lanes>
PERDIX_INLINE void add_drops(const Lanes& group, const Route& route, StreamSlot& slot, Count lost) {
  store_relaxed(route.control().gate.dropped.records, 1);
  fetch_add(slot.dropped.bytes, lost.bytes);
  const u64 before = fetch_add(slot.dropped.records, lost.records);
  const u64 records = load_relaxed(slot.dropped.records);
  const bool is_last = records == before + lost.records;
  if (Lanes::kOnDevice && !is_last && before % kDropsPerNote >= lost.records) return;
  if (slot.noted != nullptr) {
    raise_release(slot.noted->records, records);
    raise_release(slot.noted->bytes, load_relaxed(slot.dropped.bytes));
  }
  store_release_shared(route.ring.header().has_dropped, 1);
  if (before == 0) group.after_first_drop();
}

/// Counts the records of `plan` as their frame would have counted them. `bytes` were left of them in all.
template <class Lanes>
PERDIX_INLINE void count_drop(const Lanes& group, const Route& route, const FramePlan& plan, u64 bytes) {
  const u32 records = count_bits(afresh(plan.owners));
  if (leads(group)) add_drops(group, route, route.slot(), {records, bytes + (u64{records} * plan.format.text_bytes)});
  group.sync();  // Each lane's next frame carries the new count.
}

/// The frame that tells a ring's reader of the format that `plan` uses.
template <class Lanes>
PERDIX_INLINE FramePlan definition_for(const Lanes& group, FramePlan plan) {
  if (plan.traits.kind != FrameKind::padding) plan.traits.kind = FrameKind::definition;
  plan.form = 0;
  plan.owners = lowest_of(group.mask());
  plan.body_bytes = plan.format.definition_bytes;
  return plan;
}

/// Gives the cell at each offset of a format's definition. This one is for those that the compiler has made.
struct CompiledDefinition {
  PERDIX_INLINE Cell operator()(const Format& format, u32 at) const { return load_whole_cell(format.definition + at); }
};

template <class Lanes, class Define>
PERDIX_INLINE void store_definition(const Lanes& group, const Route& route, const FramePlan& plan, const Ticket& ticket,
                                    const Define& define) {
  if (leads(group)) store_header_alone<Lanes>(route, plan, ticket);
  store_jointly(group, route.ring, ticket.place() + plan.header_cells(), plan.body_bytes,
                [&](u32 at) { return define(plan.format, at); });
}

/// Writes the frame, after its format's definition unless the ring has had that. Each lane calls `store_body` with the
/// place where the header ends. The result is `granted`, `gave_up` or `closed`, or from a single attempt `no_room` or
/// `undefined`.
template <Asking How = Asking::patiently, class Lanes, class StoreBody, class Define = CompiledDefinition>
PERDIX_INLINE Claim write_frame(const Lanes& group, const Route& route, FramePlan plan, const StoreBody& store_body,
                                const Define& define = {}) {
  if constexpr (Lanes::kOnDevice) {
    // A GPU always sends the counts, so that a frame's size need not wait for their load. Tokens carry their own, and
    // history does not keep which thread emitted them.
    if (plan.traits.kind != FrameKind::tokens) plan.traits.flags |= kFromDevice | kHasDrops;
  } else if (load_relaxed(route.slot().dropped.records) != 0) {
    plan.traits.flags |= kHasDrops;
  }

  enum Step : u32 { kChecking, kDefining, kWriting };
  const bool has_format = plan.has(kHasFormat);
  PERDIX_NO_UNROLL
  for (u32 step = has_format ? kChecking : kWriting;;) {
    const auto defines = [&] {
      return How == Asking::patiently && has_format && __builtin_expect(afresh(step) == kDefining, 0);
    };
    const auto bytes = [&] { return (defines() ? definition_for(group, plan) : plan).ring_bytes(); };
    Ticket ticket = reserve<How>(group, route, {bytes(), has_format, step == kChecking, plan.format.id});
    if (__builtin_expect(!settle(group, route, ticket, bytes()), 0)) {
      if (How != Asking::patiently || !has_format || ticket.claim() != Claim::undefined) return ticket.claim();
      step = kDefining;
      continue;
    }

    // Kernels are waited for before their stream closes, but a host thread's ticket may lie behind the end.
    const bool too_late = !Lanes::kOnDevice && route.stream < load_relaxed(route.slot().closed_below);
    if (too_late) plan.traits.kind = FrameKind::padding;
    if (defines()) {
      store_definition(group, route, definition_for(group, plan), ticket, define);
    } else {
      store_header(group, route, plan, ticket);
      store_body(ticket.place() + plan.header_cells());
    }
    group.sync();  // Puts their stores before the leader's release.
    if (leads(group)) {
      commit(route, ticket, bytes());
      group.after_commit(ticket.position);
    }
    if (too_late) return Claim::closed;
    if (!defines()) return Claim::granted;
    if (leads(group)) store_release(route.control().defined[plan.format.id % kFormatPlaces], plan.format.id);
    step = kWriting;  // Another format may take the place before it is looked at again.
  }
}

/// A record of `Bytes`, padded with zeros to whole cells. A kernel keeps them in registers.
template <u32 Bytes>
struct Cells {
  static constexpr u32 kCount = cells_of(Bytes);
  Cell cells[kCount + (kCount == 0 ? 1 : 0)]{};

  PERDIX_INLINE static constexpr u32 bytes() { return Bytes; }
  PERDIX_INLINE Cell operator[](u32 index) const { return cells[index]; }
};

/// A GPU's header at its longest.
constexpr u32 kFormattedHeader = kLongestHeader + sizeof(FormatCell);

/// Whether that many records of this size fit one frame. Small ones fit any ring's, which the compiler can tell.
PERDIX_INLINE bool fit_a_frame(const Places& ring, u32 records, u32 record_bytes) {
  const u32 bytes = kFormattedHeader + (records * cells_of(record_bytes) * kCellBytes);
  return bytes <= kSmallestProducerRing / 8 || bytes <= ring.max_frame();
}

PERDIX_INLINE u32 lanes_in_a_frame(const Places& ring, u32 record_bytes) {
  if (fit_a_frame(ring, kWarpLanes, record_bytes)) return kWarpLanes;
  return (ring.max_frame() - kFormattedHeader) / (cells_of(record_bytes) * kCellBytes);
}

/// The plan for a record of `bytes` from each of `owners`.
PERDIX_INLINE FramePlan plan_equal(FrameTraits traits, const Format& format, u32 owners, u32 bytes) {
  return {traits, owners, ((count_bits(owners) - 1) * cells_of(bytes) * kCellBytes) + bytes, format};
}

/// Writes the same number of cells for each lane in `plan.owners`, in one frame. `Held` is like Cells.
template <Asking How, class Lanes, class Held>
PERDIX_INLINE Claim write_cells(const Lanes& group, const Route& route, const FramePlan& plan, const Held& held) {
  return write_frame<How>(group, route, plan, [&](u32 body) {
    if (!is_among(group, plan.owners)) return;
    const u32 count = cells_of(held.bytes());
    const u32 row = count_bits(plan.owners);
    const bool is_behind = count > 1 && lags(group, plan.owners, body);
    u32 place = body + rank_in(group, plan.owners) - (is_behind ? row : 0);
    PERDIX_UNROLL
    for (u32 i = 0; i != count; ++i, place += row) {
      if (i != 0 || !is_behind) store_cell(route.ring.at(place), i != 0 && is_behind ? held[i - 1] : held[i]);
    }
    if (is_behind) store_cell(route.ring.at(place), held[count - 1]);
  });
}

/// Writes a record of the route's stream for each lane of the group. If it runs out of patience, they count as dropped.
template <Asking How = Asking::patiently, class Lanes, class Held>
PERDIX_INLINE bool write_held(const Lanes& group, const Route& route, FrameTraits traits, const Format& format,
                              const Held& held) {
  const FramePlan plan = plan_equal(traits, format, group.mask(), held.bytes());
  const Claim claim = write_cells<How>(group, route, plan, held);
  if (How == Asking::patiently && claim == Claim::gave_up)
    count_drop(group, route, plan, count_bits(group.mask()) * held.bytes());
  return claim == Claim::granted;
}

}  // namespace perdix::detail
