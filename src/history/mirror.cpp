#include "history/mirror.hpp"

#include <algorithm>

#include "history/loader.hpp"
#include "history/summary.hpp"

namespace perdix::history {

using namespace std::chrono_literals;

namespace {

using Pause = os::Clock::duration;

// A pause is this part of the time since the last change, within the bounds below.
constexpr int kPartsOfQuietTime = 8;
constexpr std::pair<Pause, Pause> kPausesForRead{100ms, 1s};
constexpr std::pair<Pause, Pause> kPausesForOthers{500ms, 2s};
constexpr Pause kRarePause = 10s;
// While a segment does not grow, its folder changes only with a new daemon, an expiry or a mark.
constexpr Pause kPauseForFolder = 4s;
constexpr u64 kMaxReadAtOnce = u64{4} << 20;

Pause pause_after(Pause quiet, std::pair<Pause, Pause> bounds) {
  return std::clamp(quiet / kPartsOfQuietTime, bounds.first, bounds.second);
}

bool may_grow(const Log& log) { return !log.deleted && (!log.finished || log.is_imported); }

}  // namespace

bool Mirror::Tail::lists(u32 number, u32 edition, FileKind kind) const {
  return std::ranges::any_of(files, [&](const ListedFile& file) {
    return file.number == number && file.edition == edition && file.kind == kind;
  });
}

Mirror::Mirror(os::Path root, Time now)
    : store_(std::move(root), Store::Empty{}), root_(store_.root()), root_changed_at_(now), root_due_(now), due_(now) {
  root_.may_have_changed(now);
  listed_ = list_logs(store_.root());
  for (const u64 producer : listed_) {
    auto [log, reached] = peek_at_log(store_.root(), producer, {.follows = true});
    log.census.reset();  // Only expiry needs one.
    if (may_grow(log)) watch(producer, reached, now);
    store_.adopt(std::move(log));
  }
  store_.take_over_backlogs();
  store_.changes_ = {};
  began_ = ~u64{0};
  report_departures();
  began_ = store_.next_opening();
}

Mirror::Tail& Mirror::watch(u64 producer, Spot reached, Time now) {
  const FolderWatch folder(SegmentName{store_.root(), producer}.folder());
  return tails_.insert_or_assign(producer, Tail{folder, reached, now, now, now, now}).first->second;
}

void Mirror::hurry() {
  is_hurried_ = true;
  due_ = Time::min();
}

void Mirror::set_silent(bool is_silent) {
  if (std::exchange(is_silent_, is_silent) != is_silent) hurry();
}

u64 Mirror::last_written() const {
  u64 latest = 0;
  for (const auto& [producer, tail] : tails_) latest = std::max(latest, store_.logs_.at(producer).updated);
  return latest;
}

Store::Changes Mirror::catch_up(Time now) {
  store_.sweep();
  if (is_hurried_ || now >= root_due_) look_for_logs(now);
  due_ = root_due_;
  for (auto each = tails_.begin(); each != tails_.end();) {
    Log& log = store_.logs_.at(each->first);
    Tail& tail = each->second;
    if (is_hurried_ || now >= tail.due) look_at(log, tail, now);
    due_ = std::min(due_, tail.due);
    each = may_grow(log) ? std::next(each) : tails_.erase(each);
  }
  if (std::exchange(has_lost_streams_, false)) report_departures();
  is_hurried_ = false;
  return store_.take_changes();
}

void Mirror::look_for_logs(Time now) {
  if (root_.may_have_changed(now) || is_hurried_) {
    std::vector<u64> listed = list_logs(store_.root());
    if (listed != listed_) root_changed_at_ = now;
    for (const u64 producer : listed) {
      if (std::ranges::binary_search(listed_, producer)) continue;
      Log& log = store_.logs_.try_emplace(producer, Log{.producer = producer}).first->second;
      if (std::exchange(log.deleted, false)) std::erase(store_.deleted_logs_, producer);
      log.finished = false;
      watch(producer, {}, now);
    }
    for (const u64 producer : std::exchange(listed_, listed)) {
      if (std::ranges::binary_search(listed, producer)) continue;
      // A listing can pass over a name while others come and go.
      if (fresh_status(SegmentName{store_.root(), producer}.folder())) {
        listed_.insert(std::ranges::lower_bound(listed_, producer), producer);
      } else {
        tails_.erase(producer);
        drop(store_.logs_.at(producer));
      }
    }
    has_lost_streams_ = true;
  }
  root_due_ = now + pause_after(now - root_changed_at_, kPausesForOthers);
}

void Mirror::look_at(Log& log, Tail& tail, Time now) {
  const Spot before = tail.reached;
  const bool is_active = tail.changed_at == tail.looked_at || tail.delay != Pause{};
  const bool awaits_segment = !log.segments.contains(tail.reached.segment);
  bool lists_anew = false;
  if (is_hurried_ || is_active || awaits_segment || now >= tail.folder_due) {
    tail.folder_due = now + kPauseForFolder;
    lists_anew = tail.folder.may_have_changed(now) || is_hurried_;
  }
  if (lists_anew) {
    tail.files = list_files(store_.root(), log.producer);
    log.is_imported = log.is_imported || tail.lists(0, 0, FileKind::imported);
  }
  bool is_stuck = read_on(log, tail);
  // A summary has a copy once something has expired.
  if (tail.lists(0, 0, FileKind::summary_copy) && (lists_anew || is_stuck)) {
    reload(log, tail);
    is_stuck = is_stuck && tail.reached == before;
  }
  if (lists_anew && tail.lists(0, 0, FileKind::marks)) take_marks(log, read_marks(store_.root(), log.producer));
  close(log);

  if (tail.reached != before) tail.changed_at = now;
  if (tail.reached != before || !is_stuck || is_silent_) tail.delay = {};
  // Time in which this process or the disk stood still does not count.
  if (is_stuck && !is_silent_) tail.delay += std::clamp<Pause>(now - tail.looked_at, 1ns, kPauseForFolder);
  tail.looked_at = now;
  tail.due = now + pause_for(log, tail, now);
}

Pause Mirror::pause_for(const Log& log, const Tail& tail, Time now) const {
  if (tail.is_behind) return {};
  if (is_silent_ || log.finished) return kRarePause;
  const bool is_read = log.pin.use_count() > 1 || !store_.changes_.named.empty();
  return pause_after(now - tail.changed_at, is_read ? kPausesForRead : kPausesForOthers);
}

bool Mirror::read_on(Log& log, Tail& tail) {
  for (tail.is_behind = false;; tail.delay = {}) {
    const u32 number = tail.reached.segment;
    const SegmentName name{store_.root(), log.producer, number};
    const std::optional<FileStatus> plain = fresh_status(name.path());
    // Readers take the plain file for as long as there is one.
    const bool is_compressed = !plain && tail.lists(number, 0, FileKind::compressed);
    if (is_compressed || (plain && plain->size > tail.reached.offset)) read_batches(log, tail);
    if (tail.is_behind || (log.finished && !log.is_imported)) return false;

    const bool is_overdue = tail.delay >= kLongestDelay;
    const bool has_successor = !tail.files.empty() && tail.files.back().number > number;
    const std::optional<Seal> seal = tail.lists(number, 0, FileKind::index) ? read_seal(name) : std::nullopt;
    if (!seal && !has_successor && !is_compressed) {
      const bool is_torn = plain && plain->size > tail.reached.offset;
      if (is_torn && is_overdue) pass_damage(log, tail, false);
      return is_torn || tail.lists(number, 0, FileKind::index);
    }
    if (!seal || seal->size > tail.reached.offset) {
      const bool is_final = is_compressed || (plain && seal && seal->has_damage);
      if (!is_final && !is_overdue) return true;
      pass_damage(log, tail, true);
    }
    tail.reached = {number + 1};
  }
}

void Mirror::read_batches(Log& log, Tail& tail) {
  struct Arrived {
    SegmentReader::Found chunk;
    std::string payload;
  };

  const u32 number = tail.reached.segment;
  SegmentReader reader({store_.root(), log.producer, number});
  const u64 size = reader.size();
  const u64 enough = tail.reached.offset + kMaxReadAtOnce;
  std::vector<Arrived> batch;
  for (u64 offset = tail.reached.offset; const auto chunk = reader.find(offset, size);) {
    const ChunkHeader& header = chunk->header;
    if (chunk->offset != offset || offset + header.stride() > size) return;
    offset += header.stride();
    // Frames that nobody here reads need not cross the network.
    const bool has_frames = header.kind == ChunkKind::frames;
    const StreamState* const stream = store_.find({log.producer, header.stream});
    const bool is_wanted = !has_frames || stream == nullptr || stream->is_pinned();
    const std::optional<std::string_view> payload = is_wanted ? reader.payload(*chunk) : "";
    if (!payload) return;
    batch.push_back({*chunk, std::string(has_frames ? "" : *payload)});
    if (header.kind != ChunkKind::progress) continue;
    for (const auto& [each, text] : std::exchange(batch, {})) apply(log, number, each.offset, each.header, text);
    grow(log, tail.reached = {number, offset});
    tail.is_behind = offset >= enough && offset < size;
    if (tail.is_behind) return;
  }
}

/// Readers find the gaps by themselves, from the running counts.
void Mirror::pass_damage(Log& log, Tail& tail, bool is_closed) {
  const SegmentName name{store_.root(), log.producer, tail.reached.segment};
  std::optional<Index> index = is_closed ? Index::read(name) : std::nullopt;
  if (!index) index = Index::scan(name);
  if (!is_closed) index = Index::scan(name, index->batches_end());
  tail.delay = {};
  if (index->size() <= tail.reached.offset) return;
  index->visit([&](const Index::Entry& entry, std::string_view payload) {
    apply(log, name.number, entry.first_offset, entry.header, payload);
  });
  grow(log, tail.reached = {name.number, index->size()});
}

void Mirror::reload(Log& log, Tail& tail) {
  // The summary alone costs less, and may show that nothing has expired since.
  const std::optional<Summary> summary = read_summary(store_.root(), log.producer);
  if (!summary || summary->log.expired_through < log.expired_through) return;
  const auto is_kept = [&](const auto& each) {
    return each.first > log.expired_through ||
           (summary->log.segments.contains(each.first) && summary->log.edition_of(each.first) == each.second.edition);
  };
  if (summary->log.expired_through == log.expired_through && std::ranges::all_of(log.segments, is_kept)) return;

  auto [later, reached] = peek_at_log(store_.root(), log.producer, {.follows = true, .reached = tail.reached});
  if (reached < tail.reached || later.expired_through < summary->log.expired_through) return;
  renew(log, std::move(later));
  tail.reached = reached;
}

}  // namespace perdix::history
