#pragma once

#include <string_view>

#include "os/fd.hpp"

namespace perdix::daemon {

/// Leaves the starter's session, folder and descriptors. The first process stays behind until the daemon has reported,
/// and then exits: with 0, or with 1 and the reason on standard error. If the daemon gets SIGKILL first, so does it.
class Detachment {
 public:
  /// Returns in the daemon only. Call it before any thread is started.
  Detachment();

  void report_ready();
  /// Does nothing once the daemon has reported.
  void report_failure(std::string_view reason) noexcept;

 private:
  os::Fd report_;
};

}  // namespace perdix::daemon
