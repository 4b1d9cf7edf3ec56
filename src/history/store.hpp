#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "history/counters.hpp"
#include "history/log.hpp"

namespace perdix::history {

/// All the logs in one folder, and the names of their streams.
///
/// One thread writes, through LogWriters. It holds the lock while it changes anything, though never during I/O, and
/// may read without it. Other threads hold the lock while they read.
class Store {
 public:
  using Names = std::map<std::string, std::vector<streams::Key>, std::less<>>;  // Each name's runs, oldest first.

  struct Changes {
    std::set<u64> logs;
    std::vector<streams::Key> named;
    std::set<streams::Key> marked;  // Their `attention` or `removed` has changed.
    std::vector<streams::Key> ended;
  };

  /// Throws TooNew.
  Store(os::Path root, const std::function<bool(u64 producer)>& is_alive);
  /// As it is on disk now, which it leaves alone. Keep such a store const.
  struct ReadOnly {};
  Store(os::Path root, ReadOnly /*tag*/);

  const os::Path& root() const { return root_; }
  std::unique_lock<std::mutex> lock() const { return std::unique_lock(mutex_); }

  const std::map<u64, Log>& logs() const { return logs_; }
  const Names& names() const { return names_; }
  /// Null if there is no such stream.
  const StreamState* find(streams::Key key) const;
  streams::Info info(streams::Key key) const;
  bool is_live(std::string_view name) const;
  u32 next_run(std::string_view name) const;
  /// Later than the `opened` of every stream so far. New streams are opened no earlier, whatever the clock does.
  u64 next_opening() const { return next_opening_; }

  /// For any thread. Takes the lock.
  Counters counters() const;

  // For the thread that writes.
  /// Clears the stream's `attention`.
  void look_at(streams::Key key);
  /// Takes ended streams' names away for good. A log's files go once it is finished and all its streams are removed.
  void remove(const std::vector<streams::Key>& keys);

  /// What has been stored since the last call. Takes the lock.
  Changes take_changes();

 private:
  friend class LogWriter;

  Log& adopt(Log log);
  Log& log_of(u64 producer);
  void apply(Log& log, u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload);
  void enlist(streams::Key key);
  void strike(const std::string& name, streams::Key key);
  bool wants_attention(streams::Key key) const;
  void delete_if_unwanted(Log& log);

  os::Path root_;
  mutable std::mutex mutex_;
  std::map<u64, Log> logs_;
  Names names_;
  u64 next_opening_ = 0;
  Changes changes_;
};

}  // namespace perdix::history
