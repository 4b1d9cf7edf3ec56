#pragma once

#include <poll.h>
#include <sys/types.h>

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "overview/overview.hpp"

namespace perdix::views {

/// Carries out the overview's kills and removals by running `perdix kill` and `perdix rm`. So the view waits for
/// neither, and a job that is slow to die gets its KILL even if the user has left by then.
class Actions {
 public:
  /// Throws if it cannot begin.
  void start(const overview::Overview::Action& action);
  /// What to tell the user of one that has finished.
  std::optional<std::string> take_outcome();
  void add_waiting(std::vector<pollfd>& events) const;

 private:
  struct Running {
    pid_t process;
    os::Fd errors;
    std::string said;
    std::string success;
  };

  std::list<Running> running_;
};

}  // namespace perdix::views
