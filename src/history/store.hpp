#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "history/compression.hpp"
#include "history/counters.hpp"
#include "history/departures.hpp"
#include "history/file_closer.hpp"
#include "history/log.hpp"
#include "history/names.hpp"
#include "history/retention.hpp"
#include "history/syncer.hpp"
#include "history/thinning.hpp"

namespace perdix::history {

/// All the logs in one folder, and the names of their streams.
///
/// One thread at a time writes, through LogWriters. It holds the lock while it changes anything, though never during
/// I/O, and may read without it. Other threads hold the lock while they read.
///
/// A stream that leaves history can be found for as long as it is pinned, at first by the Changes that tell of it. So
/// the thread that takes the changes never sees one vanish in the middle of its own work.
class Store {
 public:
  struct Changes {
    std::set<u64> logs;
    std::vector<streams::Key> named;
    std::set<streams::Key> marked;     // Their `attention` or `removed` has changed.
    std::vector<streams::Key> called;  // Their `attention` has been raised.
    std::vector<streams::Key> failed;
    std::vector<streams::Key> ended;
    std::vector<streams::Key> gone;  // Nothing more will be heard of them.
    std::vector<Pin> pins;
  };

  /// Keeps to `cap` from the start. Throws TooNew.
  Store(os::Path root, const std::function<bool(u64 producer)>& is_alive, u64 cap = kNoCap);
  /// As it is on disk now, which it leaves alone. Keep such a store const.
  struct ReadOnly {};
  Store(os::Path root, ReadOnly /*tag*/);

  const os::Path& root() const { return root_; }
  bool is_read_only() const { return is_read_only_; }
  /// A thread that waits for the lock gets it before its holder can take it again.
  std::unique_lock<std::mutex> lock() const {
    const std::scoped_lock next_in_line(turnstile_);
    return std::unique_lock(mutex_);
  }

  const std::map<u64, Log>& logs() const { return logs_; }
  const Names& names() const { return names_; }
  /// Null if there is no such stream, or no longer.
  const StreamState* find(streams::Key key) const;
  Pin pin(streams::Key key) const { return find(key)->pin(); }
  streams::Info info(streams::Key key) const;
  bool wants_attention(streams::Key key) const;
  /// Not once its job has exited, though the stream may go on.
  bool is_live(std::string_view name) const;
  u32 next_run(std::string_view name) const;
  /// Later than the `opened` of every stream so far. New streams are opened no earlier, whatever the clock does.
  u64 next_opening() const { return next_opening_; }
  /// With the lock held.
  void count_damage() const { ++counters_.damage_met; }

  // For any thread, without the lock.
  Counters counters() const;
  Syncer& syncer() { return syncer_; }
  CompressionQueue& compression_queue() { return compression_queue_; }
  /// What has been stored since the last call.
  Changes take_changes();

  // For the thread that writes.
  /// Clears the stream's `attention`.
  void look_at(streams::Key key);
  /// Makes the log, or brings it back, for a LogWriter to add another host's streams to. False if a producer has the
  /// id.
  bool prepare_import(u64 producer);
  /// Deletes the plain file of a segment whose Compression has been published, or that, if the segment has gone.
  void keep_compressed(const SegmentName& name, u64 bytes);

 private:
  friend class LogWriter;
  friend class Mirror;
  friend class Removal;

  struct Empty {};
  Store(os::Path root, Empty /*tag*/) : root_(std::move(root)), is_read_only_(true) {}

  struct Undeleted {
    SegmentName name;
    u64 bytes;  // Of its records.
  };

  // store.cpp: what is known.
  void adopt(Log loaded);
  Log& log_of(u64 producer);
  void apply(Log& log, u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload);
  void define(Log& log, u32 id, u64 time, std::string_view payload);
  void take_over_backlogs();
  void show_unwritten(Log& log, const std::vector<UnwrittenChunk>& chunks);
  void note_outcome(streams::Key key, const StreamState& stream);
  void note_change_of(std::string_view name);
  void add_name(const Names::Run& run);
  void remove_name(const Names::Run& run);
  bool is_superseded(const Names::Run& run) const;
  void withdraw(Log& log, u32 id);
  void save_marks(Log& log);
  void forget(Log& log, u32 id);
  void sweep();

  // store_disk.cpp: what is kept.
  void account(const Log& log);
  void offer_to_compress(const Log& log, u32 number);
  /// The log, if it still has that segment. Otherwise it deletes what has been written for it since.
  Log* holder_of(const SegmentName& name);
  void seal(Log& log);
  bool summarize(Log& log);
  void delete_expired(u64 producer);
  void delete_if_unwanted(Log& log);
  void delete_log(Log& log);
  void delete_file(const os::Path& path, bool in_background = false);
  void delete_records(const SegmentName& name, bool in_background);
  void delete_segment(const SegmentName& name, bool in_background);

  // store_expiry.cpp: what gives way.
  /// Leaves the rest to the next call once it has copied about that much.
  void keep_to_cap(u64 max_copied = kSegmentBytes);
  std::optional<Retention::Choice> choose_to_expire();
  void expire_whole(Log& log);
  /// Returns the bytes that it has copied, or nothing if the disk refused them.
  std::optional<u64> expire_segment(Log& log, u64 room_for_quiet);
  std::pair<SegmentName, Thinned> copy_quiet(Log& log, const SegmentName& from, std::span<const u32> streams,
                                             std::pair<u64, u64> stretch);
  void finish_expiry(Log& log);
  bool supersedes_another(const Names::Run& run) const;
  void forget_spent_streams(Log& log, std::size_t max_kept);

  os::Path root_;
  bool is_read_only_ = false;
  mutable std::mutex turnstile_;  // Held while waiting for `mutex_`, since std::mutex is not fair.
  mutable std::mutex mutex_;
  std::map<u64, Log> logs_;
  Names names_;
  u64 next_opening_ = 0;
  Changes changes_;
  mutable Counters counters_;

  // The writing thread's own.
  Retention retention_{kNoCap};
  std::vector<streams::Key> gone_streams_;
  std::vector<streams::Info> expired_streams_;  // Yet to be noted as departed.
  std::vector<u64> deleted_logs_;
  std::set<u64> unerased_logs_;    // Those with removed streams whose text is still there.
  std::set<u64> logs_to_recheck_;  // Logs that were `is_needed` when their names' runs changed.
  // The logs that owe the disk a summary, each with the expired segments that wait for it.
  std::map<u64, std::vector<Undeleted>> undeleted_;
  FileCloser file_closer_;
  Reserve reserve_{root_};
  DepartureNotes departures_{root_};

  Syncer syncer_;
  CompressionQueue compression_queue_;
};

}  // namespace perdix::history
