#pragma once

#include <sys/types.h>

#include "os/fd.hpp"

namespace perdix::job {

/// A wrapper's second process. It kills the job if the wrapper dies without dismissing it, as by SIGKILL. Where the job
/// shares the wrapper's process group so does the guard, as a witness of the signals that go to all of it.
class Guard {
 public:
  /// Call it before any thread exists.
  explicit Guard(bool job_has_own_group);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  /// Dismisses it, unless an exception is ending the wrapper.
  ~Guard();

  void watch(pid_t job) const;
  /// Whether a signal that the wrapper has just received went to its whole group.
  bool has_witnessed(int signal) const;

 private:
  pid_t process_;
  os::Fd lifeline_;
  os::Fd answers_;
};

}  // namespace perdix::job
