#include "history/folder_watch.hpp"

#include <utility>

namespace perdix::history {
namespace {

constexpr std::chrono::milliseconds kCoarsestFolderTime{1100};  // Lustre counts whole seconds.

}  // namespace

bool FolderWatch::may_have_changed(os::Clock::time_point now) {
  const std::optional<FileStatus> status = fresh_status(folder_);
  // NFS remembers that a name is missing until it hears that the folder above has changed.
  for (os::Path above = folder_; !status && above.has_relative_path();) {
    above = above.parent_path();
    if (fresh_status(above)) break;
  }
  if (std::exchange(status_, status) != status) {
    again_at_ = now + kCoarsestFolderTime;
    return true;
  }
  if (!again_at_ || now < *again_at_) return false;
  again_at_.reset();
  return true;
}

}  // namespace perdix::history
