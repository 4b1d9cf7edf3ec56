#include "history/loader.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "history/summary.hpp"
#include "os/clock.hpp"

namespace perdix::history {
namespace {

constexpr int kMaxPeeks = 4;

class Loader {
 public:
  /// Without a syncer it only reads.
  Loader(const os::Path& root, u64 producer, const std::function<bool(u64)>& is_alive, Syncer* syncer,
         Outlook outlook = {})
      : root_(root), is_alive_(is_alive), syncer_(syncer), outlook_(outlook), log_{.producer = producer} {}

  /// Whether a daemon elsewhere took a segment away while it was loading.
  bool was_overtaken() const { return was_overtaken_; }
  const std::optional<Spot>& frontier() const { return frontier_; }

  Log load() {
    std::vector<ListedFile> listed = list_files(root_, log_.producer);
    for (const ListedFile& file : listed) {
      if (file.number == 0) files_[0].emplace(file.kind, file);
    }
    read_log_files();
    if (syncer_ == nullptr) stop_at_frontier(listed);
    sort_out(listed);
    for (const auto& [number, files] : files_) {
      if (number != 0) add_segment(number, files);
    }
    if (syncer_ != nullptr && reached_ < log_.last_segment) flag_tails_except({});
    if (log_.is_imported) log_.finished = !log_.has_live_stream();
    if (syncer_ != nullptr && log_.streams.empty() && !is_alive_(log_.producer)) account_for_emptiness();
    for (auto& [id, stream] : log_.streams) {
      if (!log_.finished || stream.ending() != nullptr) continue;
      // Every stream ends before its log does.
      stream.end_with(encode(stand_in_ending()), std::nullopt);
      stream.may_lack_tail = true;
    }
    std::erase_if(log_.marks, [this](const auto& mark) { return !log_.streams.contains(mark.first); });
    log_.removed_streams = std::ranges::count_if(log_.marks, [](const auto& mark) { return mark.second.removed; });
    log_.keep_census_if_many();
    return std::move(log_);
  }

 private:
  using Files = std::map<FileKind, ListedFile>;

  SegmentName name(u32 number) const {
    const auto files = files_.find(number);
    if (files == files_.end() || files->second.empty()) return log_.name_of(root_, number);
    return {root_, log_.producer, number, files->second.begin()->second.edition};
  }
  static u64 size_of(const Files& files, FileKind kind) { return files.contains(kind) ? files.at(kind).bytes : 0; }

  void read_log_files() {
    const Files& files = files_[0];
    if (files.contains(FileKind::summary) || files.contains(FileKind::summary_copy)) {
      if (std::optional<Summary> summary = read_summary(root_, log_.producer)) {
        log_ = std::move(summary->log);
        whole_through_ = summary->whole_through;
        is_brief_ = summary->is_brief;
      }
    }
    reached_ = whole_through_;
    log_.is_imported = files.contains(FileKind::imported);
    if (files.contains(FileKind::marks)) log_.marks = read_marks(root_, log_.producer);
    log_.marks_bytes = size_of(files, FileKind::marks);
  }

  void stop_at_frontier(std::vector<ListedFile>& listed) {
    const std::optional<Frontier> frontier = find_frontier(root_, log_, whole_through_, listed, outlook_);
    if (!frontier) return;
    frontier_ = frontier->spot;
    log_.is_delayed = frontier->has_more && !outlook_.follows;
    const auto [number, offset] = frontier->spot;
    const u32 last = number - (offset == sizeof(SegmentHeader) ? 1 : 0);
    if (last != number) has_expired(number);
    std::erase_if(listed, [last](const ListedFile& file) { return file.number > last; });
    if (log_.last_segment > last || log_.size_of(number) > offset) rewind_summary(number);
    if (last == number) files_.try_emplace(number);
  }

  /// It tells of more than has arrived, from that segment on. So it counts only for what has expired.
  void rewind_summary(u32 from) {
    for (auto& [id, stream] : log_.streams) stream.rewind();
    log_.segments.erase(log_.segments.lower_bound(from), log_.segments.end());
    log_.last_segment = from - 1;
    log_.finished = false;
    reached_ = whole_through_ = std::min(whole_through_, from - 1);
    is_brief_ = true;
  }

  /// Each segment's files come in order, so a plain one before its compressed copy and an edition before the next.
  bool is_left_over(const ListedFile& file) const {
    // A summary's copy is written first, so there can be one for an expiry that then did not happen.
    if (file.number == 0)
      return file.kind == FileKind::summary_copy && log_.is_summary_whole && log_.expired_through == 0;
    const bool is_listed = log_.segments.contains(file.number);
    if (file.kind == FileKind::draft || (!is_listed && file.number <= log_.expired_through)) return true;
    const auto earlier = files_.find(file.number);
    if (earlier == files_.end()) return is_listed && file.edition != log_.edition_of(file.number);
    return file.edition != name(file.number).edition ||
           (file.kind == FileKind::compressed && earlier->second.contains(FileKind::plain));
  }

  void sort_out(const std::vector<ListedFile>& listed) {
    bool is_recent = false;
    for (const ListedFile& file : listed) {
      const bool is_kept = !is_left_over(file);
      if (is_kept) files_[file.number].emplace(file.kind, file);
      if (syncer_ == nullptr || (is_kept && !file.is_recent)) continue;
      const os::Path path = SegmentName{root_, log_.producer, file.number, file.edition}.path(file.kind);
      if (is_kept) {
        syncer_->note_file(path);  // The last daemon may have been killed before it could.
      } else {
        unlink(path.c_str());
      }
      is_recent = is_recent || file.is_recent;
    }
    for (const auto& [number, segment] : log_.segments) {
      if (is_brief_ && number <= whole_through_) files_.try_emplace(number);
      if (syncer_ != nullptr && number <= log_.expired_through && files_.contains(number)) cut_to(number, segment.size);
    }
    if (!is_recent) return;
    syncer_->note_folder(name(0).folder());
    syncer_->note_folder(root_);
  }

  /// The last daemon may have added to a thinned segment, and ended before the summary said so.
  void cut_to(u32 number, u64 size) {
    Files& files = files_.at(number);
    if (size_of(files, FileKind::plain) <= size) return;
    unlink(name(number).index_path().c_str());
    files.erase(FileKind::index);
    if (truncate(name(number).path().c_str(), static_cast<off_t>(size)) == 0) files.at(FileKind::plain).bytes = size;
  }

  void add_segment(u32 number, const Files& files) {
    const bool is_plain = files.contains(FileKind::plain);
    Segment segment{.size = log_.size_of(number),
                    .file_bytes = size_of(files, is_plain ? FileKind::plain : FileKind::compressed),
                    .index_bytes = size_of(files, FileKind::index),
                    .edition = name(number).edition,
                    .is_compressed = !is_plain};
    if (number <= whole_through_ && !is_brief_) {
      if (segment.index_bytes == 0 && syncer_ != nullptr) segment.index_bytes = save(number, Index::scan(name(number)));
      log_.set_segment(number, segment);
      return;
    }

    if (number > reached_ + 1) flag_tails_except({});
    std::optional<u64> damage;
    std::set<u32> seen_since;
    // An index gives its damage first.
    const Index::Visit replay = [&](const Index::Entry& entry, std::string_view payload) {
      if (entry.header.kind == ChunkKind::none) damage = entry.offset;
      if (damage && entry.header.in_sequence() && entry.offset > *damage) seen_since.insert(entry.header.stream);
      log_.apply(number, entry.first_offset, entry.header, payload);
    };
    std::optional<u64> size = is_cut(number) ? std::nullopt : Index::visit_file(name(number), replay);
    if (!size) {
      const std::optional<Index> index = syncer_ != nullptr ? repair(number, files) : peek(number);
      if (!index) return;
      was_refused_ = was_refused_ || (!index->is_final() && segment.file_bytes != 0);
      if (number <= whole_through_ && index->size() < segment.size) account_for_unknown_streams();
      index->visit(replay);
      size = index->size();
      if (syncer_ != nullptr) segment.index_bytes = save(number, *index);
      if (is_plain) segment.file_bytes = std::min(segment.file_bytes, *size);
    }
    if (damage) flag_tails_except(seen_since);
    segment.size = std::max(segment.size, *size);
    log_.set_segment(number, segment);
    log_.unsummarized_bytes += segment.index_bytes;
    reached_ = std::max(reached_, number);
  }

  /// A segment has gone with its index, and a brief summary cannot tell which streams lay there.
  void account_for_unknown_streams() {
    StreamState& stream = log_.stream(kDamagedStreams, log_.updated);
    stream.end_with(encode(stand_in_ending()), std::nullopt);
    stream.may_lack_tail = true;
  }

  void account_for_emptiness() {
    if (was_refused_) {
      log_.is_unread = log_.finished = true;
    } else if (log_.last_segment != 0 && whole_through_ == 0 && log_.expired_through == 0 && !log_.finished) {
      // A segment is begun only for a stream, so there was one, though not even its name is left.
      log_.stream(1, os::wall_time()).may_lack_tail = true;
    }
  }

  /// A later chunk of the stream clears the flag, since its running counts tell what is missing.
  void flag_tails_except(const std::set<u32>& spared) {
    for (auto& [id, stream] : log_.streams) {
      if (stream.ending() == nullptr && !spared.contains(id)) stream.may_lack_tail = true;
    }
  }

  bool may_be_torn(u32 number, const Files& files, const Index& index) const {
    const bool is_whole = index.batches_end() == index.size() && index.size() > sizeof(SegmentHeader);
    const bool is_last = number == files_.rbegin()->first && number > whole_through_;
    return !is_whole && index.is_final() && is_last && files.contains(FileKind::plain);
  }

  /// Nothing if there is no more of it.
  std::optional<Index> repair(u32 number, const Files& files) const {
    Index index = Index::scan(name(number));
    // A torn batch comes again, from a producer's ring or from the bridge.
    if (!may_be_torn(number, files, index) || !(log_.is_imported || is_alive_(log_.producer))) return index;
    const os::Path path = name(number).path();
    if (index.batches_end() == sizeof(SegmentHeader)) {
      unlink(path.c_str());
      return std::nullopt;
    }
    // If the disk refuses, the next scan has to come to the same end, and so does the index.
    if (truncate(path.c_str(), static_cast<off_t>(index.batches_end())) == 0) syncer_->note_file(path);
    return Index::scan(name(number), index.batches_end());
  }

  bool is_cut(u32 number) const { return frontier_ && frontier_->segment == number; }

  /// Since the folder was listed.
  bool has_expired(u32 number) {
    const std::optional<Summary> now = read_summary(root_, log_.producer);
    const bool has_gone = now && now->log.expired_through >= number &&
                          (!now->log.segments.contains(number) || now->log.edition_of(number) != name(number).edition);
    was_overtaken_ = was_overtaken_ || has_gone;
    return has_gone;
  }

  std::optional<Index> peek(u32 number) {
    Index index = Index::scan(name(number), is_cut(number) ? frontier_.value().offset : kLargestSegment);
    if (index.is_final()) return index;
    if (!has_expired(number)) return fresh_status(name(0).folder()) ? std::optional(std::move(index)) : std::nullopt;
    reached_ = std::max(reached_, number);
    return std::nullopt;
  }

  u64 save(u32 number, const Index& index) const {
    const u64 bytes = index.is_final() ? index.save(name(number)) : 0;
    if (bytes == 0) return 0;
    unlink(name(number).path(FileKind::partial_index).c_str());
    syncer_->note_file(name(number).index_path());
    return bytes;
  }

  const os::Path& root_;
  const std::function<bool(u64)>& is_alive_;
  Syncer* syncer_;
  Outlook outlook_;
  std::optional<Spot> frontier_;
  Log log_;
  std::map<u32, Files> files_;  // By segment. Those of the log itself are under 0.
  u32 whole_through_ = 0;
  bool is_brief_ = false;
  bool was_overtaken_ = false;
  u32 reached_ = 0;           // The last segment whose chunks are accounted for.
  bool was_refused_ = false;  // A segment is there, but the disk would not give all of it.
};

}  // namespace

Log load_log(const os::Path& root, u64 producer, const std::function<bool(u64)>& is_alive, Syncer& syncer) {
  return Loader(root, producer, is_alive, &syncer).load();
}

Peek peek_at_log(const os::Path& root, u64 producer, const Outlook& outlook) {
  const std::function<bool(u64)> unknown;
  for (int peeks = 1;; ++peeks) {
    Loader loader(root, producer, unknown, nullptr, outlook);
    Log log = loader.load();
    if (loader.was_overtaken() && peeks < kMaxPeeks) continue;
    const Spot reached = loader.frontier().value_or(Spot{log.last_segment + 1});
    return {std::move(log), reached};
  }
}

}  // namespace perdix::history
