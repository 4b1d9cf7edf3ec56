// The part of Cursor that tells a reader what no chunk can: what has expired, is damaged, or was never written.
#include <algorithm>

#include "history/cursor.hpp"
#include "history/summary.hpp"

namespace perdix::history {

using streams::Gap;
using streams::Position;

namespace {

/// Raises the drops that a reader knows of to `total`, and gives the gap that tells it so.
std::optional<Gap> catch_up(Count& known, Count total) {
  if (total.records <= known.records) return std::nullopt;
  const Count before = std::exchange(known, total);
  return Gap{"dropped", {total.records - before.records, total.bytes - std::min(total.bytes, before.bytes)}};
}

}  // namespace

const Log& Cursor::layout_of(Scan& scan) const {
  const Log& log = store_.logs().at(scan.producer);
  // A daemon elsewhere may have gone on since the snapshot.
  if (std::exchange(scan.met_missing, false) && store_.is_read_only()) {
    if (!fresh_status(SegmentName{store_.root(), scan.producer}.folder())) {
      scan.lately = std::make_unique<Log>(Log{.expired_through = ~u32{0}});
    } else if (std::optional<Summary> summary = read_summary(store_.root(), scan.producer);
               summary && summary->log.expired_through >= log.expired_through) {
      scan.lately = std::make_unique<Log>(std::move(summary->log));
      auto& segments = scan.lately->segments;
      segments.erase(segments.upper_bound(scan.lately->expired_through), segments.end());
    }
  }
  if (scan.lately) {
    // The rest is as the store has it, which may have grown.
    auto& segments = scan.lately->segments;
    const u32 last = segments.empty() ? 0 : segments.rbegin()->first;
    auto each = last > scan.lately->expired_through ? log.segments.lower_bound(last)
                                                    : log.segments.upper_bound(scan.lately->expired_through);
    for (; each != log.segments.end(); ++each) segments[each->first] = each->second;
  }
  return scan.lately ? *scan.lately : log;
}

std::pair<Position, Count> Cursor::expired_of(Scan& scan, u32 id, const StreamState& stream) const {
  const Log& layout = layout_of(scan);
  // A daemon elsewhere marks a stream before it erases its chunks.
  if (store_.is_read_only() && stream.expired.chunk < stream.end.chunk &&
      read_marks(store_.root(), scan.producer)[id].removed) {
    return {stream.end, total_of(stream.dropped())};
  }
  const auto now = layout.streams.find(id);
  const bool is_listed = now != layout.streams.end();
  if (!is_listed && !stream.segments.empty() && stream.segments.ranges().back().last <= layout.expired_through) {
    return {stream.end, total_of(stream.dropped())};
  }
  const StreamState& later = is_listed && now->second.expired.chunk > stream.expired.chunk ? now->second : stream;
  return {later.expired, total_of(later.expired_drops())};
}

/// Tells of the chunks before `to` that the reader has not had, and moves it there.
void Cursor::report_missing(Scan& scan, u32 id, Position to, u64 time, bool was_gap) {
  Want& want = scan.wants.at(id);
  if (want.next.chunk >= to.chunk) return;
  Position from = std::exchange(want.next, to);
  if (to.before.bytes < want.from_byte) return;
  // It was ahead of a mirror, and has had all of a stream that the mirror knows only to have gone.
  if (store_.is_read_only() && want.told_ending && to.before == from.before) return;

  const streams::Key key{scan.producer, id};
  const StreamState& stream = *store_.find(key);
  const auto report = [&](Position next, decltype(streams::Event::what) what) {
    reports_.push_back({{key, std::exchange(from, next), next, time, std::move(what)}, want.pin});
  };
  // A follower waits for the end, so it is given whatever became of its chunk.
  const std::optional<u64> end_chunk = stream.end_chunk();
  const bool has_end = end_chunk && from.chunk <= *end_chunk && *end_chunk < to.chunk;
  const Position last = has_end ? Position{to.chunk - 1, to.before} : to;

  const auto [expired, dropped_before] = expired_of(scan, id, stream);
  if (const Position until = expired.chunk < last.chunk ? expired : last; from.chunk < until.chunk) {
    if (until.before.bytes < want.from_byte) {
      from = until;
    } else {
      // The gaps that have expired too take the place of one chunk, which has no records.
      const bool has_place = until.chunk - from.chunk > 1 || until.before == from.before;
      if (has_place && want.all_dropped) {
        const std::optional<Gap> untold = catch_up(*want.all_dropped, dropped_before);
        if (untold) report({from.chunk + 1, from.before}, *untold);
      }
      if (from.chunk < until.chunk) report(until, Gap{"expired", until.before - from.before});
    }
  }
  if (expired.chunk < to.chunk) {
    // Chunks that hold no records may have been gaps, whose sizes went with them.
    const Count missing = last.before - from.before;
    const bool is_counted = missing != Count{} || from.chunk == last.chunk || (!was_gap && stream.dropped().empty());
    report(last, Gap{"damaged", missing, is_counted});
    store_.count_damage();
    want.has_met_damage = true;
  }
  if (has_end) report_damaged_drops(scan, id, from);
  if (has_end && !std::exchange(want.told_ending, true)) {
    time = stream.updated;
    report(to, *stream.ending());
  }
  want.from_byte = 0;
  want.told_dropped = {};
}

/// With every gap of the stream behind the reader. Its totals still have those whose chunks were damaged.
void Cursor::report_damaged_drops(Scan& scan, u32 id, Position place) {
  Want& want = scan.wants.at(id);
  if (!std::exchange(want.has_met_damage, false) || !want.all_dropped) return;
  const streams::Key key{scan.producer, id};
  const StreamState& stream = *store_.find(key);
  if (const std::optional<Gap> untold = catch_up(*want.all_dropped, total_of(stream.dropped()))) {
    reports_.push_back({{key, place, place, stream.updated, *untold}, want.pin});
  }
}

void Cursor::report_expiry(Scan& scan, const Log& log, SlicedLock& held) {
  scan.check_all = true;
  for (auto each = scan.wants.begin(); each != scan.wants.end();) {
    const u32 id = each->first;
    const StreamState& stream = log.streams.at(id);
    report_missing(scan, id, stream.expired, 0);
    // A reader that never catches up must let go of what has left history all the same.
    ++each;
    if (stream.is_gone) report_end(scan, id, stream);
    held.step();
  }
}

/// With all of the log read. That holds only until the lock is let go, so the caller has to look again after a slice.
bool Cursor::report_ends(Scan& scan, const Log& log, SlicedLock& held) {
  if (std::exchange(scan.check_all, false)) {
    held.unlock();
    scan.unchecked.clear();
    scan.checked = 0;
    for (const auto& [id, want] : scan.wants) scan.unchecked.push_back(id);
    return true;
  }
  for (u64 step = 0; scan.checked < scan.unchecked.size(); ++step) {
    if (step == SlicedLock::kStepsPerSlice) return true;
    const u32 id = scan.unchecked[scan.checked++];
    if (scan.wants.contains(id)) report_end(scan, id, log.streams.at(id));
  }
  scan.unchecked = std::vector<u32>();
  scan.checked = 0;
  return false;
}

void Cursor::report_end(Scan& scan, u32 id, const StreamState& stream) {
  report_missing(scan, id, stream.end, stream.updated);
  report_damaged_drops(scan, id, stream.end);
  Want& want = scan.wants.at(id);
  const auto report = [&](decltype(streams::Event::what) what) {
    reports_.push_back({{{scan.producer, id}, want.next, want.next, stream.updated, std::move(what)}, want.pin});
  };
  if (stream.may_lack_tail && !std::exchange(want.told_lost_tail, true)) {
    report(Gap{"damaged", {}, false});
    store_.count_damage();
  }
  // A follower of a live stream hears the rest when the disk works again, and not batch by batch.
  if ((std::exchange(want.is_new, false) || stream.ending() != nullptr) &&
      stream.unwritten().records > want.told_dropped.records) {
    const Count untold = stream.unwritten() - std::exchange(want.told_dropped, stream.unwritten());
    if (want.all_dropped) want.all_dropped = *want.all_dropped + untold;
    report(Gap{"dropped", untold});
  }
  if (stream.ending() != nullptr && !std::exchange(want.told_ending, true)) report(*stream.ending());
  if (stream.is_gone) scan.wants.erase(id);
}

}  // namespace perdix::history
