#pragma once

#include <sys/types.h>

#include <string>

#include "daemon/notify/notice_queue.hpp"
#include "os/fd.hpp"

namespace perdix::daemon {

/// One run of the notify command. The notice reaches it only as variables, so nothing in it is ever read as shell text.
class CommandRun {
 public:
  /// Throws if it cannot start.
  CommandRun(const std::string& command, const Notice& notice);

  /// True once it has been reaped. It logs a failure, and kills a command that takes too long.
  bool poll();

  /// For the log.
  static std::string title(const Notice& notice);

 private:
  void read_errors();

  std::string title_;
  os::Clock::time_point deadline_;
  os::Fd errors_;
  std::string said_;
  pid_t process_ = 0;
  bool is_overdue_ = false;
};

}  // namespace perdix::daemon
