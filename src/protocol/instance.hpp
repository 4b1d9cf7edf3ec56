#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/runtime_folder.hpp"

namespace perdix::protocol {

/// Where one user's perdixd on one host keeps its things.
class Instance {
 public:
  /// From `PERDIX_DIR`, `PERDIX_HOST` and the XDG variables. Changes no file.
  static Instance from_environment();
  /// The same, with the sockets and locks where the daemon of release 0.2.0 has them, which `--replace` must find.
  Instance of_first_release() const;

  /// Creates the host's folder. Throws if it is not this user's alone.
  void prepare() const;
  void check() const;

  /// What follows, up to `job_socket`, is to be reached through this.
  const os::RuntimeFolder& runtime() const { return runtime_; }
  os::Path socket() const { return runtime_.path() / "socket"; }
  os::Path socket_lock() const { return runtime_.path() / "socket.lock"; }
  os::Path start_lock() const { return runtime_.path() / "start.lock"; }
  /// Left by `perdix stop`, so that peers who reconnect do not start the daemon again.
  os::Path stop_marker() const { return runtime_.path() / "stopped"; }
  /// The limits of a daemon that was started on demand.
  os::Path confinement() const { return runtime_.path() / "confinement"; }
  /// Its locks say which terminals show which jobs.
  os::Path viewers() const { return runtime_.path() / "viewers.lock"; }
  /// Held for as long as the producer lives.
  os::Path producer_lock(std::uint64_t producer) const;
  /// Those that have such a file, whether or not they still hold it.
  std::vector<std::uint64_t> producers_with_locks() const;
  os::Path job_socket(std::uint64_t producer) const { return producer_lock(producer) += ".job"; }

  /// Live hosts of one name are namesakes, numbered from 1. The first has the name's folder, and the second `NAME~2`.
  os::Path folder_of_namesake(unsigned number) const;
  /// Which this host is. Its daemon decides.
  unsigned namesake() const;
  void become_namesake(unsigned number) const;
  os::Path state() const { return folder_of_namesake(namesake()); }

  os::Path history() const { return state() / "history"; }
  os::Path cursors() const { return state() / "cursors"; }
  os::Path daemon_log() const { return state() / "perdixd.log"; }
  /// For links to libraries whose own paths LD_PRELOAD cannot hold.
  os::Path links() const { return folder_ / "links"; }
  /// What a terminal last told a job of its colours.
  os::Path colours() const { return folder_ / "colours"; }

  /// Where each host that shares this one's disk has its folder.
  os::Path hosts_folder() const { return folder_.parent_path(); }
  /// Those of them that have a history.
  std::vector<std::string> hosts() const;
  os::Path history_of(std::string_view host) const;

  /// The variables that make another process choose this instance, whatever has become of ours since.
  const std::vector<std::string>& variables() const { return variables_; }

 private:
  os::Path namesake_note() const { return runtime_.path() / "namesake"; }

  std::string host_;
  os::Path folder_;
  os::RuntimeFolder runtime_;
  bool is_default_ = false;
  std::vector<std::string> variables_;
};

}  // namespace perdix::protocol
