#pragma once

#include <map>
#include <set>

#include "history/arrival.hpp"
#include "history/folder_watch.hpp"
#include "history/store.hpp"

namespace perdix::history {

/// A read-only store that keeps up with a history which a daemon on another host writes. It takes in only batches that
/// have wholly arrived, in their order, so its readers see what that daemon's own saw a little earlier.
///
/// It is for one thread.
class Mirror {
 public:
  using Time = os::Clock::time_point;

  /// A hole that stays for this long while its host is heard from is damage.
  static constexpr std::chrono::seconds kLongestDelay{60};

  Mirror(os::Path root, Time now);

  const Store& store() const { return store_; }

  /// Takes in what is new where a look is due. Its readers must notice the changes before the next call.
  Store::Changes catch_up(Time now);
  Time due() const { return due_; }
  /// Makes every look due.
  void hurry();
  /// While the host is silent, looks are rare, and what is missing may still come however long that takes.
  void set_silent(bool is_silent);
  bool has_unfinished_logs() const { return !tails_.empty(); }
  /// The latest time in those, by their host's clock.
  u64 last_written() const;

 private:
  /// An unfinished log.
  struct Tail {
    FolderWatch folder;
    Spot reached;
    Time changed_at;
    Time looked_at;
    Time due;
    Time folder_due;
    std::vector<ListedFile> files;
    os::Clock::duration delay{};  // For how long something has been missing at `reached`.
    bool is_behind = false;       // It has stopped only to let the readers have their turn.

    bool lists(u32 number, u32 edition, FileKind kind) const;
  };

  // mirror.cpp: when to look, and where.
  Tail& watch(u64 producer, Spot reached, Time now);
  void look_for_logs(Time now);
  void look_at(Log& log, Tail& tail, Time now);
  os::Clock::duration pause_for(const Log& log, const Tail& tail, Time now) const;
  /// True if something is missing that is known to have been written.
  bool read_on(Log& log, Tail& tail);
  void read_batches(Log& log, Tail& tail);
  void pass_damage(Log& log, Tail& tail, bool is_closed);
  void reload(Log& log, Tail& tail);

  // mirror_changes.cpp: what that does to the store.
  void apply(Log& log, u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload);
  void grow(Log& log, Spot to);
  void close(Log& log);
  void renew(Log& log, Log later);
  void take_marks(Log& log, const Marks& marks);
  void end(Log& log, u32 id, const streams::Ending& ending);
  void drop(Log& log, u32 id);
  void drop(Log& log);
  void report_departures();

  Store store_;
  FolderWatch root_;
  std::vector<u64> listed_;
  std::map<u64, Tail> tails_;
  Time root_changed_at_;
  Time root_due_;
  Time due_;
  bool is_silent_ = false;
  bool is_hurried_ = false;

  std::optional<FileStatus> notes_;  // Of departures, when they were last read.
  bool has_lost_streams_ = false;
  u64 began_ = 0;  // Streams that were opened earlier are no news.
  std::map<streams::Key, Count> departed_;
  std::set<streams::Key> dropped_;  // Those that are not yet among them.
};

}  // namespace perdix::history
