#include "history/store.hpp"

#include <algorithm>

#include "history/loader.hpp"

namespace perdix::history {

Store::Store(os::Path root, const std::function<bool(u64)>& is_alive, u64 cap)
    : root_(std::move(root)), retention_(cap) {
  counters_.cap = cap;
  for (const u64 producer : list_logs(root_)) adopt(load_log(root_, producer, is_alive, syncer_));
  take_over_backlogs();
  for (auto& [producer, log] : logs_) {
    account(log);
    for (const auto& [number, segment] : log.segments) offer_to_compress(log, number);
    const auto is_unerased = [](const auto& each) { return each.second.removed && !each.second.is_erased; };
    if (std::ranges::any_of(log.marks, is_unerased)) unerased_logs_.insert(producer);
    delete_if_unwanted(log);
  }
  keep_to_cap(kNoCap);
  changes_ = {};
  sweep();
}

Store::Store(os::Path root, ReadOnly /*tag*/) : Store(std::move(root), Empty{}) {
  for (const u64 producer : list_logs(root_)) adopt(peek_at_log(root_, producer, {}).log);
  take_over_backlogs();
}

void Store::adopt(Log loaded) {
  const u64 producer = loaded.producer;
  const Log& log = logs_.emplace_hint(logs_.end(), producer, std::move(loaded))->second;
  const auto may_lack_tail = [](const auto& each) { return each.second.may_lack_tail; };
  if (log.is_unread || std::ranges::any_of(log.streams, may_lack_tail)) count_damage();
  for (const auto& [id, stream] : log.streams) {
    if (!log.mark(id).removed) add_name({{producer, id}, &stream});
  }
}

void Store::take_over_backlogs() {
  for (auto& [producer, backlog] : reserve_.backlogs()) {
    Log& log = logs_.try_emplace(producer, Log{.producer = producer}).first->second;
    std::erase_if(backlog.chunks, [&log](const UnwrittenChunk& chunk) {
      const auto found = log.streams.find(chunk.stream);
      if (found == log.streams.end()) return log.finished;
      StreamState& stream = found->second;
      if (!stream.is_named() && stream.end.chunk == 0) stream.may_lack_tail = false;  // Its segment was begun in vain.
      // What is torn after its last chunk can only be an attempt to write these.
      if (chunk.kind == ChunkKind::end && stream.end.chunk == chunk.sequence) stream.may_lack_tail = false;
      return log.finished || (chunk.kind == ChunkKind::open ? stream.is_named() : stream.end.chunk > chunk.sequence);
    });
    bool is_needed = !backlog.chunks.empty();
    for (const auto& [ring, position] : backlog.ring_positions) {
      if (position <= log.ring_positions[ring]) continue;
      log.ring_positions[ring] = position;
      is_needed = is_needed || (!log.finished && log.last_segment != 0);
    }
    if (!is_needed && !is_read_only_) reserve_.clear(producer, syncer_);
    log.unwritten = std::move(backlog.chunks);
    show_unwritten(log, log.unwritten);
  }
}

/// With the lock held.
void Store::show_unwritten(Log& log, const std::vector<UnwrittenChunk>& chunks) {
  std::map<u32, Count> unwritten;
  for (const UnwrittenChunk& chunk : chunks) {
    define(log, chunk.stream, chunk.time, chunk.kind == ChunkKind::open ? std::string_view(chunk.payload) : "");
    StreamState& stream = log.streams.at(chunk.stream);
    stream.updated = std::max(stream.updated, chunk.time);
    if (chunk.kind == ChunkKind::gap) {
      stream.set_unwritten(unwritten[chunk.stream] = unwritten[chunk.stream] + parse_gap(chunk.payload).missing);
    } else if (chunk.kind == ChunkKind::end && stream.ending() == nullptr) {
      stream.end_with(chunk.payload, std::nullopt);
      changes_.ended.push_back({log.producer, chunk.stream});
      note_outcome({log.producer, chunk.stream}, stream);
    } else if (chunk.kind == ChunkKind::checkpoint && stream.job() != streams::Job::none && !stream.has_exited()) {
      const streams::Checkpoint checkpoint = parse_checkpoint(chunk.payload, 0);
      if (!checkpoint.exit) continue;
      stream.set_exit(*checkpoint.exit, checkpoint.killed);
      changes_.marked.insert({log.producer, chunk.stream});
      note_outcome({log.producer, chunk.stream}, stream);
    }
  }
  ++log.revision;
  changes_.logs.insert(log.producer);
}

const StreamState* Store::find(streams::Key key) const {
  const auto log = logs_.find(key.producer);
  if (log == logs_.end()) return nullptr;
  const auto found = log->second.streams.find(key.stream);
  if (found == log->second.streams.end()) return nullptr;
  const StreamState& stream = found->second;
  return stream.is_gone && !stream.is_pinned() ? nullptr : &stream;
}

streams::Info Store::info(streams::Key key) const {
  const StreamState& stream = *find(key);
  const bool removed = logs_.at(key.producer).mark(key.stream).removed;
  return {.key = key,
          .definition = stream.definition(),
          .superseded = !removed && (is_superseded({key, &stream}) || names_.is_replaced(stream)),
          .stored = stream.end.before,
          .dropped = stream.all_dropped(),
          .updated = stream.updated,
          .ending = stream.ending() != nullptr ? std::optional(*stream.ending()) : std::nullopt,
          .checkpoint = stream.checkpoint(),
          .attention = wants_attention(key),
          .removed = removed};
}

bool Store::wants_attention(streams::Key key) const {
  const StreamState* stream = find(key);
  return stream != nullptr && stream->calls() > logs_.at(key.producer).mark(key.stream).seen_calls;
}

void Store::save_marks(Log& log) {
  const SegmentName name{root_, log.producer};
  log.marks_bytes = write_marks(root_, log.producer, log.marks);
  syncer_.note_file(name.path(FileKind::marks));
  syncer_.note_folder(name.folder());
  account(log);
}

void Store::look_at(streams::Key key) {
  auto held = lock();
  if (!wants_attention(key) || logs_.at(key.producer).mark(key.stream).removed) return;
  Log& log = logs_.at(key.producer);
  log.marks[key.stream].seen_calls = log.streams.at(key.stream).calls();
  changes_.marked.insert(key);
  held.unlock();
  save_marks(log);
}

/// With the lock held. Readers are told that what they have not had has expired.
void Store::withdraw(Log& log, u32 id) {
  StreamState& stream = log.streams.at(id);
  log.change(id, stream, [&] {
    stream.expired = stream.end;
    if (std::exchange(log.marks[id].removed, true)) return;
    ++log.removed_streams;
    remove_name({{log.producer, id}, &stream});
    changes_.marked.insert({log.producer, id});
  });
  changes_.logs.insert(log.producer);
  ++log.revision;
}

/// With the lock held. Every stream that leaves history comes through here.
void Store::forget(Log& log, u32 id) {
  StreamState& stream = log.streams.at(id);
  if (stream.is_gone) return;
  if (!log.mark(id).removed && !is_read_only_) {
    const streams::Key key{log.producer, id};
    expired_streams_.push_back({key, stream.definition(), is_superseded({key, &stream}), stream.end.before});
  }
  withdraw(log, id);
  stream.is_gone = true;
  gone_streams_.push_back({log.producer, id});
  changes_.gone.push_back({log.producer, id});
  changes_.pins.push_back(stream.pin());
}

void Store::sweep() {
  if (!is_read_only_) departures_.add(std::exchange(expired_streams_, {}));
  const auto held = lock();
  std::erase_if(gone_streams_, [this](streams::Key key) {
    if (find(key) != nullptr) return false;
    Log& log = logs_.at(key.producer);
    if (log.census) log.census->leave(log.streams.at(key.stream), true);
    log.streams.erase(key.stream);
    --log.removed_streams;
    log.marks.erase(key.stream);
    log.clipped.erase(key.stream);
    return true;
  });
  std::erase_if(deleted_logs_, [this](u64 producer) {
    const Log& log = logs_.at(producer);
    return log.streams.empty() && log.pin.use_count() == 1 && logs_.erase(producer) != 0;
  });
}

bool Store::is_live(std::string_view name) const {
  const Names::Run* newest = names_.newest(name);
  return newest != nullptr && newest->stream->ending() == nullptr && !newest->stream->has_exited();
}

u32 Store::next_run(std::string_view name) const {
  const Names::Run* newest = names_.newest(name);
  return newest != nullptr ? newest->stream->run() + 1 : 1;
}

Counters Store::counters() const {
  auto held = lock();
  Counters counters = counters_;
  held.unlock();
  syncer_.count(counters);
  return counters;
}

Store::Changes Store::take_changes() {
  const auto held = lock();
  return std::exchange(changes_, {});
}

Log& Store::log_of(u64 producer) {
  sweep();
  const auto held = lock();
  return logs_.try_emplace(producer, Log{.producer = producer}).first->second;
}

bool Store::prepare_import(u64 producer) {
  sweep();
  const auto held = lock();
  Log& log = logs_.try_emplace(producer, Log{.producer = producer, .is_imported = true}).first->second;
  log.is_needed = false;
  if (log.is_imported && std::exchange(log.deleted, false)) std::erase(deleted_logs_, producer);
  return log.is_imported;
}

void Store::define(Log& log, u32 id, u64 time, std::string_view payload) {
  const streams::Key key{log.producer, id};
  const bool is_known = log.streams.contains(id);
  StreamState& stream = log.stream(id, time);
  if (stream.is_named() || log.mark(id).removed) return;
  const std::string old_name = stream.name();
  if (is_known) remove_name({key, &stream});
  stream.define(key, payload);
  add_name({key, &stream});
  if (!is_known || stream.name() != old_name) changes_.named.push_back(key);
}

void Store::apply(Log& log, u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload) {
  const streams::Key key{log.producer, header.stream};
  // A LogWriter puts an open chunk before any other of a stream, so only these bring new names.
  if (header.kind == ChunkKind::open) define(log, header.stream, header.time, payload);
  const StreamState* checked = header.kind == ChunkKind::checkpoint ? find(key) : nullptr;
  const bool had_no_call = checked != nullptr && !wants_attention(key);
  const bool was_running = checked != nullptr && !checked->has_exited();

  // An end that the disk refused at first has been told of already.
  const StreamState* ended = header.kind == ChunkKind::end ? find(key) : nullptr;
  const bool was_live = ended == nullptr || ended->ending() == nullptr;

  log.apply(segment, offset, header, payload);
  if (!is_read_only_) log.open_index->add(offset, header, payload);
  counters_.stored = counters_.stored + Count{header.records, header.bytes};
  const bool has_called = had_no_call && wants_attention(key);
  const bool has_exited = was_running && checked->has_exited();
  if (has_called) changes_.called.push_back(key);
  if (has_exited) note_outcome(key, *checked);
  if (has_called || has_exited) changes_.marked.insert(key);
  if (header.kind != ChunkKind::end) return;
  const StreamState& stream = log.streams.at(header.stream);
  if (stream.ending()->lost) ++counters_.lost_streams;
  if (stream.is_gone) return;
  changes_.ended.push_back(key);
  if (was_live) note_outcome(key, stream);
}

/// A job that leaves processes behind is judged at its exit, and not again when they have gone.
void Store::note_outcome(streams::Key key, const StreamState& stream) {
  const streams::Ending* const ending = stream.ending();
  if (ending != nullptr ? !stream.has_exited() && is_failure(*ending) : is_failure(*stream.checkpoint()->outcome()))
    changes_.failed.push_back(key);
}

void Store::note_change_of(std::string_view name) {
  const Names::Run* newest = names_.newest(name);
  if (newest != nullptr && logs_.at(newest->key.producer).is_needed) logs_to_recheck_.insert(newest->key.producer);
}

void Store::remove_name(const Names::Run& run) {
  note_change_of(run.stream->name());
  names_.remove(run);
}

void Store::add_name(const Names::Run& run) {
  next_opening_ = std::max(next_opening_, run.stream->opened() + 1);
  note_change_of(run.stream->name());
  names_.add(run);
}

bool Store::is_superseded(const Names::Run& run) const { return names_.newest(run.stream->name())->key != run.key; }

}  // namespace perdix::history
