#include "history/store.hpp"

#include <algorithm>

namespace perdix::history {

Store::Store(os::Path root, const std::function<bool(u64)>& is_alive) : root_(std::move(root)) {
  for (const u64 producer : list_logs(root_)) {
    const Log& log = logs_[producer] = Log::load(root_, producer, is_alive(producer));
    for (const auto& [id, stream] : log.streams) enlist({producer, id});
  }
}

const StreamState* Store::find(streams::Key key) const {
  const auto log = logs_.find(key.producer);
  if (log == logs_.end()) return nullptr;
  const auto stream = log->second.streams.find(key.stream);
  return stream == log->second.streams.end() ? nullptr : &stream->second;
}

streams::Info Store::info(streams::Key key) const {
  const StreamState& stream = *find(key);
  return {.key = key,
          .definition = stream.definition,
          .superseded = names_.at(stream.definition.name).back() != key,
          .stored = stream.end.before,
          .dropped = stream.all_dropped(),
          .updated = stream.updated,
          .ending = stream.ending};
}

bool Store::is_live(std::string_view name) const {
  const auto runs = names_.find(name);
  return runs != names_.end() && !find(runs->second.back())->ending;
}

u32 Store::next_run(std::string_view name) const {
  const auto runs = names_.find(name);
  return runs == names_.end() ? 1 : find(runs->second.back())->definition.run + 1;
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

  log.apply(segment, offset, header, payload);
  log.open_index->add(offset, header, payload);
  log.segments[segment] = log.open_index->size();
  changes_.logs.insert(log.producer);

  if (header.kind != ChunkKind::open || find(key)->definition.name == old_name) return;
  if (const auto runs = names_.find(old_name); runs != names_.end()) {
    std::erase(runs->second, key);
    if (runs->second.empty()) names_.erase(runs);
  }
  enlist(key);
  changes_.named.push_back(key);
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
