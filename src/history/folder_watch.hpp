#pragma once

#include <optional>

#include "history/files.hpp"
#include "os/clock.hpp"

namespace perdix::history {

/// Tells when a folder on a shared disk is worth listing again, for one question to the server.
class FolderWatch {
 public:
  explicit FolderWatch(os::Path folder) : folder_(std::move(folder)) {}

  /// True the first time. It is true once more a little after each change, since a folder's time can be too coarse to
  /// show a second one.
  bool may_have_changed(os::Clock::time_point now);

 private:
  os::Path folder_;
  std::optional<FileStatus> status_;
  std::optional<os::Clock::time_point> again_at_ = os::Clock::time_point::min();
};

}  // namespace perdix::history
