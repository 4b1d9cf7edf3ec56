#include "daemon/common/descriptors.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "daemon/common/log.hpp"
#include "os/clock.hpp"

namespace perdix::daemon {
namespace {

constexpr std::chrono::minutes kTimeBetweenNotes{1};
constexpr rlim_t kSpareDescriptors = 32;
constexpr rlim_t kDescriptorsForEach = 3;  // A producer's socket, eventfd and segment.

}  // namespace

bool is_shortage(const std::exception& error) {
  const auto* failure = dynamic_cast<const os::SystemError*>(&error);
  return failure != nullptr && (failure->code() == EMFILE || failure->code() == ENFILE);
}

void note_shortage(const std::string& what) {
  static std::atomic<os::Clock::time_point> next_note;
  const os::Clock::time_point now = os::Clock::now();
  if (now < next_note.load()) return;
  next_note = now + kTimeBetweenNotes;
  log::warn(what + "; peers wait until descriptors come free, and 'ulimit -Hn' sets how many there are");
}

bool has_spare_descriptor(const os::Fd& any) { return static_cast<bool>(os::Fd(fcntl(any.get(), F_DUPFD_CLOEXEC, 0))); }

std::size_t max_lasting_peers() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return (std::max(files.rlim_cur, kSpareDescriptors + kDescriptorsForEach) - kSpareDescriptors) / kDescriptorsForEach;
}

}  // namespace perdix::daemon
