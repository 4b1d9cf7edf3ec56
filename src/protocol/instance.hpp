#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/files.hpp"

namespace perdix::protocol {

/// Where one user's perdixd on one host keeps its things.
class Instance {
 public:
  /// From `PERDIX_DIR`, `PERDIX_HOST` and the XDG variables. Touches no file.
  static Instance from_environment();

  /// Creates the folder of the socket and the locks. Throws if it is not this user's alone.
  void prepare_runtime() const;
  void check_runtime() const;
  void prepare_state() const;

  os::Path socket() const { return runtime_ / "socket"; }
  os::Path socket_lock() const { return runtime_ / "socket.lock"; }
  os::Path start_lock() const { return runtime_ / "start.lock"; }
  /// Left by `perdix stop`, so that peers who reconnect do not start the daemon again.
  os::Path stop_marker() const { return runtime_ / "stopped"; }
  /// The limits of a daemon that was started on demand.
  os::Path confinement() const { return runtime_ / "confinement"; }
  /// Its locks say which terminals show which jobs.
  os::Path viewers() const { return runtime_ / "viewers.lock"; }
  /// Held for as long as the producer lives.
  os::Path producer_lock(std::uint64_t producer) const;
  /// Those that have such a file, whether or not they still hold it.
  std::vector<std::uint64_t> producers_with_locks() const;
  os::Path job_socket(std::uint64_t producer) const { return producer_lock(producer) += ".job"; }

  os::Path history() const { return state_ / "history"; }
  os::Path history_lock() const { return state_ / "history.lock"; }
  os::Path cursors() const { return state_ / "cursors"; }
  /// For links to libraries whose own paths LD_PRELOAD cannot hold.
  os::Path links() const { return state_ / "links"; }
  /// What a terminal last told a job of its colours.
  os::Path colours() const { return state_ / "colours"; }
  os::Path daemon_log() const { return state_ / "perdixd.log"; }

  /// Where each host that shares this one's disk has its folder.
  os::Path hosts_folder() const { return state_.parent_path(); }
  /// Those of them that have a history.
  std::vector<std::string> hosts() const;
  os::Path history_of(std::string_view host) const;

  /// The variables that make another process choose this instance, whatever has become of ours since.
  const std::vector<std::string>& variables() const { return variables_; }

 private:
  os::Path runtime_;
  os::Path state_;
  bool runtime_in_tmp_ = false;
  std::vector<std::string> variables_;
};

}  // namespace perdix::protocol
