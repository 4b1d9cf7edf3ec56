#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "history/counters.hpp"
#include "history/files.hpp"
#include "os/clock.hpp"

namespace perdix::history {

/// Brings what has been written to the disk. The writer only names files here, and never waits for a sync.
class Syncer {
 public:
  using Report = std::function<void(const std::string& failure)>;

  /// `open` lets it be synced even when no descriptor is to be had.
  void note_file(const os::Path& path, u64 bytes = 0, std::weak_ptr<os::Fd> open = {});
  void note_folder(const os::Path& path);
  void forget(const os::Path& path);

  /// The work of a thread of its own. It sleeps while nothing is unsynced, and returns after `stop` and a last round.
  void run(const Report& report);
  void stop();

  void count(Counters& counters) const;

 private:
  struct Entry {
    os::Clock::time_point since;
    u64 bytes = 0;
    bool is_folder = false;
    std::weak_ptr<os::Fd> open;
  };
  using Entries = std::map<std::string, Entry>;

  void note(const std::string& path, Entry entry);
  /// Returns those that are left for the next round.
  Entries sync_round(Entries entries, bool is_last, const Report& report);
  /// False if it is worth another try.
  bool sync(const std::string& path, const Entry& entry, const Report& report);

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Entries waiting_;
  std::optional<os::Clock::time_point> waiting_since_;
  std::optional<os::Clock::time_point> syncing_since_;
  bool stopping_ = false;
  std::atomic<u64> syncs_ = 0;
  std::atomic<u64> slow_syncs_ = 0;
  std::atomic<u64> failures_ = 0;
};

}  // namespace perdix::history
