#include "history/log.hpp"

#include <algorithm>

#include "os/bytes.hpp"
#include "streams/name.hpp"

namespace perdix::history {
namespace {

constexpr std::size_t kMostRanges = 16;

template <class Parse>
auto if_it_parses(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void apply_to_stream(streams::Key key, StreamState& stream, const ChunkHeader& header, std::string_view payload) {
  if (header.in_sequence() && header.sequence >= stream.end.chunk) {
    stream.end = header.next();
    stream.unwritten = {};
    stream.is_doubtful = false;
  }
  stream.updated = std::max(stream.updated, header.time);
  if (header.kind == ChunkKind::open) {
    stream.define(key, payload);
  } else if (header.kind == ChunkKind::gap && payload.size() == sizeof(StoredGap)) {
    const StoredGap gap = parse_gap(payload);
    Count& dropped = stream.dropped[gap.ring];
    dropped = {std::max(dropped.records, gap.running.records), std::max(dropped.bytes, gap.running.bytes)};
  } else if (header.kind == ChunkKind::end) {
    stream.end_with(payload, header.sequence);
  } else if (header.kind == ChunkKind::checkpoint && header.sequence >= stream.checkpoint_chunk) {
    stream.set_checkpoint(payload, header.sequence, header.before.bytes);
  }
}

}  // namespace

void SegmentRanges::add(Range range) {
  if (!ranges_.empty() && range.first <= u64{ranges_.back().last} + 1) {
    ranges_.back().last = std::max(ranges_.back().last, range.last);
    return;
  }
  ranges_.push_back(range);
  if (ranges_.size() <= kMostRanges) return;
  const auto space_before = [](auto each) { return each->first - (each - 1)->last; };
  auto nearest = ranges_.begin() + 1;
  for (auto each = nearest; each != ranges_.end(); ++each) {
    if (space_before(each) < space_before(nearest)) nearest = each;
  }
  (nearest - 1)->last = nearest->last;
  ranges_.erase(nearest);
}

void SegmentRanges::drop_through(u32 segment) {
  std::erase_if(ranges_, [segment](Range range) { return range.last <= segment; });
  if (!ranges_.empty()) ranges_.front().first = std::max(ranges_.front().first, segment + 1);
}

bool SegmentRanges::contains(u32 segment) const {
  return std::ranges::any_of(ranges_,
                             [segment](Range range) { return range.first <= segment && segment <= range.last; });
}

void StreamState::define(streams::Key key, std::string_view payload) {
  if (is_named || payload == definition_text) return;
  auto parsed = if_it_parses([&] { return parse_definition(payload); });
  if (!parsed) return;
  is_named = !parsed->name.starts_with("unnamed/") || parsed->name != stand_in_definition(key, 0).name;
  definition = std::move(*parsed);
  definition_text = payload;
}

void StreamState::end_with(std::string_view payload, std::optional<u64> chunk) {
  if (end_chunk) return;
  ending = if_it_parses([&] { return parse_ending(payload); }).value_or(stand_in_ending());
  ending_text = payload;
  end_chunk = chunk;
}

void StreamState::set_checkpoint(std::string_view payload, u64 chunk, u64 at) {
  auto parsed = if_it_parses([&] { return parse_checkpoint(payload, at); });
  if (!parsed) return;
  checkpoint = std::move(parsed);
  checkpoint_text = payload;
  checkpoint_chunk = chunk;
}

void StreamState::erase_texts() {
  definition_text = {};
  checkpoint_text = {};
  ending_text = encode(streams::Ending{});
}

Count StreamState::all_dropped() const {
  Count total = unwritten;
  for (const auto& [ring, count] : dropped) total = total + count;
  return total;
}

streams::Definition stand_in_definition(streams::Key key, u64 time) {
  return {.name = "unnamed/" + streams::producer_text(key.producer) + "/" + std::to_string(key.stream), .opened = time};
}

streams::Ending stand_in_ending() { return {.lost = true, .reason = "its end is damaged"}; }

u64 Log::disk_bytes() const {
  if (deleted || last_segment == 0) return 0;
  const u64 summaries = expired_through != 0 ? 2 * on_disk(std::max<u64>(1, summary_bytes)) : on_disk(summary_bytes);
  return kDiskBlockBytes + segment_bytes + summaries + on_disk(marks_bytes);
}

bool Log::has_live_stream() const {
  return std::ranges::any_of(streams.rbegin(), streams.rend(), [](const auto& each) { return !each.second.ending; });
}

bool Log::is_unwanted(const Marks& its_marks) const {
  return finished && !is_unread && std::ranges::all_of(streams, [&](const auto& each) {
           return its_marks.contains(each.first) && its_marks.at(each.first).removed;
         });
}

void Log::set_segment(u32 number, const Segment& segment) {
  const auto [found, is_new] = segments.try_emplace(number);
  segment_bytes += segment.disk_bytes() - (is_new ? 0 : found->second.disk_bytes());
  found->second = segment;
  last_segment = std::max(last_segment, number);
}

void Log::drop_segment() {
  const auto oldest = segments.extract(segments.begin());
  segment_bytes -= oldest.mapped().disk_bytes();
  expired_through = oldest.key();
  if (segments.empty()) open_index.reset();
}

StreamState& Log::stream(u32 id, u64 time) {
  const auto [found, is_new] = streams.try_emplace(id);
  if (is_new) found->second.definition = stand_in_definition({producer, id}, time);
  return found->second;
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
    if (state.segments.ranges().empty()) state.first_offset = offset;
    state.segments.add({segment, segment});
    if (segment == state.segments.ranges().front().first) state.first_offset = std::min(state.first_offset, offset);
    apply_to_stream({producer, header.stream}, state, header, payload);
  }
}

}  // namespace perdix::history
