#include "history/store.hpp"

#include <algorithm>

namespace perdix::history {
namespace {

bool is_unwanted(const Log& log, const Marks& marks) {
  return log.finished && std::ranges::all_of(log.streams, [&](const auto& stream) {
           return marks.contains(stream.first) && marks.at(stream.first).removed;
         });
}

}  // namespace

Store::Store(os::Path root, const std::function<bool(u64)>& is_alive) : root_(std::move(root)) {
  for (const u64 producer : list_logs(root_)) delete_if_unwanted(adopt(Log::load(root_, producer, is_alive(producer))));
}

Store::Store(os::Path root, ReadOnly /*tag*/) : root_(std::move(root)) {
  for (const u64 producer : list_logs(root_)) adopt(Log::peek(root_, producer));
}

Log& Store::adopt(Log log) {
  const u64 producer = log.producer;
  Log& kept = logs_[producer] = std::move(log);
  for (const auto& [id, stream] : kept.streams) {
    if (!kept.mark(id).removed) enlist({producer, id});
  }
  return kept;
}

const StreamState* Store::find(streams::Key key) const {
  const auto log = logs_.find(key.producer);
  if (log == logs_.end()) return nullptr;
  const auto stream = log->second.streams.find(key.stream);
  return stream == log->second.streams.end() ? nullptr : &stream->second;
}

streams::Info Store::info(streams::Key key) const {
  const StreamState& stream = *find(key);
  const bool removed = logs_.at(key.producer).mark(key.stream).removed;
  return {.key = key,
          .definition = stream.definition,
          .superseded = !removed && names_.at(stream.definition.name).back() != key,
          .stored = stream.end.before,
          .dropped = stream.all_dropped(),
          .updated = stream.updated,
          .ending = stream.ending,
          .checkpoint = stream.checkpoint,
          .attention = wants_attention(key),
          .removed = removed};
}

bool Store::wants_attention(streams::Key key) const {
  const StreamState* stream = find(key);
  return stream != nullptr && stream->checkpoint &&
         stream->checkpoint->calls > logs_.at(key.producer).mark(key.stream).seen_calls;
}

void Store::look_at(streams::Key key) {
  if (!wants_attention(key)) return;
  Log& log = logs_.at(key.producer);
  {
    const auto held = lock();
    log.marks[key.stream].seen_calls = find(key)->checkpoint->calls;
    changes_.marked.insert(key);
  }
  if (!log.deleted) write_marks(root_, key.producer, log.marks);
}

void Store::remove(const std::vector<streams::Key>& keys) {
  std::map<u64, Marks> by_log;
  for (const streams::Key key : keys) {
    by_log.try_emplace(key.producer, logs_.at(key.producer).marks).first->second[key.stream].removed = true;
  }
  for (auto& [producer, marks] : by_log) {
    Log& log = logs_.at(producer);
    try {
      write_marks(root_, producer, marks);
    } catch (const os::SystemError&) {
      // Removing is how room is made on a full disk. A log that goes altogether can do without its marks.
      if (!is_unwanted(log, marks)) throw;
    }
    {
      const auto held = lock();
      for (const auto& [id, mark] : marks) {
        if (!mark.removed || log.mark(id).removed) continue;
        strike(log.streams.at(id).definition.name, {producer, id});
        changes_.marked.insert({producer, id});
      }
      log.marks = std::move(marks);
    }
    delete_if_unwanted(log);
  }
}

void Store::delete_if_unwanted(Log& log) {
  if (log.deleted || log.marks.empty() || !is_unwanted(log, log.marks)) return;
  {
    const auto held = lock();
    log.deleted = true;
  }
  // The marks go last, so that a crash meanwhile brings nothing back.
  std::error_code ignored;
  for (const auto& [number, size] : log.segments) {
    std::filesystem::remove(SegmentName{root_, log.producer, number}.path(), ignored);
  }
  std::filesystem::remove_all(SegmentName{root_, log.producer}.folder(), ignored);
}

bool Store::is_live(std::string_view name) const {
  const auto runs = names_.find(name);
  return runs != names_.end() && !find(runs->second.back())->ending;
}

u32 Store::next_run(std::string_view name) const {
  const auto runs = names_.find(name);
  return runs == names_.end() ? 1 : find(runs->second.back())->definition.run + 1;
}

Counters Store::counters() const {
  const auto held = lock();
  Counters counters;
  for (const auto& [producer, log] : logs_) {
    for (const auto& [number, bytes] : log.segments) counters.disk_bytes += log.deleted ? 0 : bytes;
  }
  return counters;
}

Store::Changes Store::take_changes() {
  const auto held = lock();
  return std::exchange(changes_, {});
}

Log& Store::log_of(u64 producer) {
  const auto held = lock();
  return logs_.try_emplace(producer, Log{.producer = producer}).first->second;
}

void Store::apply(Log& log, u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload) {
  const streams::Key key{log.producer, header.stream};
  // A LogWriter puts an open chunk before any other of a stream, so only these bring new names.
  const StreamState* known = header.kind == ChunkKind::open ? find(key) : nullptr;
  const std::string old_name = known != nullptr ? known->definition.name : "";
  const bool was_calm = header.kind == ChunkKind::checkpoint && !wants_attention(key);

  log.apply(segment, offset, header, payload);
  if (header.kind == ChunkKind::end) changes_.ended.push_back(key);
  if (was_calm && wants_attention(key)) changes_.marked.insert(key);
  log.open_index->add(offset, header, payload);
  log.segments[segment] = log.open_index->size();
  changes_.logs.insert(log.producer);

  if (header.kind != ChunkKind::open || find(key)->definition.name == old_name) return;
  strike(old_name, key);
  enlist(key);
  changes_.named.push_back(key);
}

void Store::strike(const std::string& name, streams::Key key) {
  const auto runs = names_.find(name);
  if (runs == names_.end()) return;
  std::erase(runs->second, key);
  if (runs->second.empty()) names_.erase(runs);
}

void Store::enlist(streams::Key key) {
  const auto age = [this](streams::Key run) {
    const streams::Definition& definition = find(run)->definition;
    return std::pair(definition.run, definition.opened);
  };
  next_opening_ = std::max(next_opening_, find(key)->definition.opened + 1);
  std::vector<streams::Key>& runs = names_[find(key)->definition.name];
  runs.insert(std::ranges::upper_bound(runs, age(key), {}, age), key);
}

}  // namespace perdix::history
