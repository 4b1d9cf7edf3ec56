#include "views/showing.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "os/process.hpp"
#include "os/socket.hpp"
#include "protocol/job_connection.hpp"
#include "streams/name.hpp"

namespace perdix::views {
namespace {

// A viewer locks one byte of an empty file, and the byte's offset says which session shows which. So nothing is left
// behind, however the viewer ends.
constexpr int kPidBits = 22;
constexpr std::size_t kMaxNesting = 64;

off_t offset_of(pid_t viewer, pid_t shown) { return (off_t{viewer} << kPidBits) + shown; }

struct flock lock_of(short type, off_t begin, off_t end) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = begin, .l_len = end - begin};
}

/// The sessions that `viewer` shows. The kernel names any one lock in a range, so the rest lie on either side of it.
std::vector<pid_t> shown_by(const os::Fd& locks, pid_t viewer) {
  std::vector<pid_t> shown;
  std::vector<std::pair<off_t, off_t>> ranges{{offset_of(viewer, 0), offset_of(viewer + 1, 0)}};
  while (!ranges.empty()) {
    const auto [begin, end] = ranges.back();
    ranges.pop_back();
    struct flock lock = lock_of(F_WRLCK, begin, end);
    if (begin >= end || fcntl(locks.get(), F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) continue;
    if (lock.l_start < begin) continue;
    shown.push_back(static_cast<pid_t>(lock.l_start - offset_of(viewer, 0)));
    ranges.insert(ranges.end(), {{begin, lock.l_start}, {lock.l_start + 1, end}});
  }
  return shown;
}

/// This process's session, and those that it is passed on to by programs such as script and sudo. Each of those stays
/// in the foreground of one terminal while its child leads another.
std::vector<pid_t> sessions_written_to() {
  std::vector<pid_t> sessions{getsid(0)};
  while (sessions.size() < kMaxNesting) {
    const std::optional<os::ProcessState> leader = os::state_of(sessions.back());
    if (!leader || !os::has_foreground(leader->parent)) break;
    sessions.push_back(getsid(leader->parent));
  }
  std::erase_if(sessions, [](pid_t session) { return session <= 0; });
  return sessions;
}

}  // namespace

Showing::Showing(streams::Key job, const std::string& title) {
  const protocol::Instance instance = protocol::Instance::from_environment();
  const std::optional<protocol::Channel> channel = protocol::connect_to_job(instance, job);
  const pid_t holder = channel ? os::peer_process(channel->fd()) : 0;
  if (holder == 0) return;

  const std::vector<pid_t> own = sessions_written_to();
  const auto is_own = [&](pid_t session) { return std::ranges::find(own, session) != own.end(); };
  const std::string refusal = "cannot attach to " + streams::quoted(title);
  if (is_own(holder)) throw ShowsItself(refusal + " from inside itself; use another terminal");

  // The locks come before the search, so that of two viewers who close a circle at once, one sees the other.
  instance.runtime().create(instance.viewers(), [this](const os::Path& path) { locks_ = os::open_lock_file(path); });
  for (const pid_t session : own) {
    struct flock lock = lock_of(F_RDLCK, offset_of(session, holder), offset_of(session, holder) + 1);
    fcntl(locks_.get(), F_OFD_SETLK, &lock);
  }
  std::vector<pid_t> reached{holder};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const pid_t shown : shown_by(locks_, reached[i])) {
      if (is_own(shown)) throw ShowsItself(refusal + ": it shows this terminal, and so would show itself");
      if (std::ranges::find(reached, shown) == reached.end()) reached.push_back(shown);
    }
  }
}

}  // namespace perdix::views
