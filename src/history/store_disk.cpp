// The part of Store that closes and deletes files.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "history/store.hpp"
#include "history/summary.hpp"

namespace perdix::history {
namespace {

// A summary of this size is written whenever a segment is closed, and a larger one when it saves a start as much.
constexpr u64 kCheapSummaryBytes = u64{64} << 10;
constexpr u64 kSlowToDeleteBytes = u64{1} << 20;

}  // namespace

void Store::account(const Log& log) {
  const bool is_giving_way = log.expired_through != 0 && log.last_segment > log.expired_through;
  retention_.update(log.producer,
                    {log.disk_bytes(), log.segment_bytes, log.finished ? std::optional(log.updated) : std::nullopt,
                     is_giving_way, log.is_needed});
  if (retention_.bytes() == counters_.disk_bytes) return;
  const auto held = lock();
  counters_.disk_bytes = retention_.bytes();
}

void Store::offer_to_compress(const Log& log, u32 number) {
  const Segment& segment = log.segments.at(number);
  if (!segment.is_compressed && segment.file_bytes >= kSmallestCompressed)
    compression_queue_.add({log.producer, number, segment.edition});
}

Log* Store::holder_of(const SegmentName& name) {
  const auto found = logs_.find(name.producer);
  Log* log = found != logs_.end() ? &found->second : nullptr;
  if (log != nullptr && log->segments.contains(name.number) && log->edition_of(name.number) == name.edition) return log;
  delete_segment(name, false);
  if (log == nullptr || log->deleted) rmdir(name.folder().c_str());
  return nullptr;
}

void Store::keep_compressed(const SegmentName& name, u64 bytes) {
  Log* holder = holder_of(name);
  if (holder == nullptr) return;
  Log& log = *holder;
  file_closer_.dispose_of(name.path());
  {
    const auto held = lock();
    Segment segment = log.segments.at(name.number);
    segment.file_bytes = bytes;
    segment.is_compressed = true;
    log.set_segment(name.number, segment);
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
  for (const auto& [name, bytes] : expired.mapped()) delete_segment(name, bytes >= kSlowToDeleteBytes);
}

void Store::delete_file(const os::Path& path, bool in_background) {
  syncer_.forget(path);
  if (in_background) {
    file_closer_.dispose_of(path);
  } else {
    unlink(path.c_str());
  }
}

void Store::delete_records(const SegmentName& name, bool in_background) {
  compression_queue_.remove({name.producer, name.number, name.edition});
  delete_file(name.path(FileKind::draft));
  for (const FileKind kind : {FileKind::plain, FileKind::compressed}) delete_file(name.path(kind), in_background);
}

void Store::delete_segment(const SegmentName& name, bool in_background) {
  delete_records(name, in_background);
  for (const FileKind kind : {FileKind::partial_index, FileKind::index}) delete_file(name.path(kind));
}

void Store::delete_if_unwanted(Log& log) {
  if (log.is_unwanted()) delete_log(log);
}

void Store::delete_log(Log& log) {
  if (log.deleted) return;
  std::vector<SegmentName> segments;
  {
    const auto held = lock();
    for (const auto& [id, stream] : log.streams) forget(log, id);
    for (const auto& [number, segment] : log.segments) segments.push_back(log.name_of(root_, number));
    for (const SegmentName& segment : segments) log.drop_segment(segment.number);
    log.deleted = true;
  }
  deleted_logs_.push_back(log.producer);
  account(log);
  delete_expired(log.producer);
  for (const SegmentName& segment : segments) delete_segment(segment, false);
  const SegmentName name{root_, log.producer};
  for (const FileKind kind :
       {FileKind::summary, FileKind::summary_copy, FileKind::marks_draft, FileKind::marks, FileKind::imported}) {
    delete_file(name.path(kind));
  }
  syncer_.forget(name.folder());
  if (rmdir(name.folder().c_str()) == 0) syncer_.note_folder(root_);
}

}  // namespace perdix::history
