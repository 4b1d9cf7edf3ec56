// The part of Store that closes, expires and deletes files.
#include <unistd.h>

#include <algorithm>

#include "history/store.hpp"
#include "history/summary.hpp"

namespace perdix::history {
namespace {

constexpr u64 kSmallestCompressed = u64{32} << 10;
// A summary of this size is written whenever a segment is closed, and a larger one when it saves a start as much.
constexpr u64 kCheapSummaryBytes = u64{64} << 10;
constexpr u64 kSlowToDeleteBytes = u64{1} << 20;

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
  // Once it stands for expired segments it is no cache. With two copies, a kill or a bad byte leaves one whole.
  for (const FileKind kind : {FileKind::summary, FileKind::summary_copy}) {
    if (kind == FileKind::summary_copy && log.expired_through == 0) break;
    if (!overwrite(name.path(kind), contents)) {
      log.unsummarized_bytes = log.summary_bytes;
      return false;
    }
    syncer_.note_file(name.path(kind));
  }
  syncer_.note_folder(name.folder());
  log.unsummarized_bytes = 0;
  return true;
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
  while (choose_to_expire()) {
    std::map<u64, std::vector<std::pair<u32, Segment>>> expired;
    bool is_stuck = false;
    try {
      while (const std::optional<Retention::Choice> choice = choose_to_expire()) {
        Log& log = logs_.at(choice->producer);
        if (choice->is_whole) {
          forget_spent_streams(log, 0);
          const auto is_needed = [&](const auto& each) { return supersedes_another({log.producer, each.first}); };
          log.is_needed = std::ranges::any_of(log.streams, is_needed);
          if (log.is_needed) {
            expired.try_emplace(log.producer);  // So that its summary is saved.
            account(log);
            continue;
          }
          for (const auto& [number, segment] : expired[log.producer])
            delete_segment({root_, log.producer, number}, false);
          expired.erase(log.producer);
          delete_log(log);
          continue;
        }
        const std::pair<u32, Segment> oldest = *log.segments.begin();
        expire_oldest_segment(log);
        expired[log.producer].push_back(oldest);
        account(log);
      }
    } catch (const Error&) {
      is_stuck = true;  // For want of a descriptor. The next batch tries again.
    }

    for (const auto& [producer, segments] : expired) {
      Log& log = logs_.at(producer);
      if (!log.open_index) log.open_file.reset();
      forget_spent_streams(log, retention_.most_spent_streams());
      // The summary comes first, or a crash would leave a hole that looks like damage. But a full disk may have room
      // for it only afterwards.
      const bool is_saved = summarize(log);
      for (const auto& [number, segment] : segments) {
        delete_segment({root_, producer, number}, is_saved && segment.file_bytes >= kSlowToDeleteBytes);
      }
      if (!is_saved) summarize(log);
      account(log);
      delete_if_unwanted(log);
    }
    sweep();
    if (is_stuck) return;
  }
}

void Store::delete_segment(const SegmentName& name, bool in_background) {
  compression_queue_.remove({name.producer, name.number});
  for (const FileKind kind :
       {FileKind::draft, FileKind::plain, FileKind::compressed, FileKind::partial_index, FileKind::index}) {
    const os::Path path = name.path(kind);
    syncer_.forget(path);
    if (in_background && (kind == FileKind::plain || kind == FileKind::compressed)) {
      disposal_.dispose_of(path);
    } else {
      unlink(path.c_str());
    }
  }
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
  for (const u32 number : numbers) delete_segment({root_, log.producer, number}, false);
  const SegmentName name{root_, log.producer};
  for (const FileKind kind :
       {FileKind::summary, FileKind::summary_copy, FileKind::marks_draft, FileKind::marks, FileKind::imported}) {
    syncer_.forget(name.path(kind));
    unlink(name.path(kind).c_str());
  }
  syncer_.forget(name.folder());
  if (rmdir(name.folder().c_str()) == 0) syncer_.note_folder(root_);
}

}  // namespace perdix::history
