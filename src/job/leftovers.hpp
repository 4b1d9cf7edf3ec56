#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <vector>

#include "os/files.hpp"

namespace perdix::job {

/// Recognizes the processes that a job has left behind, wherever they have moved since.
class Leftovers {
 public:
  /// The descriptors that the job writes to. It does not keep them open.
  explicit Leftovers(std::initializer_list<int> outputs);

  /// Whether the process has one of those files open.
  bool is_held_by(pid_t process) const;

  /// Call it before closing a terminal among them, whose name and inode then go to the next one that anybody opens.
  void forget_outputs() { outputs_.clear(); }

 private:
  struct Output {
    os::Path link;  // As in /proc/PID/fd.
    dev_t device;
    ino_t inode;
  };

  bool is_output(const os::Path& descriptor) const;

  std::vector<Output> outputs_;
};

}  // namespace perdix::job
