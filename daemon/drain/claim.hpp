#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/owner.hpp"
#include "protocol/instance.hpp"

namespace perdix::daemon {

/// This daemon's right to write a history: that of its host's name, or if another live host of that name has it, a
/// namesake's. It rests on the history's token, since locks on a shared disk can be missing or local to each host.
class Claim {
 public:
  /// The caller holds the socket's lock. It waits for up to kSilentAfter to see whether another owner still lives.
  explicit Claim(const protocol::Instance& instance);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  /// Whether a process that this host can see has the locks of that history.
  static bool is_locked(const os::Path& history);

  const os::Path& history() const { return history_; }
  /// Deletes the runtime folders of boots that are long over.
  void clear_former_boots() const;

  /// Call it before changing history. It beats if that is due, and ends the process if another host has taken over.
  void confirm();
  std::chrono::nanoseconds until_beat() const;
  /// On a disk of this machine's own, a daemon with no producers need not beat, since its locks keep others out.
  bool is_on_own_disk() const { return is_on_own_disk_; }
  /// No log is unfinished, so the next host need not wait.
  void release_at_end() { releases_ = true; }

 private:
  bool is_own(const history::Token& token) const;
  /// Nothing if this host has moved on from that namesake. The lower, the better.
  std::optional<int> rank_of(unsigned namesake) const;
  unsigned count_namesakes() const;
  std::vector<unsigned> namesakes_by_preference() const;
  bool take(const os::Path& history);
  bool lock(const os::Path& history);
  /// False if another host has the token.
  bool beat();

  const protocol::Instance& instance_;
  std::string machine_;
  std::string boot_;  // It starts with the machine's id, and an owner starts with it.
  std::vector<std::string> identities_;
  std::string owner_;
  os::Path history_;
  std::vector<os::Fd> locks_;
  std::optional<history::Token> token_;  // As it is on disk.
  detail::u64 beat_at_ = 0;
  bool was_refused_ = false;  // The last beat, so another host can have taken over by the time that the disk is back.
  bool is_on_own_disk_ = false;
  bool releases_ = false;
};

}  // namespace perdix::daemon
