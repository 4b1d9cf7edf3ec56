// The part of Mirror that changes its store, as the daemon's writers and its expiry change theirs.
#include <algorithm>

#include "history/mirror.hpp"

namespace perdix::history {
namespace {

// A cursor can be ahead of the store, if it has followed quiet streams to where an expiry has copied them.
constexpr u64 kPastAnyChunk = u64{1} << 62;

streams::Ending unseen_ending() { return {.lost = true, .reason = "it left history before its end was read"}; }

}  // namespace

void Mirror::apply(Log& log, u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload) {
  const bool is_new = (header.kind == ChunkKind::open || header.in_sequence()) && !log.streams.contains(header.stream);
  if (is_new) {
    store_.define(log, header.stream, header.time, header.kind == ChunkKind::open ? payload : "");
    // Its readers are yet to hear of it, and its frames must be checked for them meanwhile.
    store_.changes_.pins.push_back(log.streams.at(header.stream).pin());
  }
  store_.apply(log, segment, offset, header, payload);
}

void Mirror::grow(Log& log, Spot to) {
  log.set_segment(to.segment, {.size = to.offset});
  store_.changes_.logs.insert(log.producer);
}

void Mirror::close(Log& log) {
  if (!store_.changes_.logs.contains(log.producer)) return;
  if (log.is_imported) log.finished = !log.has_live_stream();
  if (!log.finished) return;
  // Every stream ends before its log does.
  for (auto& [id, stream] : log.streams) {
    stream.may_lack_tail = stream.may_lack_tail || stream.ending() == nullptr;
    end(log, id, stand_in_ending());
  }
}

/// Unless it has ended. No chunk will tell of this end.
void Mirror::end(Log& log, u32 id, const streams::Ending& ending) {
  StreamState& stream = log.streams.at(id);
  if (stream.ending() != nullptr) return;
  stream.end_with(encode(ending), std::nullopt);
  store_.changes_.ended.push_back({log.producer, id});
  ++log.revision;
}

void Mirror::renew(Log& log, Log later) {
  for (auto& [id, state] : later.streams) {
    const streams::Key key{log.producer, id};
    const bool is_new = !log.streams.contains(id);
    if (is_new ? later.mark(id).removed : log.mark(id).removed) continue;
    if (is_new || state.is_named()) store_.define(log, id, state.updated, state.definition_text());
    StreamState& stream = log.streams.at(id);
    if (stream.ending() == nullptr && state.ending() != nullptr) store_.changes_.ended.push_back(key);
    if (stream.calls() != state.calls() || stream.has_exited() != state.has_exited())
      store_.changes_.marked.insert(key);
    stream.catch_up_with(std::move(state));
    // A cursor that goes back to its start must also meet what has been copied there for other streams.
    if (!stream.segments.empty() && stream.segments.ranges().front().first <= later.expired_through) {
      stream.first_offset = sizeof(SegmentHeader);
    }
  }
  for (const auto& [id, stream] : log.streams) {
    if (!later.streams.contains(id)) drop(log, id);
  }
  take_marks(log, later.marks);
  log.segments = std::move(later.segments);
  log.segment_bytes = later.segment_bytes;
  log.last_segment = later.last_segment;
  log.expired_through = later.expired_through;
  log.updated = std::max(log.updated, later.updated);
  log.finished = later.finished;
  ++log.revision;
  store_.changes_.logs.insert(log.producer);
  has_lost_streams_ = true;
}

void Mirror::take_marks(Log& log, const Marks& marks) {
  for (const auto& [id, mark] : marks) {
    if (!log.streams.contains(id) || log.mark(id).removed) continue;
    if (mark.removed) store_.withdraw(log, id);
    if (mark.seen_calls <= log.mark(id).seen_calls) continue;
    log.marks[id].seen_calls = mark.seen_calls;
    store_.changes_.marked.insert({log.producer, id});
  }
}

void Mirror::drop(Log& log, u32 id) {
  StreamState& stream = log.streams.at(id);
  if (stream.is_gone) return;
  const streams::Key key{log.producer, id};
  if (stream.ending() == nullptr) {
    report_departures();
    const auto noted = departed_.find(key);
    if (noted != departed_.end() && noted->second.records > stream.end.before.records) {
      stream.end = {kPastAnyChunk, noted->second};
    }
    end(log, id, unseen_ending());
  }
  if (!departed_.contains(key)) dropped_.insert(key);
  store_.forget(log, id);
}

void Mirror::drop(Log& log) {
  for (const auto& [id, stream] : log.streams) drop(log, id);
  while (!log.segments.empty()) log.drop_segment(log.segments.begin()->first);
  log.deleted = true;
  store_.deleted_logs_.push_back(log.producer);
}

/// A stream that came and went between two looks becomes one that is all gap.
void Mirror::report_departures() {
  const std::optional<FileStatus> notes = fresh_status(departures_of(store_.root()));
  if (std::exchange(notes_, notes) == notes) return;
  const Departures departures = read_departures(store_.root());
  const std::map<streams::Key, Count> before = std::exchange(departed_, {});
  for (const streams::Info& info : departures.streams) {
    const auto [producer, id] = info.key;
    departed_[info.key] = info.stored;
    const bool was_known = dropped_.erase(info.key) != 0 || before.contains(info.key);
    if (was_known || info.definition.opened < began_ || info.definition.name.empty()) continue;
    const auto [found, is_new] = store_.logs_.try_emplace(producer, Log{.producer = producer, .deleted = true});
    if (is_new) store_.deleted_logs_.push_back(producer);
    Log& log = found->second;
    if (log.streams.contains(id)) continue;
    store_.define(log, id, info.definition.opened, encode(info.definition));
    log.streams.at(id).end = {1, info.stored};
    end(log, id, unseen_ending());
    store_.forget(log, id);
  }
  // The notes themselves are cut down, so some never appear there.
  if (dropped_.size() > 4 * kMaxDepartures) dropped_.clear();
}

}  // namespace perdix::history
