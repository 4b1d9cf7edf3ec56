// Writing a token for each of a group of lanes. Each record names its own stream, so a whole batch shares a frame.
#pragma once

#include <perdix/detail/write.hpp>

namespace perdix::detail {

/// Where a row's tokens go. A GPU's rows lie in device memory, since a graph freezes its kernels' arguments.
struct alignas(kCellBytes) TokenRow {
  StreamSlot* slot;
  u32 stream;      // 0 if the row has none.
  u32 vocabulary;  // Its place in the host ring's annex.
};

/// The one cell of each record in a FrameKind::tokens.
struct TokenRecord {
  u32 stream;
  u32 token;
  u32 vocabulary;
  u32 dropped;  // The low bits of the stream's running count in this ring.
};
static_assert(sizeof(TokenRecord) == kCellBytes);

/// In place of a token: the row has been handed on, and its stream ends here.
constexpr u32 kRowEnd = ~u32{0};

/// An id that is too large stays one that no vocabulary has.
PERDIX_INLINE constexpr u32 to_token(long long id) { return static_cast<u32>(smaller(id, kRowEnd - 1)); }

/// The frame for those of a group's lanes whose rows have a stream.
template <class Lanes>
PERDIX_INLINE FramePlan<const char*> plan_tokens(const Lanes& group, TokenRow row) {
  constexpr u8 kFlags = Lanes::kOnDevice ? kFromDevice : 0;
  const u32 owners = group.ballot(row.stream != 0);
  return {.traits = {FrameKind::tokens, Level::info, Role::assistant, kFlags},
          .owners = owners,
          .size = header_bytes(kFlags) + count_bits(owners) * kCellBytes};
}

PERDIX_INLINE Cell token_record(TokenRow row, u32 token) {
  const u64 dropped = row.stream != 0 ? load_relaxed(row.slot->dropped.records) : 0;
  return {join(row.stream, token), join(row.vocabulary, static_cast<u32>(dropped))};
}

template <class Lanes>
PERDIX_INLINE void fill_tokens(const Lanes& group, const Route& route, const FramePlan<const char*>& plan, u64 position,
                               Cell record) {
  fill_ticket(group, route, position, plan.ring_bytes(), [&] {
    store_header(group, route, plan, position);
    const u32 offset = header_bytes(plan.traits.flags) + rank_in(group, plan.owners) * kCellBytes;
    if (((plan.owners >> group.lane()) & 1) != 0) store_cell(route.ring, position + offset, record);
  });
}

/// Says whether the caller's token went in. `all` and `group` are as in write_records, and a group's lanes share
/// `route`, which names no stream.
template <class Lanes>
PERDIX_INLINE bool write_tokens(const Lanes& all, const Lanes& group, const Route& route, TokenRow row, u32 token) {
  const bool mine = row.stream != 0;
  const Cell record = token_record(row, token);
  FramePlan<const char*> plan = plan_tokens(group, row);

  u64 ticket = plan.owners != 0 ? kNoRoom : kStreamClosed;
  Wait wait{};
  do {
    if (ticket == kNoRoom) {
      if (leads(group)) ticket = next_ticket<Lanes>(route, plan.ring_bytes(), wait);
      ticket = group.broadcast(ticket, lowest_bit(group.mask()));
      if (is_position(ticket)) {
        // As in write_records.
        const bool too_late = !Lanes::kOnDevice && load_relaxed(route.slot->closed_below) != 0;
        if (too_late) plan.traits.kind = FrameKind::padding;
        fill_tokens(group, route, plan, ticket, record);
        if (too_late) ticket = kStreamClosed;
      }
    }
  } while (all.ballot(ticket == kNoRoom) != 0);

  // The producer ends the stream too, so a row's end is no loss.
  if (mine && ticket == kGaveUp && token != kRowEnd) add_drops(group, route.ring, *row.slot, {1, 0});
  return mine && is_position(ticket);
}

}  // namespace perdix::detail
