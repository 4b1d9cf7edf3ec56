#include "history/cursor.hpp"

#include <algorithm>

namespace perdix::history {

using streams::Event;
using streams::Position;

namespace {

Event damage(streams::Key key, Position from, Position to, u64 time) {
  return {key, from, to, time, streams::Gap{"damaged", to.before - from.before}};
}

}  // namespace

bool Cursor::Want::covers(const ChunkHeader& header) const {
  if (!header.in_sequence()) return false;
  return next ? header.sequence >= next->chunk : header.next().before.bytes >= from_byte;
}

void Cursor::add(streams::Key key, Position from) { start(key, Want{from}); }

void Cursor::add_from_byte(streams::Key key, u64 byte) {
  start(key, byte == 0 ? Want{Position{}} : Want{std::nullopt, byte});
}

void Cursor::skip_to_byte(streams::Key key, u64 byte) {
  scans_.at(key.producer).wants.at(key.stream) = {std::nullopt, byte};
}

void Cursor::start(streams::Key key, const Want& want) {
  const auto held = store_.lock();
  const StreamState& stream = *store_.find(key);
  const auto [found, is_new] = scans_.try_emplace(key.producer, Scan{key.producer});
  Scan& scan = found->second;
  scan.wants[key.stream] = want;

  // Go back to the stream's start if the scan is past it. What the others have had already is passed over.
  if (scan.head) heads_.erase({scan.head->header.time, key.producer});
  scan.head.reset();
  const std::pair first(stream.first_segment, stream.first_offset);
  if (is_new || first < std::pair(scan.segment, scan.offset)) std::tie(scan.segment, scan.offset) = first;
  scan.limit = scan.resume = scan.offset;
  scan.use_index = scan.check_ends = true;
  unsettled_.insert(key.producer);
}

void Cursor::notice(u64 producer) {
  const auto found = scans_.find(producer);
  if (found != scans_.end() && !found->second.head) unsettled_.insert(producer);
}

SegmentReader& Cursor::reader_for(const Scan& scan) {
  if (!reader_ || !reader_->is(scan.producer, scan.segment)) {
    reader_.emplace(SegmentName{store_.root(), scan.producer, scan.segment});
  }
  return *reader_;
}

void Cursor::narrow(Scan& scan, const Index& index) {
  u64 first = scan.resume;
  scan.limit = 0;
  const auto include = [&](const Want& want, const Index::Entry& entry) {
    if (!want.covers(entry.header)) return;
    first = std::min(first, entry.first_offset);
    scan.limit = std::max(scan.limit, entry.offset + entry.header.stride());
  };
  for (const auto& [key, entry] : index.entries()) {
    if (const auto want = scan.wants.find(entry.header.stream); want != scan.wants.end()) include(want->second, entry);
  }
  scan.offset = std::max(scan.offset, first);
}

bool Cursor::find_range(Scan& scan) {
  auto held = store_.lock();
  const Log& log = store_.logs().at(scan.producer);
  scan.offset = scan.resume;
  if (scan.offset >= log.segments.at(scan.segment)) {
    const auto following = log.segments.upper_bound(scan.segment);
    if (following == log.segments.end()) {
      if (std::exchange(scan.check_ends, false)) report_missing_ends(scan);
      return false;
    }
    scan.segment = following->first;
    scan.offset = sizeof(SegmentHeader);
    scan.use_index = true;
  }
  scan.limit = scan.resume = log.segments.at(scan.segment);
  if (!std::exchange(scan.use_index, false)) return true;

  const auto has_chunks_here = [&](const auto& want) {
    const StreamState& stream = log.streams.at(want.first);
    return stream.first_segment <= scan.segment && scan.segment <= stream.last_segment;
  };
  if (std::ranges::none_of(scan.wants, has_chunks_here)) {
    scan.limit = 0;
  } else if (log.open_index && scan.segment == log.segments.rbegin()->first) {
    narrow(scan, *log.open_index);
  } else {
    held.unlock();
    // Without its index a segment is simply read through.
    if (const auto index = Index::read({store_.root(), scan.producer, scan.segment})) narrow(scan, *index);
  }
  return true;
}

void Cursor::report_missing_ends(Scan& scan) {
  for (auto& [id, want] : scan.wants) {
    const streams::Key key{scan.producer, id};
    const StreamState& stream = *store_.find(key);
    const Position reached = want.next.value_or(Position{0, {0, want.from_byte}});
    if (reached.chunk >= stream.end.chunk) continue;
    reports_.push_back(damage(key, reached, stream.end, stream.updated));
    if (stream.ending) reports_.push_back({key, stream.end, stream.end, stream.updated, *stream.ending});
    want.next = stream.end;
  }
}

void Cursor::find_head(Scan& scan) {
  while (scan.offset < scan.limit || find_range(scan)) {
    if (scan.offset >= scan.limit) continue;
    const auto chunk = reader_for(scan).find(scan.offset, scan.limit);
    if (!chunk || chunk->offset != scan.offset) scan.check_ends = true;
    scan.offset = chunk ? chunk->offset : scan.limit;
    if (!chunk) continue;
    if (const auto want = scan.wants.find(chunk->header.stream);
        want != scan.wants.end() && want->second.covers(chunk->header)) {
      scan.head = chunk;
      heads_.emplace(chunk->header.time, scan.producer);
      return;
    }
    scan.offset += chunk->header.stride();
  }
}

Event Cursor::take_head(Scan& scan) {
  const SegmentReader::Found chunk = *std::exchange(scan.head, std::nullopt);
  const ChunkHeader& header = chunk.header;
  const streams::Key key{scan.producer, header.stream};
  std::optional<Position>& next = scan.wants.at(header.stream).next;
  if (next && next->chunk < header.sequence) {
    return damage(key, *std::exchange(next, header.position()), header.position(), header.time);
  }

  next = header.next();
  scan.offset += header.stride();
  Event event = damage(key, header.position(), header.next(), header.time);
  const std::optional<std::string_view> payload = reader_for(scan).payload(chunk);
  if (payload && header.kind == ChunkKind::frames) event.what = streams::Frames{*payload};
  if (payload && header.kind == ChunkKind::gap) event.what = streams::Gap{"dropped", parse_gap(*payload).missing};
  if (payload && header.kind == ChunkKind::end) event.what = parse_ending(*payload);
  if (payload && header.kind == ChunkKind::checkpoint) event.what = parse_checkpoint(*payload, header.before.bytes);
  if (!payload && header.kind == ChunkKind::end) {
    // A follower waits for this, so it is given whatever became of it.
    const auto held = store_.lock();
    const streams::Ending ending = store_.find(key)->ending.value_or(streams::Ending{true, "its end is damaged"});
    reports_.push_back({key, header.next(), header.next(), header.time, ending});
  }
  return event;
}

/// What was deleted under a reader is no damage.
Event Cursor::with_cause(Event event) const {
  if (auto* gap = std::get_if<streams::Gap>(&event.what); gap != nullptr && gap->reason == "damaged") {
    const auto held = store_.lock();
    if (store_.logs().at(event.key.producer).deleted) gap->reason = "expired";
  }
  return event;
}

std::optional<Event> Cursor::next() {
  if (reports_.empty()) {
    for (const u64 producer : std::exchange(unsettled_, {})) find_head(scans_.at(producer));
  }
  if (!reports_.empty()) {
    Event report = std::move(reports_.front());
    reports_.pop_front();
    return with_cause(std::move(report));
  }
  if (heads_.empty()) {
    reader_.reset();  // An idle cursor holds no descriptor and no buffer.
    return std::nullopt;
  }
  const u64 producer = heads_.extract(heads_.begin()).value().second;
  unsettled_.insert(producer);
  return with_cause(take_head(scans_.at(producer)));
}

}  // namespace perdix::history
