// The part of Store that closes, expires and deletes files.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "history/store.hpp"
#include "history/summary.hpp"

namespace perdix::history {
namespace {

constexpr u64 kSmallestCompressed = u64{32} << 10;
// A summary of this size is written whenever a segment is closed, and a larger one when it saves a start as much.
constexpr u64 kCheapSummaryBytes = u64{64} << 10;
constexpr u64 kSlowToDeleteBytes = u64{1} << 20;

bool has_whole_index(const SegmentName& name) try {
  return Index::visit_file(name, [](const Index::Entry& /*entry*/, std::string_view /*payload*/) {}).has_value();
} catch (const Error&) {
  return false;
}

}  // namespace

void Store::account(const Log& log) {
  retention_.update(log.producer,
                    {log.disk_bytes(), log.segment_bytes, log.finished ? std::optional(log.updated) : std::nullopt,
                     log.expired_through != 0, log.is_needed});
  if (retention_.bytes() == counters_.disk_bytes) return;
  const auto held = lock();
  counters_.disk_bytes = retention_.bytes();
}

void Store::offer_to_compress(const Log& log, u32 number) {
  const Segment& segment = log.segments.at(number);
  if (!segment.is_compressed && segment.file_bytes >= kSmallestCompressed)
    compression_queue_.add({log.producer, number});
}

void Store::keep_compressed(const SegmentName& name, u64 bytes) {
  const auto found = logs_.find(name.producer);
  if (found == logs_.end() || !found->second.segments.contains(name.number)) {
    unlink(name.path(FileKind::compressed).c_str());
    if (found == logs_.end() || found->second.deleted) rmdir(name.folder().c_str());
    return;
  }
  Log& log = found->second;
  disposal_.dispose_of(name.path());
  {
    const auto held = lock();
    Segment segment = log.segments.at(name.number);
    segment.file_bytes = bytes;
    segment.is_compressed = true;
    log.set_segment(name.number, segment);
    ++counters_.compressed_segments;
  }
  account(log);
}

void Store::seal(Log& log) {
  const SegmentName name{root_, log.producer, log.last_segment};
  Segment segment = log.segments.at(name.number);
  if (const u64 bytes = log.open_index->save(name); bytes != 0) {
    if (segment.index_bytes != 0) unlink(name.path(FileKind::partial_index).c_str());
    segment.index_bytes = bytes;
    syncer_.note_file(name.index_path());
    syncer_.note_folder(name.folder());
  }
  {
    const auto held = lock();
    log.open_index.reset();
    log.set_segment(name.number, segment);
  }
  log.open_file.reset();
  offer_to_compress(log, name.number);
  log.unsummarized_bytes += segment.index_bytes;
  const bool is_only_segment = log.finished && name.number == 1;
  if (!is_only_segment && log.unsummarized_bytes + kCheapSummaryBytes >= log.summary_bytes) summarize(log);
  account(log);
}

bool Store::summarize(Log& log) {
  const SegmentName name{root_, log.producer};
  const std::string contents = encode_summary(log);
  log.summary_bytes = contents.size();
  // Once it stands for expired segments it is no cache, and has two copies. The one that is known to be whole is
  // written last, so no run of kills and failed writes can tear both.
  std::array kinds{FileKind::summary, FileKind::summary_copy};
  if (log.is_summary_whole) std::ranges::reverse(kinds);
  for (const FileKind kind : kinds) {
    if (kind == FileKind::summary_copy && log.expired_through == 0) continue;
    const bool is_written = overwrite(name.path(kind), contents);
    if (kind == FileKind::summary) log.is_summary_whole = is_written;
    if (!is_written) {
      log.unsummarized_bytes = log.summary_bytes;
      return false;
    }
    syncer_.note_file(name.path(kind));
  }
  syncer_.note_folder(name.folder());
  log.unsummarized_bytes = 0;
  delete_expired(log.producer);
  return true;
}

void Store::delete_expired(u64 producer) {
  const auto expired = undeleted_.extract(producer);
  if (!expired) return;
  for (const auto& [number, bytes] : expired.mapped()) {
    delete_segment({root_, producer, number}, bytes >= kSlowToDeleteBytes);
  }
}

/// The summary comes first, since it is what remembers the segments' streams. A full disk may have room for it only
/// once their records have gone, and until then their indexes stand in for it.
void Store::finish_expiry(Log& log) {
  if (!log.open_index) log.open_file.reset();
  forget_spent_streams(log, retention_.most_spent_streams());
  if (!summarize(log)) {
    for (auto& [number, bytes] : undeleted_.at(log.producer)) {
      const SegmentName name{root_, log.producer, number};
      if (bytes == 0 || !has_whole_index(name)) continue;
      delete_records(name, false);
      bytes = 0;
    }
    summarize(log);
  }
  account(log);
  delete_if_unwanted(log);
}

/// Only in memory.
void Store::expire_oldest_segment(Log& log) {
  const SegmentName name{root_, log.producer, log.segments.begin()->first};
  const bool is_last = log.segments.size() == 1;
  std::vector<std::pair<u32, streams::Position>> reached;
  const Index::Visit note = [&reached](const Index::Entry& entry, std::string_view /*payload*/) {
    if (entry.header.in_sequence()) reached.emplace_back(entry.header.stream, entry.header.next());
  };
  if (!is_last && !Index::visit_file(name, note)) Index::scan(name).visit(note);

  const auto held = lock();
  const auto advance = [this](StreamState& stream, const streams::Position& to) {
    if (to.chunk <= stream.expired.chunk || to.chunk > stream.end.chunk) return;
    counters_.expired = counters_.expired + (to.before - std::exchange(stream.expired, to).before);
  };
  for (const auto& [id, position] : reached) {
    if (const auto stream = log.streams.find(id); stream != log.streams.end()) advance(stream->second, position);
  }
  for (auto& [id, stream] : log.streams) {
    if (stream.segments.contains(name.number)) stream.first_offset = sizeof(SegmentHeader);
    stream.segments.drop_through(name.number);
    if (stream.segments.ranges().empty()) advance(stream, stream.end);
  }
  log.drop_segment();
  ++log.upsets;
  changes_.logs.insert(log.producer);
}

/// Such a run is remembered for as long as an earlier one, which would otherwise pass for the name's newest.
bool Store::supersedes_another(streams::Key key) const {
  const auto runs = names_.find(logs_.at(key.producer).streams.at(key.stream).definition.name);
  return runs != names_.end() && runs->second.size() > 1 && runs->second.back() == key;
}

void Store::forget_spent_streams(Log& log, std::size_t most_kept) {
  std::vector<std::pair<u64, u32>> spent;
  for (const auto& [id, stream] : log.streams) {
    const bool has_ended = stream.end_chunk || log.finished;
    if (has_ended && !stream.is_gone && stream.segments.ranges().empty()) spent.emplace_back(stream.updated, id);
  }
  if (spent.size() <= most_kept) return;
  std::ranges::sort(spent);
  spent.resize(spent.size() - most_kept);
  const auto held = lock();
  for (const auto& [updated, id] : spent) {
    if (!supersedes_another({log.producer, id})) forget(log, id);
  }
}

std::optional<Retention::Choice> Store::choose_to_expire() {
  for (const u64 producer : std::exchange(perhaps_needless_, {})) {
    const auto found = logs_.find(producer);
    if (found == logs_.end()) continue;
    found->second.is_needed = false;
    account(found->second);
  }
  return retention_.choose();
}

void Store::keep_to_cap() {
  // Summaries take room too, so writing them may call for another round.
  for (bool is_unfinished = !undeleted_.empty(); choose_to_expire() || is_unfinished; is_unfinished = false) {
    bool is_stuck = false;
    try {
      while (const std::optional<Retention::Choice> choice = choose_to_expire()) {
        Log& log = logs_.at(choice->producer);
        if (choice->is_whole) {
          forget_spent_streams(log, 0);
          const auto is_needed = [&](const auto& each) { return supersedes_another({log.producer, each.first}); };
          log.is_needed = std::ranges::any_of(log.streams, is_needed);
          if (log.is_needed) {
            undeleted_.try_emplace(log.producer);  // So that its summary is saved.
            account(log);
            continue;
          }
          delete_log(log);
          continue;
        }
        const auto [number, segment] = *log.segments.begin();
        expire_oldest_segment(log);
        undeleted_[log.producer].emplace(number, segment.file_bytes);
        account(log);
      }
    } catch (const Error&) {
      is_stuck = true;  // For want of a descriptor. The next batch tries again.
    }

    // Each call can take its own entry out.
    for (auto each = undeleted_.begin(); each != undeleted_.end();) finish_expiry(logs_.at((each++)->first));
    sweep();
    if (is_stuck) return;
  }
}

void Store::delete_file(const os::Path& path, bool in_background) {
  syncer_.forget(path);
  if (in_background) {
    disposal_.dispose_of(path);
  } else {
    unlink(path.c_str());
  }
}

void Store::delete_records(const SegmentName& name, bool in_background) {
  compression_queue_.remove({name.producer, name.number});
  delete_file(name.path(FileKind::draft));
  for (const FileKind kind : {FileKind::plain, FileKind::compressed}) delete_file(name.path(kind), in_background);
}

void Store::delete_segment(const SegmentName& name, bool in_background) {
  delete_records(name, in_background);
  for (const FileKind kind : {FileKind::partial_index, FileKind::index}) delete_file(name.path(kind));
}

void Store::delete_if_unwanted(Log& log) {
  if (log.is_unwanted(log.marks)) delete_log(log);
}

void Store::delete_log(Log& log) {
  if (log.deleted) return;
  std::vector<u32> numbers;
  {
    const auto held = lock();
    for (const auto& [id, stream] : log.streams) forget(log, id);
    for (; !log.segments.empty(); log.drop_segment()) numbers.push_back(log.segments.begin()->first);
    log.deleted = true;
  }
  deleted_logs_.push_back(log.producer);
  account(log);
  delete_expired(log.producer);
  for (const u32 number : numbers) delete_segment({root_, log.producer, number}, false);
  const SegmentName name{root_, log.producer};
  for (const FileKind kind :
       {FileKind::summary, FileKind::summary_copy, FileKind::marks_draft, FileKind::marks, FileKind::imported}) {
    delete_file(name.path(kind));
  }
  syncer_.forget(name.folder());
  if (rmdir(name.folder().c_str()) == 0) syncer_.note_folder(root_);
}

}  // namespace perdix::history
