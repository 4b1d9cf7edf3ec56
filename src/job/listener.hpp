#pragma once

#include "os/fd.hpp"
#include "os/runtime_folder.hpp"

namespace perdix::job {

/// The listening end of a job's socket, which can be made again if its file is deleted.
class Listener {
 public:
  Listener(os::RuntimeFolder folder, os::Path path);

  /// Its number never changes.
  const os::Fd& socket() const { return socket_; }
  /// An event that `restore` raises. Whoever polls the socket must poll this too, and clear it: a poll that has begun
  /// is woken only by the old socket.
  int restored() const { return restored_.get(); }

  /// Listens anew if the file has gone. Any thread may call it.
  void restore() const;
  void remove_file() const;

 private:
  os::RuntimeFolder folder_;
  os::Path path_;
  os::Fd restored_ = os::make_event();
  os::Fd socket_;
};

}  // namespace perdix::job
