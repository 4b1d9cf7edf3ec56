// The part of Store that keeps history to its cap.
#include <algorithm>

#include "history/sparing.hpp"
#include "history/store.hpp"

namespace perdix::history {
namespace {

/// What one stream loses with a segment.
struct Loss {
  streams::Position reached;
  Drops drops;  // So far.
};

/// What a segment's index says of the streams that give way, and of the quiet ones.
struct Contents {
  std::map<u32, Loss> losses;
  std::pair<u64, u64> quiet_stretch{kLargestSegment, 0};
};

Contents contents_of(const Log& log, const SegmentName& name, const Sparing& sparing) {
  Contents contents;
  for (const u32 id : sparing.others) contents.losses[id];
  const Index::Visit note = [&](const Index::Entry& entry, std::string_view payload) {
    if (std::ranges::binary_search(sparing.quiet, entry.header.stream)) {
      auto& [first, end] = contents.quiet_stretch;
      first = std::min(first, entry.first_offset);
      end = std::max(end, entry.offset + entry.header.stride());
    } else if (log.streams.contains(entry.header.stream)) {
      Loss& loss = contents.losses[entry.header.stream];
      if (entry.header.in_sequence() && entry.header.sequence >= loss.reached.chunk) loss.reached = entry.header.next();
      if (entry.header.kind != ChunkKind::gap || payload.size() != sizeof(StoredGap)) return;
      const StoredGap gap = parse_gap(payload);
      loss.drops[gap.ring] = gap.running;
    }
  };
  if (log.open_index && name.number == log.last_segment) {
    log.open_index->visit(note);
  } else if (!Index::visit_file(name, note)) {
    Index::scan(name).visit(note);
  }
  return contents;
}

/// The stream loses all that it has up to the end of that segment. Returns how much that is.
Count clip_stream(Log& log, u32 id, u32 segment, const Loss& loss) {
  StreamState& stream = log.streams.at(id);
  const Count before = stream.expired.before;
  log.change(id, stream, [&] {
    stream.first_offset = sizeof(SegmentHeader);
    stream.segments.remove({0, segment});
    const streams::Position& to = stream.segments.empty() ? stream.end : loss.reached;
    if (to.chunk > stream.expired.chunk && to.chunk <= stream.end.chunk) stream.expired = to;
  });
  for (const auto& [ring, running] : loss.drops) stream.set_expired_drops(ring, running);
  log.clipped.insert(id);
  return stream.expired.before - before;
}

/// A quiet stream has left segment `from`, and what could be read of it lies in segment `to`.
void move_stream(Log& log, u32 id, u32 from, u32 to, const Thinned& copy) {
  StreamState& stream = log.streams.at(id);
  if (!stream.segments.contains(from)) return;
  const u32 first = stream.segments.ranges().front().first;
  if (first == from || first > to) stream.first_offset = sizeof(SegmentHeader);
  const bool had_its_last_chunk = stream.segments.ranges().back().last == from;
  const auto copied = copy.chunks_after.find(id);
  if (had_its_last_chunk && (copied == copy.chunks_after.end() || copied->second != stream.end.chunk)) {
    log.clipped.insert(id);
  }
  log.change(id, stream, [&] {
    stream.segments.remove({from, from});
    if (copied != copy.chunks_after.end()) stream.segments.add({to, to});
  });
}

bool has_whole_index(const SegmentName& name) try {
  return Index::visit_file(name, [](const Index::Entry& /*entry*/, std::string_view /*payload*/) {}).has_value();
} catch (const Error&) {
  return false;
}

}  // namespace

void Store::keep_to_cap(u64 max_copied) {
  u64 copied = 0;
  // Summaries take room too, so writing them may call for another round.
  for (bool is_unfinished = !undeleted_.empty(); choose_to_expire() || is_unfinished; is_unfinished = false) {
    bool is_stuck = false;
    try {
      for (std::optional<Retention::Choice> choice; copied < max_copied && (choice = choose_to_expire());) {
        Log& log = logs_.at(choice->producer);
        if (choice->is_whole) {
          expire_whole(log);
        } else {
          const std::optional<u64> spared = expire_segment(log, retention_.room_for_quiet(log.producer));
          // Expiry is how a full disk gets room, so then nothing is spared.
          copied += spared ? *spared : expire_segment(log, 0).value_or(0);
        }
      }
    } catch (const Error&) {
      is_stuck = true;  // For want of a descriptor. The next batch tries again.
    }

    // Each call can take its own entry out.
    for (auto each = undeleted_.begin(); each != undeleted_.end();) finish_expiry(logs_.at((each++)->first));
    sweep();
    if (is_stuck || copied >= max_copied) return;
  }
}

std::optional<Retention::Choice> Store::choose_to_expire() {
  for (const u64 producer : std::exchange(logs_to_recheck_, {})) {
    const auto found = logs_.find(producer);
    if (found == logs_.end()) continue;
    found->second.is_needed = false;
    account(found->second);
  }
  return retention_.choose();
}

void Store::expire_whole(Log& log) {
  forget_spent_streams(log, 0);
  log.is_needed = std::ranges::any_of(
      log.streams, [&](const auto& each) { return supersedes_another({{log.producer, each.first}, &each.second}); });
  if (!log.is_needed) return delete_log(log);
  undeleted_.try_emplace(log.producer);  // So that its summary is saved.
  account(log);
}

/// It deletes no file, since the summary has to come first.
std::optional<u64> Store::expire_segment(Log& log, u64 room_for_quiet) {
  const Sparing sparing(log, room_for_quiet);
  const SegmentName name = log.name_of(root_, sparing.segment);
  const Contents contents = contents_of(log, name, sparing);
  SegmentName to = name;
  Thinned copy;
  try {
    if (contents.quiet_stretch.second != 0) {
      std::tie(to, copy) = copy_quiet(log, name, sparing.quiet, contents.quiet_stretch);
    }
  } catch (const os::SystemError& error) {
    if (error.code() == EMFILE || error.code() == ENFILE) throw;
    return std::nullopt;
  }
  const u64 copied = copy.segment.size - (to.number != name.number ? log.size_of(to.number) : 0);
  undeleted_[log.producer].push_back({name, log.segments.at(name.number).file_bytes});

  auto held = lock();
  for (const auto& [id, loss] : contents.losses)
    counters_.expired = counters_.expired + clip_stream(log, id, name.number, loss);
  for (const u32 id : sparing.quiet) move_stream(log, id, name.number, to.number, copy);
  log.drop_segment(name.number);
  if (copied != 0) log.set_segment(to.number, copy.segment);
  ++log.revision;
  changes_.logs.insert(log.producer);
  held.unlock();

  if (copied != 0) offer_to_compress(log, to.number);
  account(log);
  return copied;
}

/// They go behind those of the last thinned segment while that is small, since a file takes whole blocks.
std::pair<SegmentName, Thinned> Store::copy_quiet(Log& log, const SegmentName& from, std::span<const u32> streams,
                                                  std::pair<u64, u64> stretch) {
  if (log.open_index && from.number == log.last_segment) seal(log);
  SegmentName to{root_, log.producer, from.number, from.edition + 1};
  u64 size = 0;
  const std::unique_lock alone(compression_queue_.rewriting(), std::try_to_lock);
  if (const auto own = log.segments.find(from.number); alone && own != log.segments.begin()) {
    const auto& [number, before] = *std::prev(own);
    if (before.size < kSmallestCompressed && before.file_bytes == before.size && !before.is_compressed) {
      to = log.name_of(root_, number);
      size = before.size;
    }
  }
  Thinned copy = copy_streams(streams, from, stretch, to, size);
  syncer_.note_file(to.path());
  if (copy.segment.index_bytes != 0) syncer_.note_file(to.index_path());
  syncer_.note_folder(to.folder());
  return {std::move(to), std::move(copy)};
}

/// The summary comes first, since it is what remembers the segments' streams. A full disk may have room for it only
/// once their records have gone, and until then their indexes stand in for it.
void Store::finish_expiry(Log& log) {
  if (!log.open_index) log.open_file.reset();
  forget_spent_streams(log, retention_.max_spent_streams());
  if (!summarize(log)) {
    for (auto& [name, bytes] : undeleted_.at(log.producer)) {
      if (bytes == 0 || !has_whole_index(name)) continue;
      delete_records(name, false);
      bytes = 0;
    }
    summarize(log);
  }
  account(log);
  delete_if_unwanted(log);
}

/// Such a run is remembered for as long as an earlier one, which would otherwise pass for the name's newest.
bool Store::supersedes_another(const Names::Run& run) const {
  const Names::Runs runs = names_.runs_of(run.stream->name());
  return !runs.empty() && runs.back().key == run.key && runs.front().key != run.key;
}

void Store::forget_spent_streams(Log& log, std::size_t max_kept) {
  std::vector<std::pair<u64, u32>> spent;
  for (const u32 id : log.clipped) {
    const StreamState& stream = log.streams.at(id);
    const bool has_ended = stream.end_chunk() || log.finished;
    if (has_ended && !stream.is_gone && stream.segments.empty()) spent.emplace_back(stream.updated, id);
  }
  if (spent.size() <= max_kept) return;
  std::ranges::sort(spent);
  spent.resize(spent.size() - max_kept);
  const auto held = lock();
  for (const auto& [updated, id] : spent) {
    if (!supersedes_another({{log.producer, id}, &log.streams.at(id)})) forget(log, id);
  }
}

}  // namespace perdix::history
