#include "history/cursor.hpp"

#include <algorithm>

#include "os/bytes.hpp"

namespace perdix::history {

using streams::Event;
using streams::Position;

namespace {

// Logs that are merged take turns chunk by chunk. This many keep their small buffers meanwhile.
constexpr std::size_t kMaxBuffers = 64;
// Beyond this many logs the buffers are smaller, since each of hundreds of clients may hold them all.
constexpr std::size_t kMaxFullBuffers = 16;
// Reading on is quicker than an index's file for this many bytes, and than a look-up for this many for each stream.
constexpr u64 kShortRange = u64{32} << 10;
constexpr u64 kBytesPerLookup = 256;
// The chunks of this many streams are likely to lie close together, and more streams to be added before long.
constexpr std::size_t kManyWants = 256;

/// Nothing if the payload is not what it should be.
std::optional<decltype(Event::what)> contents_of(const ChunkHeader& header, std::string_view payload) {
  try {
    if (header.kind == ChunkKind::frames) return streams::Frames{payload};
    if (header.kind == ChunkKind::gap) return to_gap(parse_gap(payload));
    if (header.kind == ChunkKind::end) return parse_ending(payload);
    return parse_checkpoint(payload, header.before.bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Nothing if only the chunks could tell.
std::optional<Count> drops_before(const StreamState& stream, const Position& place) {
  if (place.chunk == 0) return Count{};
  if (place.chunk == stream.expired.chunk) return total_of(stream.expired_drops());
  if (place.chunk >= stream.end.chunk || stream.dropped().empty()) return total_of(stream.dropped());
  return std::nullopt;
}

}  // namespace

bool Cursor::Want::covers(const ChunkHeader& header) const {
  return header.in_sequence() && header.sequence >= next.chunk && header.next().before.bytes >= from_byte;
}

void Cursor::Scan::start_at(u64 place) {
  offset = limit = resume = place;
  later.clear();
  index_at = 0;
  use_index = true;
}

void Cursor::Scan::enter(const std::pair<const u32, Segment>& next) {
  segment = next.first;
  edition = next.second.edition;
  start_at(sizeof(SegmentHeader));
}

void Cursor::add(streams::Key key, Position from) { start(key, Want{from}); }
void Cursor::add_from_byte(streams::Key key, u64 byte) { start(key, Want{{}, byte}); }

void Cursor::skip_to_byte(streams::Key key, u64 byte) {
  const auto scan = scans_.find(key.producer);
  if (scan == scans_.end()) return;
  if (const auto want = scan->second.wants.find(key.stream); want != scan->second.wants.end()) {
    want->second.from_byte = byte;
    want->second.all_dropped.reset();
  }
}

void Cursor::start(streams::Key key, Want want) {
  const auto held = store_.lock();
  const StreamState& stream = *store_.find(key);
  const Log& log = store_.logs().at(key.producer);
  const auto [found, is_new] =
      scans_.try_emplace(key.producer, Scan{.producer = key.producer, .pin = log.pin, .revision = log.revision});
  Scan& scan = found->second;
  want.pin = stream.pin();
  if (want.from_byte == 0) want.all_dropped = drops_before(stream, want.next);
  const std::optional<u64> end_chunk = stream.end_chunk();
  want.told_ending = end_chunk && *end_chunk < want.next.chunk && want.next.chunk <= stream.end.chunk;
  const bool has_all = want.next.chunk >= stream.end.chunk || stream.segments.empty();
  scan.wants[key.stream] = std::move(want);
  scan.stream_bits |= stream_bit(key.stream);
  scan.unchecked.push_back(key.stream);
  report_missing(scan, key.stream, stream.expired, 0);

  // Go back to the stream's start if the scan is past it. What the others have had already is passed over.
  if (scan.head) heads_.erase({scan.head->header.time, key.producer});
  scan.head.reset();
  const std::pair first = has_all ? std::pair(log.last_segment, log.size_of(log.last_segment))
                                  : std::pair(stream.segments.ranges().front().first, u64{stream.first_offset});
  if (is_new || first < std::pair(scan.segment, scan.offset)) {
    scan.segment = first.first;
    scan.edition = log.edition_of(first.first);
    scan.offset = first.second;
  }
  scan.start_at(scan.offset);
  unsettled_.insert(key.producer);
}

bool Cursor::remove(streams::Key key) {
  const auto found = scans_.find(key.producer);
  if (found == scans_.end() || !found->second.wants.contains(key.stream)) return reports_.empty();
  Scan& scan = found->second;
  {
    const auto held = store_.lock();
    const StreamState& stream = *store_.find(key);
    const bool has_head = scan.head && scan.head->header.stream == key.stream;
    if (has_head || scan.wants.at(key.stream).next.chunk < stream.end.chunk) return false;
    report_end(scan, key.stream, stream);
  }
  if (!reports_.empty()) return false;
  scan.wants.erase(key.stream);
  if (scan.wants.empty()) {
    unsettled_.erase(key.producer);
    if (reading_ == key.producer) reading_.reset();
    scans_.erase(found);
  } else if (scan.unchecked.size() > 2 * scan.wants.size()) {
    // Only a scan that catches up goes through these.
    scan.unchecked.clear();
    scan.checked = 0;
    scan.check_all = true;
  }
  return true;
}

void Cursor::notice(u64 producer) {
  const auto found = scans_.find(producer);
  if (found != scans_.end() && !found->second.head) unsettled_.insert(producer);
}

SegmentReader& Cursor::reader_for(Scan& scan) {
  if (const std::optional<u64> other = std::exchange(reading_, scan.producer); other && other != reading_) {
    if (auto& reader = scans_.at(*other).reader) reader->rest(heads_.size() <= kMaxBuffers);
  }
  if (!scan.reader || scan.reader->name().number != scan.segment || scan.reader->name().edition != scan.edition) {
    const u64 read_ahead =
        SegmentReader::kReadAhead / (scans_.size() > kMaxFullBuffers ? kMaxBuffers / kMaxFullBuffers : 1);
    scan.reader.emplace(SegmentName{store_.root(), scan.producer, scan.segment, scan.edition}, read_ahead,
                        scan.open_file);
  }
  return *scan.reader;
}

bool Cursor::meets(Scan& scan, const ChunkHeader& header) {
  if ((scan.stream_bits & stream_bit(header.stream)) == 0) return false;
  const auto found = scan.wants.find(header.stream);
  if (found == scan.wants.end()) return false;
  Want& want = found->second;
  if (want.covers(header)) return true;
  if (header.in_sequence() && header.sequence >= want.next.chunk) want.next = header.next();
  if (header.kind == ChunkKind::end && !want.told_ending) scan.unchecked.push_back(header.stream);
  return false;
}

void Cursor::include(Scan& scan, const Index::Entry& entry, std::string_view payload, std::vector<Range>& ranges) {
  if (entry.offset < scan.offset || !meets(scan, entry.header)) return;
  // With the whole of the last chunk, so that one read brings it.
  const bool is_listed = entry.header.kind == ChunkKind::frames && entry.listed != 0;
  ranges.emplace_back(is_listed ? entry.offset : entry.first_offset, entry.offset + entry.header.stride());
  for (; is_listed && payload.size() >= sizeof(u32); payload.remove_suffix(sizeof(u32))) {
    const u64 offset = os::load<u32>(payload.substr(payload.size() - sizeof(u32)));
    if (offset < scan.offset) break;
    ranges.emplace_back(offset, offset + sizeof(ChunkHeader));
  }
}

/// Also for each batch that a follower hears of, or every follower of a log would read all that its streams write.
void Cursor::narrow_open(Scan& scan, const Log& log, SlicedLock& held) {
  if (scan.wants.size() == log.streams.size() && scan.limit <= scan.offset + kShortRange) return;
  if (scan.limit <= scan.offset + scan.wants.size() * kBytesPerLookup) return;
  std::vector<Range> ranges;
  const Index::Visit visit = [&](const Index::Entry& entry, auto payload) { include(scan, entry, payload, ranges); };
  for (const auto& [id, want] : scan.wants) {
    log.open_index->visit(id, visit);
    // A segment that has been closed meanwhile is simply read through.
    if (held.step() && (!log.open_index || log.last_segment != scan.segment)) return;
  }
  held.unlock();
  keep_to(scan, std::move(ranges));
}

void Cursor::narrow_closed(Scan& scan, const Log& log, SlicedLock& held) const {
  if (scan.limit <= scan.offset + kShortRange + scan.wants.size() * kBytesPerLookup) return;
  const bool has_chunks_here = scan.lately || std::ranges::any_of(scan.wants, [&](const auto& want) {
                                 held.step();
                                 return log.streams.at(want.first).segments.contains(scan.segment);
                               });
  held.unlock();
  std::vector<Range> ranges;
  if (has_chunks_here) {
    const Index::Visit visit = [&](const Index::Entry& entry, auto payload) { include(scan, entry, payload, ranges); };
    // Without its index a segment is simply read through. So is one that was damaged when the index was made.
    const std::optional<u64> size =
        Index::visit_file({store_.root(), scan.producer, scan.segment, scan.edition}, visit);
    if (!size || *size < scan.resume) return;
  }
  keep_to(scan, std::move(ranges));
}

void Cursor::keep_to(Scan& scan, std::vector<Range> ranges) {
  std::ranges::sort(ranges);
  for (auto [first, last] : ranges) {
    if (first >= scan.resume) break;  // The segment has grown since the range was found.
    last = std::min(last, scan.resume);
    if (!scan.later.empty() && first <= scan.later.back().second + kShortRange) {
      scan.later.back().second = std::max(scan.later.back().second, last);
    } else {
      scan.later.emplace_back(first, last);
    }
  }
  std::ranges::reverse(scan.later);
  scan.limit = 0;
}

bool Cursor::retreat(Scan& scan, const Log& layout) {
  if (layout.segments.contains(scan.segment) && layout.edition_of(scan.segment) == scan.edition) return false;
  const auto after = layout.segments.upper_bound(scan.segment);
  if (after != layout.segments.begin() && std::prev(after)->first <= layout.expired_through) {
    scan.enter(*std::prev(after));
  } else {
    scan.start_at(scan.offset);
  }
  return true;
}

bool Cursor::find_range(Scan& scan) {
  if (!scan.later.empty()) {
    scan.offset = std::max(scan.offset, scan.later.back().first);
    scan.limit = scan.later.back().second;
    scan.later.pop_back();
    return true;
  }
  SlicedLock held(store_);
  const Log& log = store_.logs().at(scan.producer);
  if (std::exchange(scan.revision, log.revision) != log.revision) {
    if (scan.lately && (log.deleted || scan.lately->expired_through <= log.expired_through)) scan.lately.reset();
    report_expiry(scan, log, held);
  }
  const Log& layout = layout_of(scan);
  scan.offset = scan.resume;
  retreat(scan, layout);
  if (scan.offset >= layout.size_of(scan.segment)) {
    const auto following = layout.segments.upper_bound(scan.segment);
    if (following == layout.segments.end()) return report_ends(scan, log, held);
    scan.enter(*following);
  }
  scan.limit = scan.resume = std::max(scan.offset, layout.size_of(scan.segment));
  // What has been added may have come from the compressed file, and a file that is open here may be out of date.
  if (store_.is_read_only() && scan.reader) scan.reader->rest(true);
  const bool is_open = log.open_index && scan.segment == log.last_segment;
  scan.open_file = is_open ? log.open_file : nullptr;
  if (is_open) narrow_open(scan, log, held);
  const bool has_read_on = std::exchange(scan.index_at, 0) != 0;
  if (!std::exchange(scan.use_index, false) || is_open) return true;
  if (scan.wants.size() >= kManyWants && !has_read_on) {
    // Each added stream would have the index read again. Reading as many bytes of the segment first costs no more.
    scan.index_at = scan.offset + layout.segments.at(scan.segment).index_bytes;
  } else {
    narrow_closed(scan, log, held);
  }
  return true;
}

void Cursor::find_head(Scan& scan) {
  while (scan.offset < scan.limit || find_range(scan)) {
    if (scan.offset >= scan.limit) continue;
    SegmentReader& reader = reader_for(scan);
    const auto chunk = reader.find(scan.offset, scan.limit, scan.stream_bits);
    if (!chunk || chunk->offset != scan.offset) scan.check_all = true;
    scan.met_missing = scan.met_missing || reader.has_failed();
    scan.offset = chunk ? chunk->offset : scan.limit;
    if (!chunk) continue;
    if (meets(scan, chunk->header)) {
      scan.head = chunk;
      heads_.emplace(chunk->header.time, scan.producer);
      return;
    }
    scan.offset += chunk->header.stride();
    if (scan.index_at == 0 || scan.offset < scan.index_at || scan.offset >= scan.limit) continue;
    scan.limit = scan.resume = scan.offset;
    scan.use_index = true;
  }
}

void Cursor::settle(u64 producer) {
  Scan& scan = scans_.at(producer);
  find_head(scan);
  if (scan.head) return;
  scan.reader.reset();  // An idle cursor holds no descriptor and no buffer.
  if (reading_ == producer) reading_.reset();
  if (scan.wants.empty()) scans_.erase(producer);
}

std::optional<Event> Cursor::take_leap(Scan& scan, const ChunkHeader& header, std::string_view payload) {
  if (header.kind != ChunkKind::gap || payload.size() != sizeof(StoredGap)) return std::nullopt;
  StoredGap gap = parse_gap(payload);
  if (!is_leap(gap)) return std::nullopt;
  Want& want = scan.wants.at(header.stream);
  const Position from = std::exchange(want.next, header.next());
  gap.missing = header.before - from.before;  // With whatever was lost here just before it.
  want.from_byte = 0;
  scan.offset += header.stride();
  return Event{{scan.producer, header.stream}, from, want.next, header.time, to_gap(gap)};
}

/// Nothing if it has only left reports, or if the reader knows already.
std::optional<Event> Cursor::take_head(Scan& scan) {
  const SegmentReader::Found chunk = *std::exchange(scan.head, std::nullopt);
  const ChunkHeader& header = chunk.header;
  Want& want = scan.wants.at(header.stream);
  if (!want.covers(header)) return std::nullopt;  // It has been skipped meanwhile.
  const std::optional<std::string_view> payload = reader_for(scan).payload(chunk);
  if (!payload) {
    const auto held = store_.lock();
    scan.met_missing = scan.met_missing || reader_for(scan).has_failed();
    scan.check_all = true;
    if (retreat(scan, layout_of(scan))) return std::nullopt;
  }
  if (std::optional<Event> leap = take_leap(scan, header, payload.value_or(""))) return leap;
  if (want.next.chunk < header.sequence) {
    const auto held = store_.lock();
    report_missing(scan, header.stream, header.position(), header.time);
    return std::nullopt;
  }

  if (header.kind == ChunkKind::end && want.has_met_damage) {
    const auto held = store_.lock();
    report_damaged_drops(scan, header.stream, want.next);
    return std::nullopt;
  }

  auto contents = payload ? contents_of(header, *payload) : std::nullopt;
  scan.offset += header.stride();
  if (!contents) {
    const auto held = store_.lock();
    report_missing(scan, header.stream, header.next(), header.time, header.kind == ChunkKind::gap);
    return std::nullopt;
  }
  want.next = header.next();
  want.from_byte = 0;
  if (header.kind == ChunkKind::end && std::exchange(want.told_ending, true)) return std::nullopt;
  if (auto* gap = std::get_if<streams::Gap>(&*contents); gap != nullptr && gap->missing != Count{}) {
    const Count told{std::min(gap->missing.records, want.told_dropped.records),
                     std::min(gap->missing.bytes, want.told_dropped.bytes)};
    want.told_dropped = want.told_dropped - told;
    gap->missing = gap->missing - told;
    if (gap->missing == Count{}) return std::nullopt;
    if (want.all_dropped) want.all_dropped = *want.all_dropped + gap->missing;
  }
  return Event{{scan.producer, header.stream}, header.position(), header.next(), header.time, std::move(*contents)};
}

std::optional<Event> Cursor::next() {
  for (last_pin_.reset();;) {
    while (reports_.empty() && !unsettled_.empty()) {
      settle(*unsettled_.begin());
      unsettled_.erase(unsettled_.begin());
    }
    if (!reports_.empty()) {
      Report report = std::move(reports_.front());
      reports_.pop_front();
      last_pin_ = std::move(report.pin);
      return std::move(report.event);
    }
    if (heads_.empty()) return std::nullopt;
    const u64 producer = heads_.extract(heads_.begin()).value().second;
    unsettled_.insert(producer);
    if (std::optional<Event> event = take_head(scans_.at(producer))) return event;
  }
}

}  // namespace perdix::history
