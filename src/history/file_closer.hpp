#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "os/files.hpp"

namespace perdix::history {

/// Deletes large files for a thread that has no time. The name goes at once. The slow part, freeing the blocks and
/// the cached pages, comes with the last close, which a thread of its own does.
class FileCloser {
 public:
  ~FileCloser();

  /// Does it all itself while the thread is behind, so that the room that is still taken stays bounded.
  void dispose_of(const os::Path& path);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<os::Fd> files_;
  std::size_t held_ = 0;  // Those, and the one that is being closed.
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace perdix::history
