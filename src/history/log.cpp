#include "history/log.hpp"

#include <algorithm>

#include "os/bytes.hpp"

namespace perdix::history {

u64 Log::disk_bytes() const {
  if (deleted || last_segment == 0) return 0;
  const u64 summaries = expired_through != 0 ? 2 * on_disk(std::max<u64>(1, summary_bytes)) : on_disk(summary_bytes);
  return kDiskBlockBytes + segment_bytes + summaries + on_disk(marks_bytes);
}

bool Log::has_live_stream() const {
  return std::ranges::any_of(streams.rbegin(), streams.rend(), [](const auto& each) { return !each.second.ending(); });
}

Census Log::take_census() const {
  Census taken;
  for (const auto& [id, stream] : streams) taken.enter(stream, mark(id).removed);
  return taken;
}

void Log::keep_census_if_many() {
  if (!census && streams.size() > kFewStreams) census = std::make_unique<Census>(take_census());
}

void Log::set_segment(u32 number, const Segment& segment) {
  const auto [found, is_new] = segments.try_emplace(number);
  segment_bytes += segment.disk_bytes() - (is_new ? 0 : found->second.disk_bytes());
  found->second = segment;
  last_segment = std::max(last_segment, number);
}

void Log::drop_segment(u32 number) {
  segment_bytes -= segments.extract(number).mapped().disk_bytes();
  expired_through = std::max(expired_through, number);
  if (number == last_segment) open_index.reset();
}

StreamState& Log::stream(u32 id, u64 time) {
  return streams.try_emplace(id, streams::Key{producer, id}, time).first->second;
}

void Log::apply(u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload) {
  updated = std::max(updated, header.time);
  if (header.kind == ChunkKind::finish) {
    finished = true;
  } else if (header.kind == ChunkKind::progress) {
    for (; payload.size() >= sizeof(RingPosition); payload.remove_prefix(sizeof(RingPosition))) {
      const auto ring = os::load<RingPosition>(payload);
      u64& position = ring_positions[ring.ring];
      position = std::max(position, ring.position);
    }
  } else if (header.kind == ChunkKind::open || header.in_sequence()) {
    StreamState& state = stream(header.stream, header.time);
    change(header.stream, state, [&] {
      if (state.segments.empty()) state.first_offset = offset;
      state.segments.add({segment, segment});
      if (segment == state.segments.ranges().front().first)
        state.first_offset = std::min<u64>(state.first_offset, offset);
      state.apply({producer, header.stream}, header, payload);
    });
  }
}

}  // namespace perdix::history
