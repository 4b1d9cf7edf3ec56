#include "job/wrapper.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "os/files.hpp"
#include "os/signals.hpp"

namespace perdix::job {
namespace {

bool has_controlling_terminal() {
  return static_cast<bool>(os::Fd(open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)));
}

/// Under a terminal, the signals of job control must act on the wrapper itself, or its shell would not see it stop.
std::vector<int> watched_signals(bool has_own_group) {
  std::vector<int> signals = os::catchable_signals();
  if (!has_own_group) std::erase_if(signals, os::is_for_job_control);
  return signals;
}

/// As a container's first process, the wrapper inherits the job's orphans.
void reap_children() {
  for (bool has_more = true; has_more;) has_more = waitpid(-1, nullptr, WNOHANG) > 0;
}

/// Has the job started, and forwards signals until the supervisor's last notice. Without one, it kills the job.
std::optional<Notice> forward_signals(const os::Fd& to_supervisor, const os::Fd& from_supervisor, bool has_own_group) {
  // The job inherits what is ignored, as under nohup, and decides for itself whether it stays so.
  os::Signals signals(watched_signals(has_own_group), os::Signals::Ignored::taken);
  write_message(to_supervisor, 0);
  // So that whoever feeds the job finds out when it closes its input.
  dup2(os::open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO);
  for (std::optional<pid_t> job;;) {
    std::array<pollfd, 2> events{{{signals.fd(), POLLIN, 0}, {from_supervisor.get(), POLLIN, 0}}};
    os::wait_for_any(events, std::nullopt);
    // One a turn, since a write to a supervisor that has gone brings the next.
    if (const std::optional<int> signal = signals.take()) {
      if (signal == SIGCHLD) {
        reap_children();
      } else {
        write_message(to_supervisor, *signal);
      }
    }
    if (events[1].revents == 0) continue;
    const std::optional<Notice> notice = read_message<Notice>(from_supervisor);
    if (!notice && job) signal_job(*job, has_own_group, SIGKILL);
    if (!notice || notice->kind != Notice::Kind::started) return notice;
    job = notice->number;
  }
}

}  // namespace

Exit wrap(const Order& order, const ShareOutput& share, const Warn& warn) {
  setenv("PYTHONUNBUFFERED", "1", 0);
  // A job gets a process group of its own, so that a signal to the wrapper reaches all of it. Under a terminal it stays
  // in the wrapper's, or it could not read from there, nor be stopped by Ctrl-Z.
  const bool has_own_group = !has_controlling_terminal();
  os::Pipe signals = os::make_pipe();
  os::Pipe notices = os::make_pipe();
  std::optional<os::SignalsBlocked> for_the_supervisors_life(std::in_place);
  const pid_t supervisor = fork();
  if (supervisor < 0) os::fail("cannot fork");
  if (supervisor == 0) {
    signals.writing.reset();
    notices.reading.reset();
    supervise(order, share, has_own_group, std::move(signals.reading), std::move(notices.writing), warn);
  }
  for_the_supervisors_life.reset();
  signals.reading.reset();
  notices.writing.reset();

  std::optional<Notice> notice = read_message<Notice>(notices.reading);
  if (notice && notice->kind == Notice::Kind::ready)
    notice = forward_signals(signals.writing, notices.reading, has_own_group);
  if (!notice || notice->kind != Notice::Kind::lingering) os::wait_for_exit(supervisor);
  if (!notice) {
    warn("the job's status is unknown: the process that recorded it has died");
    return {kStatusUnknown};
  }
  if (notice->kind == Notice::Kind::unrecorded) become(order.command);
  return {notice->number, notice->was_interrupted};
}

}  // namespace perdix::job
