#include "history/file_closer.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "os/process.hpp"

namespace perdix::history {
namespace {

constexpr std::size_t kMaxFilesHeld = 2;

}  // namespace

FileCloser::~FileCloser() {
  {
    const std::scoped_lock held(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void FileCloser::dispose_of(const os::Path& path) {
  os::Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  unlink(path.c_str());
  const std::scoped_lock held(mutex_);
  if (!file || held_ == kMaxFilesHeld) return;
  try {
    if (!thread_.joinable()) thread_ = os::background_thread("file_closer", [this] { run(); });
  } catch (const std::system_error&) {
    return;
  }
  files_.push_back(std::move(file));
  ++held_;
  changed_.notify_one();
}

void FileCloser::run() {
  for (std::unique_lock held(mutex_);; --held_) {
    changed_.wait(held, [this] { return stopping_ || !files_.empty(); });
    if (files_.empty()) return;
    os::Fd file = std::move(files_.back());
    files_.pop_back();
    held.unlock();
    file.reset();
    held.lock();
  }
}

}  // namespace perdix::history
