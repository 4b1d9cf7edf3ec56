#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <optional>
#include <vector>

#include "os/files.hpp"

namespace perdix::job {

/// Finds the processes that a job has left behind, wherever they have moved since.
class Leftovers {
 public:
  /// The descriptors that the job writes to. It does not keep them open.
  explicit Leftovers(std::initializer_list<int> outputs);

  /// The other processes that have one of those files open, or are in the job's `group`.
  std::vector<pid_t> find(std::optional<pid_t> group) const;

  /// Call it before closing a terminal among them, whose name and inode then go to the next one that anybody opens.
  void forget_outputs() { outputs_.clear(); }

 private:
  struct Output {
    os::Path link;  // As in /proc/PID/fd.
    dev_t device;
    ino_t inode;
  };

  bool is_output(const os::Path& descriptor) const;
  bool holds_output(const os::Path& process) const;

  std::vector<Output> outputs_;
};

}  // namespace perdix::job
