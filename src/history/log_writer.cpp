#include "history/log_writer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "history/batch.hpp"
#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// After a kill, a start scans what an open segment's partial index lacks: about this many chunks, or this many for each
// of the index's entries, so that saving it stays a small part of the work.
constexpr std::size_t kChunksPerSave = 512;
constexpr std::size_t kChunksPerEntry = 4;
// An open segment's index is in memory, and its streams leave history in one step of the drain.
constexpr std::size_t kMaxEndsInSegment = 2048;

/// The drain takes frames only while a descriptor is free, but another thread may have taken that one for a moment.
os::Fd create_segment(const os::Path& path) {
  for (int tries_left = 200;; --tries_left) {
    try {
      return os::open_file(path, O_RDWR | O_CREAT | O_TRUNC);
    } catch (const os::SystemError& error) {
      if (error.code() != EMFILE || tries_left == 0) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

}  // namespace

LogWriter::LogWriter(Store& store, u64 producer, u64 segment_bytes)
    : store_(store),
      log_(store.log_of(producer)),
      pin_(log_.pin),
      segment_bytes_(std::min(segment_bytes, os::largest_file() / 4)),  // With room for a batch, and for the index.
      segment_{store.root(), producer} {
  // Chunks that follow would hide the place, since they take the numbers of those that may be missing.
  for (const auto& [id, stream] : log_.streams) {
    if (log_.finished || log_.is_imported || !stream.may_lack_tail) continue;
    push(ChunkKind::gap, id, stream.updated, os::bytes_of(StoredGap{kDamagedUncounted}));
  }
  for (const UnwrittenChunk& chunk : std::exchange(log_.unwritten, {})) {
    push(chunk.kind, chunk.stream, chunk.time, chunk.payload);
    if (chunk.kind == ChunkKind::end) pending_liveness_[chunk.stream] = false;
    if (chunk.kind != ChunkKind::gap) continue;
    const StoredGap gap = parse_gap(chunk.payload);
    pending_drops_[{chunk.stream, gap.ring}] = gap.running;
  }
}

const StreamState* LogWriter::state_of(u32 stream) const {
  const auto found = log_.streams.find(stream);
  return found != log_.streams.end() ? &found->second : nullptr;
}

bool LogWriter::has_pending_frames() const {
  return std::ranges::any_of(pending_, [](const Pending& chunk) { return chunk.kind == ChunkKind::frames; });
}

void LogWriter::push(ChunkKind kind, u32 stream, u64 time, std::string_view payload) {
  growing_.erase(stream);
  latest_ = nullptr;
  pending_.push_back({kind, stream, time, std::string(payload)});
}

void LogWriter::open(u32 stream, const streams::Definition& definition) {
  push(ChunkKind::open, stream, definition.first_opened(), encode(definition));
  pending_liveness_.try_emplace(stream, true);
}

u64 LogWriter::records(u32 stream) const {
  const StreamState* state = state_of(stream);
  u64 count = state != nullptr ? state->end.before.records : 0;
  for (const Pending& chunk : pending_) count += chunk.stream == stream ? chunk.count.records : 0;
  return count;
}

void LogWriter::turn_to(u32 stream, u64 time) {
  const auto [found, is_new] = growing_.try_emplace(stream, pending_.size());
  if (is_new) pending_.push_back({ChunkKind::frames, stream, time});
  latest_ = &pending_[found->second];
}

void LogWriter::end_chunks() {
  growing_.clear();
  latest_ = nullptr;
}

u64 LogWriter::segment_bytes() const { return std::min(segment_bytes_, store_.retention_.segment_bytes()); }

void LogWriter::add_copy(u32 stream, std::string frame, Count count, u64 time) {
  copied_bytes_ += frame.size();
  add(stream, copies_.emplace_back(std::move(frame)), count, time);
}

void LogWriter::forget_copies() {
  copies_.clear();
  copied_bytes_ = 0;
}

void LogWriter::add(u32 stream, const streams::Checkpoint& checkpoint, u64 time) {
  push(ChunkKind::checkpoint, stream, time, encode(checkpoint));
}

Count LogWriter::dropped(u32 stream, u64 ring) const {
  if (const auto found = pending_drops_.find({stream, ring}); found != pending_drops_.end()) return found->second;
  const StreamState* state = state_of(stream);
  return state != nullptr && state->dropped().contains(ring) ? state->dropped().at(ring) : Count{};
}

void LogWriter::note_drops(u32 stream, u64 ring, Count running, u64 time) {
  const Count known = dropped(stream, ring);
  running = {std::max(running.records, known.records), std::max(running.bytes, known.bytes)};
  if (running == known) return;
  pending_drops_[{stream, ring}] = running;
  newly_dropped_ = newly_dropped_ + (running - known);
  StoredGap gap{ring, running, running - known};
  // One gap for a run of frames that cannot be stored, and not a line for each.
  if (Pending* last = pending_.empty() ? nullptr : &pending_.back(); last != nullptr && last->kind == ChunkKind::gap &&
                                                                     last->stream == stream &&
                                                                     parse_gap(last->payload).ring == ring) {
    gap.missing = gap.missing + parse_gap(last->payload).missing;
    last->payload = os::bytes_of(gap);
    return;
  }
  push(ChunkKind::gap, stream, time, os::bytes_of(gap));
}

void LogWriter::add(u32 stream, const streams::Gap& gap, streams::Position from, streams::Position to, u64 time) {
  StoredGap stored{kDamagedElsewhere, {}, to.before - from.before};
  if (gap.reason == "expired") stored.ring = gap.is_counted ? kExpiredElsewhere : kExpiredElsewhereUncounted;
  if (gap.reason == "dropped" && !gap.is_counted) stored = {kDiscardedUncounted};
  if (gap.reason == "dropped" && gap.is_counted) {
    stored = {0, dropped(stream, 0) + gap.missing, gap.missing};
    pending_drops_[{stream, 0}] = stored.running;
  }
  push(ChunkKind::gap, stream, time, os::bytes_of(stored));
  pending_.back().place = {to.chunk - 1, to.before};
}

void LogWriter::note_unknown_loss(u64 ring, u64 time) {
  for (const auto& [id, stream] : log_.streams) {
    if (stream.ending() == nullptr && !stream.may_lack_tail)
      push(ChunkKind::gap, id, time, os::bytes_of(StoredGap{ring}));
  }
}

void LogWriter::note_lost_opening(u32 stream, u64 time) {
  push(ChunkKind::gap, stream, time, os::bytes_of(StoredGap{kDiscardedUncounted}));
  pending_liveness_.try_emplace(stream, true);
}

void LogWriter::end(u32 stream, const streams::Ending& ending, u64 time) {
  const StreamState* state = state_of(stream);
  const auto pending = pending_liveness_.find(stream);
  const bool live =
      pending != pending_liveness_.end() ? pending->second : state != nullptr && state->ending() == nullptr;
  if (!live) return;
  pending_liveness_[stream] = false;
  push(ChunkKind::end, stream, time, encode(ending));
}

void LogWriter::finish(const streams::Ending& ending, u64 time) {
  for (const Pending& chunk : pending_) {
    if (!log_.streams.contains(chunk.stream)) pending_liveness_.try_emplace(chunk.stream, true);
  }
  for (const auto& [id, stream] : log_.streams) end(id, ending, time);
  for (const auto& [id, live] : pending_liveness_) end(id, ending, time);
  if (pending_.empty() && log_.last_segment == 0) {
    auto held = store_.lock();
    log_.finished = true;
    held.unlock();
    store_.delete_log(log_);  // A producer that opened no stream leaves nothing.
    return;
  }
  push(ChunkKind::finish, 0, time, {});
}

void LogWriter::start_segment() {
  segment_.number = log_.last_segment + 1;
  segment_path_ = segment_.path();
  os::make_private_directory(segment_.folder());
  if (log_.is_imported && log_.segments.empty()) create_segment(segment_.path(FileKind::imported));
  // It would belong to a segment that has since been deleted.
  unlink(segment_.path(FileKind::partial_index).c_str());
  auto file = std::make_shared<os::Fd>(create_segment(segment_path_));
  try {
    os::write_at(*file, 0, os::bytes_of(segment_.header()), segment_path_);
  } catch (const Error&) {
    unlink(segment_path_.c_str());
    throw;
  }
  log_.open_file = std::move(file);
  unindexed_chunks_ = 0;
  Syncer& syncer = store_.syncer();
  syncer.note_folder(segment_.folder());
  if (segment_.number == 1) syncer.note_folder(store_.root());
  if (store_.logs().size() == 1 && segment_.number == 1) {
    // History's own folder may be new as well.
    syncer.note_folder(store_.root().parent_path());
    syncer.note_folder(store_.root().parent_path().parent_path());
  }

  const auto held = store_.lock();
  const u64 size = log_.open_index.emplace().size();
  log_.set_segment(segment_.number, {size, size});
}

void LogWriter::seal_segment() {
  if (log_.open_index) store_.seal(log_);
}

void LogWriter::close_file() {
  const auto held = store_.lock();
  log_.open_file.reset();
}

void LogWriter::save_partial_index() {
  unindexed_chunks_ = 0;
  Segment segment = log_.segments.at(segment_.number);
  segment.index_bytes = std::max<u64>(1, log_.open_index->save(segment_, FileKind::partial_index));
  const auto held = store_.lock();
  log_.set_segment(segment_.number, segment);
}

void LogWriter::encode_pending(Batch& batch) const {
  std::unordered_map<u32, streams::Position> ends;
  for (const Pending& chunk : pending_) {
    ChunkHeader header{.kind = chunk.kind, .stream = chunk.stream, .time = chunk.time};
    if (chunk.kind != ChunkKind::finish) {
      const streams::Key key{log_.producer, chunk.stream};
      const StreamState* state = state_of(chunk.stream);
      const auto [end, is_first] = ends.try_emplace(chunk.stream, state != nullptr ? state->end : streams::Position{});
      if (is_first && chunk.kind != ChunkKind::open && !log_.open_index->defines(chunk.stream)) {
        const ChunkHeader opening{.kind = ChunkKind::open, .stream = chunk.stream, .time = chunk.time};
        const bool has_name = state != nullptr && !log_.mark(chunk.stream).removed;
        batch.add(opening, has_name ? state->definition_text() : encode(stand_in_definition(key, chunk.time)));
      }
      if (header.in_sequence()) {
        if (chunk.place) end->second = *chunk.place;
        header.sequence = end->second.chunk;
        header.before = end->second.before;
        header.records = chunk.count.records;
        header.bytes = chunk.count.bytes;
        end->second = header.next();
      }
    }
    batch.add(header, chunk.payload, chunk.frames);
  }
}

void LogWriter::write_pending(std::string_view progress) {
  if (!log_.open_index) start_segment();
  if (!log_.open_file) {
    auto file = std::make_shared<os::Fd>(os::open_file(segment_path_, O_RDWR));
    const auto held = store_.lock();
    log_.open_file = std::move(file);
  }
  const u64 offset = log_.open_index->size();
  Batch batch({log_.producer, segment_.number, offset});
  encode_pending(batch);
  batch.add({.kind = ChunkKind::progress}, progress);
  batch.write_to(*log_.open_file, segment_path_);
  store_.syncer().note_file(segment_path_, batch.size(), log_.open_file);
  unindexed_chunks_ += batch.chunks().size();

  const auto held = store_.lock();
  for (const Batch::Chunk& chunk : batch.chunks()) {
    store_.apply(log_, segment_.number, offset + chunk.start, chunk.header, batch.payload(chunk));
  }
  if (log_.is_imported && !pending_liveness_.empty()) log_.finished = !log_.has_live_stream();
  const u64 size = log_.open_index->size();
  log_.set_segment(segment_.number, {size, size, log_.segments.at(segment_.number).index_bytes});
  store_.changes_.logs.insert(log_.producer);
  store_.counters_.dropped = store_.counters_.dropped + std::exchange(newly_dropped_, {});
}

/// What part of the batch got through must not pass for history later. A segment that will not shrink is closed, and so
/// is one that may lie on a bad part of the disk, or that can grow no more.
void LogWriter::take_back_write(const Error& error) {
  if (!log_.open_index) return;
  const u64 size = log_.open_index->size();
  const auto* cause = dynamic_cast<const os::SystemError*>(&error);
  if (!log_.open_file) {
    if (cause != nullptr && cause->code() == ENOENT) seal_segment();
    return;
  }
  const bool is_bad =
      cause != nullptr && (cause->code() == EIO || cause->code() == EFBIG) && size > sizeof(SegmentHeader);
  if (ftruncate(log_.open_file->get(), static_cast<off_t>(size)) != 0 || is_bad) seal_segment();
}

void LogWriter::commit(const std::map<u32, u64>& ring_positions) {
  // A backlog can bring positions that no chunk has yet, of rings that this daemon has not been offered.
  std::map<u32, u64> positions = log_.ring_positions;
  for (const auto& [ring, position] : ring_positions) positions[ring] = position;
  std::string progress;
  for (const auto& [ring, position] : positions) progress += os::bytes_of(RingPosition{ring, position});
  try {
    write_pending(progress);
  } catch (const Error& error) {
    take_back_write(error);
    discard_frames();
    forget_copies();
    keep_backlog(positions);
    throw;
  }
  forget_pending();
  store_.reserve_.clear(log_.producer, store_.syncer());
  tidy_after_write();
}

void LogWriter::commit_or_forget() {
  try {
    write_pending({});
  } catch (const Error& error) {
    forget_pending();
    take_back_write(error);
    throw;
  }
  forget_pending();
  tidy_after_write();
}

void LogWriter::forget_pending() {
  pending_.clear();
  forget_copies();
  end_chunks();
  pending_drops_.clear();
  pending_liveness_.clear();
}

void LogWriter::tidy_after_write() {
  log_.keep_census_if_many();
  if (log_.finished || log_.open_index->size() >= segment_bytes() || log_.open_index->ends() >= kMaxEndsInSegment) {
    seal_segment();
  } else if (unindexed_chunks_ >= std::max(kChunksPerSave, kChunksPerEntry * log_.open_index->entries())) {
    save_partial_index();
  }
  store_.account(log_);
  store_.delete_if_unwanted(log_);
  store_.keep_to_cap();
}

void LogWriter::keep_backlog(const std::map<u32, u64>& ring_positions) {
  Unwritten backlog{ring_positions};
  for (const Pending& chunk : pending_) {
    if (chunk.kind == ChunkKind::finish) continue;  // The next daemon finds by itself that the producer has gone.
    const StreamState* state = state_of(chunk.stream);
    backlog.chunks.push_back(
        {chunk.kind, chunk.stream, chunk.time, state != nullptr ? state->end.chunk : 0, chunk.payload});
  }
  store_.reserve_.save(log_.producer, backlog, store_.syncer());
  const auto held = store_.lock();
  store_.show_unwritten(log_, backlog.chunks);
  store_.counters_.dropped = store_.counters_.dropped + std::exchange(newly_dropped_, {});
}

void LogWriter::discard_frames() {
  // Each stream keeps one gap for each ring and its last checkpoint, so that memory stays bounded however long the disk
  // fails.
  std::map<std::pair<u32, u64>, std::size_t> gaps;
  std::map<u32, std::size_t> checkpoints;
  end_chunks();
  for (Pending& chunk : std::exchange(pending_, {})) {
    if (chunk.kind == ChunkKind::checkpoint) {
      const auto [found, is_new] = checkpoints.try_emplace(chunk.stream, pending_.size());
      (is_new ? pending_.emplace_back() : pending_[found->second]) = std::move(chunk);
      continue;
    }
    if (chunk.kind != ChunkKind::frames && chunk.kind != ChunkKind::gap) {
      pending_.push_back(std::move(chunk));
      continue;
    }
    StoredGap gap{kDiscarded, dropped(chunk.stream, kDiscarded) + chunk.count, chunk.count};
    if (chunk.kind == ChunkKind::gap) {
      gap = parse_gap(chunk.payload);
      gap.running = dropped(chunk.stream, gap.ring);  // Frames before it may just have added to that.
    } else {
      pending_drops_[{chunk.stream, kDiscarded}] = gap.running;
      const auto held = store_.lock();
      store_.counters_.discarded = store_.counters_.discarded + chunk.count;
    }
    const auto [found, is_new] = gaps.try_emplace({chunk.stream, gap.ring}, pending_.size());
    if (is_new) push(ChunkKind::gap, chunk.stream, chunk.time, os::bytes_of(StoredGap{}));
    std::string& payload = pending_[found->second].payload;
    gap.missing = gap.missing + parse_gap(payload).missing;
    payload = os::bytes_of(gap);
  }
}

}  // namespace perdix::history
