#include "history/removal.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "history/departures.hpp"
#include "os/clock.hpp"

namespace perdix::history {
namespace {

using streams::Key;

constexpr std::chrono::milliseconds kLongestStep{1};
constexpr const char* kSetAside = ".removed";

}  // namespace

bool Removal::is_there(Key key) const {
  return store_.find(key) != nullptr && !store_.logs_.at(key.producer).mark(key.stream).removed;
}

void Removal::in_steps(std::size_t count, const std::function<void(std::size_t)>& visit) {
  for (std::size_t next = 0; next < count;) {
    on_writer_([&] {
      const os::Clock::time_point deadline = os::Clock::now() + kLongestStep;
      visit(next++);
      while (next < count && os::Clock::now() < deadline) visit(next++);
      store_.sweep();
    });
  }
}

/// Before they go, so that a reader finds each in one list at least.
void Removal::note_departures_of(const std::vector<Key>& keys) {
  std::vector<streams::Info> last;
  u64 forgotten = 0;
  in_steps(keys.size(), [&](std::size_t i) {
    if (!is_there(keys[i])) return;
    const StreamState& stream = *store_.find(keys[i]);
    if (i + kMostDepartures < keys.size()) {
      forgotten = std::max(forgotten, stream.definition.opened + 1);
    } else {
      last.push_back({keys[i], stream.definition, false, stream.end.before});
      last.back().definition.name.clear();
    }
    names_.insert(stream.definition.name);
  });
  on_writer_([&] { note_departures(store_.root_, last, forgotten); });
}

/// Their runs that have expired, and all of a group that has no stream left.
void Removal::erase_departed() {
  const auto has_any = [](const auto& names, std::string_view group, auto name_of) {
    const auto first = names.lower_bound(group);
    return first != names.end() && name_of(*first).starts_with(group);
  };
  const auto is_erased = [&](const std::string& name) {
    const std::string_view group = std::string_view(name).substr(0, name.rfind('/') + 1);
    const bool is_emptied =
        has_any(names_, group, std::identity()) &&
        !has_any(store_.names_, group, [](const auto& each) { return std::string_view(each.first); });
    return is_emptied || names_.contains(name);
  };
  on_writer_([&] { erase_departed_names(store_.root_, is_erased); });
}

/// One rename takes all its files out of history, whatever happens next. It needs no room either.
void Removal::set_aside(Log& log) {
  if (log.deleted || !log.is_unwanted(log.marks)) return;
  const os::Path folder = SegmentName{store_.root_, log.producer}.folder();
  if (std::rename(folder.c_str(), (folder.native() + kSetAside).c_str()) == 0) store_.syncer_.note_folder(store_.root_);
  store_.delete_log(log);
}

void Removal::delete_set_aside() {
  std::error_code error;
  std::vector<os::Path> folders;
  for (const auto& entry : std::filesystem::directory_iterator(store_.root_, error)) {
    if (entry.path().extension() == kSetAside) folders.push_back(entry.path());
  }
  if (error) throw os::SystemError("cannot read " + store_.root_.native(), error.value());
  for (const os::Path& folder : folders) {
    std::filesystem::remove_all(folder, error);
    if (error) throw os::SystemError("cannot delete " + folder.native(), error.value());
  }
}

void Removal::keep_erased(const SegmentName& name, const ErasedSegment& erased) {
  const auto found = store_.logs_.find(name.producer);
  if (found == store_.logs_.end() || !found->second.segments.contains(name.number)) {
    // It has expired meanwhile, and files of it may have been written since.
    store_.delete_segment(name, false);
    if (found == store_.logs_.end() || found->second.deleted) rmdir(name.folder().c_str());
    return;
  }
  Log& log = found->second;
  Segment segment = log.segments.at(name.number);
  segment.index_bytes = erased.index_bytes;
  if (segment.is_compressed) segment.file_bytes = erased.compressed_bytes.value_or(segment.file_bytes);
  if (erased.index_bytes != 0) store_.syncer_.note_file(name.index_path());
  store_.syncer_.note_folder(name.folder());
  auto held = store_.lock();
  log.set_segment(name.number, segment);
  held.unlock();
  store_.account(log);
}

void Removal::erase_from_log(u64 producer) {
  const auto with_log = [&](const std::function<void(Log&)>& work) {
    on_writer_([&] {
      const auto found = store_.logs_.find(producer);
      if (found != store_.logs_.end() && !found->second.deleted) work(found->second);
    });
  };
  std::set<u32> streams;
  std::set<u32> segments;
  with_log([&](Log& log) {
    for (const auto& [id, mark] : log.marks) {
      if (!mark.removed || mark.is_erased) continue;
      streams.insert(streams.end(), id);
      for (const auto [first, last] : log.streams.at(id).segments.ranges()) {
        for (auto each = log.segments.lower_bound(first); each != log.segments.upper_bound(last); ++each) {
          segments.insert(each->first);
        }
      }
    }
    if (streams.empty() || log.last_segment == 0) return;
    store_.save_marks(log, log.marks);
    if (log.open_index && segments.contains(log.last_segment)) store_.seal(log);
  });
  for (const u32 number : segments) {
    const SegmentName name{store_.root_, producer, number};
    const ErasedSegment erased = erase_from(name, streams);
    on_writer_([&] { keep_erased(name, erased); });
  }
  with_log([&](Log& log) {
    if (streams.empty() || log.last_segment == 0) return;
    auto held = store_.lock();
    for (const u32 id : streams) {
      const auto found = log.streams.find(id);
      // Chunks that the disk has yet to take are erased by the next daemon.
      if (found == log.streams.end() || (!found->second.end_chunk && !log.finished)) continue;
      found->second.erase_texts();
      log.marks[id].is_erased = true;
    }
    held.unlock();
    if (log.summary_bytes != 0 && !store_.summarize(log)) {
      throw Error("cannot write to " + SegmentName{store_.root_, producer}.path(FileKind::summary).native());
    }
    store_.save_marks(log, log.marks);
  });
}

void Removal::remove(std::vector<Key> keys, const std::function<void(Key)>& prepare) {
  std::ranges::sort(keys);
  in_steps(prepare ? keys.size() : 0, [&](std::size_t i) {
    if (is_there(keys[i])) prepare(keys[i]);
  });
  note_departures_of(keys);
  std::vector<u64> partly_removed;
  std::vector<Key> leaving;  // Those of the logs that go altogether.
  in_steps(keys.size(), [&](std::size_t i) {
    const auto found = store_.logs_.find(keys[i].producer);
    if (found == store_.logs_.end() || found->second.deleted) return;
    Log& log = found->second;
    if (is_there(keys[i])) {
      const auto held = store_.lock();
      store_.withdraw(log, keys[i].stream);
    }
    if (i + 1 < keys.size() && keys[i + 1].producer == log.producer) return;
    if (!log.is_unwanted(log.marks)) {
      partly_removed.push_back(log.producer);
      return;
    }
    for (const auto& [id, stream] : log.streams) leaving.push_back({log.producer, id});
  });
  // Removing is how room is made on a full disk, so these come first.
  in_steps(leaving.size(), [&](std::size_t i) {
    const auto found = store_.logs_.find(leaving[i].producer);
    if (found == store_.logs_.end()) return;
    Log& log = found->second;
    if (log.streams.contains(leaving[i].stream)) {
      const auto held = store_.lock();
      store_.forget(log, leaving[i].stream);
    }
    if (i + 1 == leaving.size() || leaving[i + 1].producer != log.producer) set_aside(log);
  });
  delete_set_aside();
  for (const u64 producer : partly_removed) erase_from_log(producer);
  erase_departed();
}

void Removal::resume() {
  delete_set_aside();
  std::vector<u64> unerased;
  on_writer_([&] { unerased = std::exchange(store_.unerased_logs_, {}); });
  for (const u64 producer : unerased) erase_from_log(producer);
}

}  // namespace perdix::history
