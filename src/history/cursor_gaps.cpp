// The part of Cursor that tells a reader what no chunk can: what has expired, is damaged, or was never written.
#include <unistd.h>

#include <algorithm>

#include "history/cursor.hpp"
#include "history/summary.hpp"

namespace perdix::history {

using streams::Gap;
using streams::Position;

Position Cursor::expired_of(Scan& scan, u32 id, const StreamState& stream) const {
  // A daemon elsewhere may have gone on since the snapshot.
  if (std::exchange(scan.met_missing, false) && store_.is_read_only()) {
    std::optional<Summary> summary = read_summary(store_.root(), scan.producer);
    const bool is_deleted = access(SegmentName{store_.root(), scan.producer}.folder().c_str(), F_OK) != 0;
    if (summary) scan.lately = std::make_unique<Log>(std::move(summary->log));
    if (is_deleted) scan.lately = std::make_unique<Log>(Log{.expired_through = ~u32{0}});
  }
  if (!scan.lately || stream.segments.ranges().empty()) return stream.expired;
  if (stream.segments.ranges().back().last <= scan.lately->expired_through) return stream.end;
  const auto now = scan.lately->streams.find(id);
  return now != scan.lately->streams.end() ? now->second.expired : stream.expired;
}

/// Tells of the chunks before `to` that the reader has not had, and moves it there.
void Cursor::report_missing(Scan& scan, u32 id, Position to, u64 time, bool was_gap) {
  Want& want = scan.wants.at(id);
  if (want.next.chunk >= to.chunk) return;
  Position from = std::exchange(want.next, to);
  if (to.before.bytes < want.from_byte) return;

  const streams::Key key{scan.producer, id};
  const StreamState& stream = *store_.find(key);
  const auto report = [&](Position next, decltype(streams::Event::what) what) {
    reports_.push_back({{key, std::exchange(from, next), next, time, std::move(what)}, want.pin});
  };
  // A follower waits for the end, so it is given whatever became of its chunk.
  const bool has_end =
      stream.ending && stream.end_chunk && from.chunk <= *stream.end_chunk && *stream.end_chunk < to.chunk;
  const Position last = has_end ? Position{to.chunk - 1, to.before} : to;

  const Position expired = expired_of(scan, id, stream);
  if (const Position until = expired.chunk < last.chunk ? expired : last; from.chunk < until.chunk) {
    if (until.before.bytes < want.from_byte) {
      from = until;
    } else {
      report(until, Gap{"expired", until.before - from.before});
    }
  }
  if (expired.chunk < to.chunk) {
    // Chunks that hold no records may have been gaps, whose sizes went with them.
    const Count missing = last.before - from.before;
    const bool is_counted = missing != Count{} || from.chunk == last.chunk || (!was_gap && stream.dropped.empty());
    report(last, Gap{"damaged", missing, is_counted});
    store_.count_damage();
  }
  if (has_end && !std::exchange(want.told_ending, true)) {
    time = stream.updated;
    report(to, *stream.ending);
  }
  want.from_byte = 0;
  want.told_dropped = {};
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
  Want& want = scan.wants.at(id);
  const auto report = [&](decltype(streams::Event::what) what) {
    reports_.push_back({{{scan.producer, id}, want.next, want.next, stream.updated, std::move(what)}, want.pin});
  };
  if (stream.is_doubtful && !std::exchange(want.told_doubt, true)) {
    report(Gap{"damaged", {}, false});
    store_.count_damage();
  }
  // A follower of a live stream hears the rest when the disk works again, and not batch by batch.
  if ((std::exchange(want.is_new, false) || stream.ending) && stream.unwritten.records > want.told_dropped.records) {
    report(Gap{"dropped", stream.unwritten - std::exchange(want.told_dropped, stream.unwritten)});
  }
  if (stream.ending && !std::exchange(want.told_ending, true)) report(*stream.ending);
  if (stream.is_gone) scan.wants.erase(id);
}

}  // namespace perdix::history
