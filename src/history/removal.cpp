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

void Removal::in_steps(const std::function<bool()>& piece) {
  for (bool has_more = true; has_more;) {
    on_writer_([&] {
      const os::Clock::time_point deadline = os::Clock::now() + kLongestStep;
      has_more = piece();
      while (has_more && os::Clock::now() < deadline) has_more = piece();
      store_.sweep();
    });
  }
}

void Removal::in_steps(std::size_t count, const std::function<void(std::size_t)>& visit) {
  if (count == 0) return;
  in_steps([&, next = std::size_t{0}]() mutable {
    visit(next++);
    return next < count;
  });
}

Log* Removal::log_of(u64 producer) const {
  const auto found = store_.logs_.find(producer);
  return found != store_.logs_.end() && !found->second.deleted ? &found->second : nullptr;
}

/// Before they go, so that a reader finds each in one list at least.
void Removal::note_departures_of(const std::vector<Key>& keys) {
  std::vector<streams::Info> last;
  u64 forgotten = 0;
  in_steps(keys.size(), [&](std::size_t i) {
    if (!is_there(keys[i])) return;
    const StreamState& stream = *store_.find(keys[i]);
    if (i + kMaxDepartures < keys.size()) {
      forgotten = std::max(forgotten, stream.opened() + 1);
    } else {
      last.push_back({keys[i], stream.definition(), false, stream.end.before});
      last.back().definition.name.clear();
    }
    names_.insert(stream.name());
  });
  on_writer_([&] { store_.departures_.add(last, forgotten); });
}

/// Their runs that have expired, and all of a group that has no stream left.
void Removal::erase_departed() {
  const auto is_erased = [&](const std::string& name) {
    const std::string_view group = std::string_view(name).substr(0, name.rfind('/') + 1);
    const auto removed = names_.lower_bound(group);
    const auto left = store_.names_.from(group);
    const bool is_emptied = removed != names_.end() && removed->starts_with(group) &&
                            (left == store_.names_.end() || !left->stream->name().starts_with(group));
    return is_emptied || names_.contains(name);
  };
  on_writer_([&] { erase_departed_names(store_.root_, is_erased); });
}

/// One rename takes all its files out of history, whatever happens next. It needs no room either.
void Removal::set_aside(Log& log) {
  const os::Path folder = SegmentName{store_.root_, log.producer}.folder();
  if (std::rename(folder.c_str(), (folder.native() + kSetAside).c_str()) == 0) store_.syncer_.note_folder(store_.root_);
  store_.delete_log(log);
}

void Removal::take_out(const std::vector<u64>& producers) {
  auto each = producers.begin();
  u32 last = 0;
  in_steps([&] {
    if (each == producers.end()) return false;
    if (Log* log = log_of(*each); log != nullptr && log->is_unwanted()) {
      if (const auto next = log->streams.upper_bound(last); next != log->streams.end()) {
        const auto held = store_.lock();
        store_.forget(*log, last = next->first);
        return true;
      }
      set_aside(*log);
    }
    last = 0;
    return ++each != producers.end();
  });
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
  Log* holder = store_.holder_of(name);
  if (holder == nullptr) return;
  Log& log = *holder;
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

void Removal::visit_unerased(u64 producer, const std::function<void(Log&, u32)>& visit) {
  in_steps([&, last = u32{0}]() mutable {
    Log* log = log_of(producer);
    if (log == nullptr) return false;
    const auto next = log->marks.upper_bound(last);
    if (next == log->marks.end()) return false;
    last = next->first;
    if (next->second.removed && !next->second.is_erased) visit(*log, last);
    return true;
  });
}

void Removal::erase_from_log(u64 producer) {
  const auto with_log = [&](const std::function<void(Log&)>& work) {
    on_writer_([&] {
      if (Log* log = log_of(producer); log != nullptr && log->last_segment != 0) work(*log);
    });
  };
  std::set<u32> streams;
  std::map<u32, u32> editions;  // By segment.
  visit_unerased(producer, [&](Log& log, u32 id) {
    streams.insert(streams.end(), id);
    for (const auto [first, last] : log.streams.at(id).segments.ranges()) {
      for (auto each = log.segments.lower_bound(first); each != log.segments.upper_bound(last); ++each) {
        editions[each->first] = each->second.edition;
      }
    }
  });
  with_log([&](Log& log) {
    store_.save_marks(log);
    if (log.open_index && editions.contains(log.last_segment)) store_.seal(log);
  });
  for (const auto& [number, edition] : editions) {
    const SegmentName name{store_.root_, producer, number, edition};
    const ErasedSegment erased = erase_from(name, streams);
    on_writer_([&] { keep_erased(name, erased); });
  }
  visit_unerased(producer, [&](Log& log, u32 id) {
    const auto held = store_.lock();
    // Chunks that the disk has yet to take are erased by the next daemon.
    log.marks.at(id).is_erased = streams.contains(id) && (log.streams.at(id).end_chunk() || log.finished);
  });
  with_log([&](Log& log) {
    if (log.summary_bytes != 0 && !store_.summarize(log)) {
      throw Error("cannot write to " + SegmentName{store_.root_, producer}.path(FileKind::summary).native());
    }
    store_.save_marks(log);
  });
}

void Removal::remove(std::vector<Key> keys, const std::function<void(Key)>& prepare) {
  std::ranges::sort(keys);
  in_steps(prepare ? keys.size() : 0, [&](std::size_t i) {
    if (is_there(keys[i])) prepare(keys[i]);
  });
  note_departures_of(keys);
  std::vector<u64> partly_removed;
  std::vector<u64> leaving;
  in_steps(keys.size(), [&](std::size_t i) {
    Log* found = log_of(keys[i].producer);
    if (found == nullptr) return;
    Log& log = *found;
    if (is_there(keys[i])) {
      const auto held = store_.lock();
      store_.withdraw(log, keys[i].stream);
    }
    if (i + 1 < keys.size() && keys[i + 1].producer == log.producer) return;
    (log.is_unwanted() ? leaving : partly_removed).push_back(log.producer);
  });
  // Removing is how room is made on a full disk, so these come first.
  take_out(leaving);
  on_writer_([&] { store_.unerased_logs_.insert(partly_removed.begin(), partly_removed.end()); });
  resume();
}

void Removal::resume() {
  delete_set_aside();
  std::set<u64> unerased;
  on_writer_([&] { unerased = store_.unerased_logs_; });
  for (const u64 producer : unerased) {
    erase_from_log(producer);
    on_writer_([&] { store_.unerased_logs_.erase(producer); });
  }
  if (!names_.empty()) erase_departed();
  names_.clear();
}

}  // namespace perdix::history
