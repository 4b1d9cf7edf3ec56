// A job's processes: starting them, signalling them and seeing them end.
#pragma once

#include <csignal>
#include <optional>

#include "job/leftovers.hpp"
#include "job/recorder.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"

namespace perdix::job {

/// The command cannot be run.
class CannotStart : public Error {
 public:
  CannotStart(const std::string& what, int status) : Error(what), status_(status) {}
  /// 127 if it was not found, and otherwise 126.
  int status() const { return status_; }

 private:
  int status_;
};

/// What `perdix run` exits with when it leaves without the job's status. `env` and `timeout` use it in the same way.
constexpr int kStatusUnknown = 125;

struct Exit {
  int status = 0;
  bool was_interrupted = false;  // The user has pressed Ctrl-C.
};

class Child {
 public:
  /// Starts it as a shell would, with `PERDIX_STREAM` added, and the library to preload if there is one. If it cannot,
  /// it ends the stream and throws CannotStart.
  Child(os::Command command, const std::optional<os::Path>& preload, Recorder& recorder);

  pid_t id() const { return id_; }

  /// To its process group, or if it has none of its own, to it and its descendants.
  void signal_all(int signal) const;
  /// The same for `perdix kill`. After TERM the job is over only once all of those have gone, or KILL has had its turn:
  /// a launch script dies at once, while the program under it is still saving.
  void kill_on_request(int signal);

  /// The job is over, but its output is still open. From now on signals go to the processes that it has left behind.
  void linger() { lingers_ = true; }
  bool lingers() const { return lingers_; }
  /// As `Leftovers::forget_outputs`. From now on only those in its group are found.
  void forget_outputs() { leftovers_.forget_outputs(); }

  /// Call it at each SIGCHLD, and after `timeout`. Once the job is over, its exit status, or 128 + N for signal N.
  std::optional<int> poll();
  os::Timeout timeout() const;
  /// The signal that has stopped it since the last call, if any.
  std::optional<int> take_stop() { return std::exchange(stop_, std::nullopt); }

 private:
  bool has_own_group_;
  bool lingers_ = false;
  Leftovers leftovers_;
  pid_t id_;
  std::optional<int> status_;
  std::optional<int> stop_;
  std::optional<os::Clock::time_point> awaited_until_;
  std::vector<pid_t> awaited_;  // Where there is no group to watch.
};

/// Replaces this process with the command, or throws CannotStart.
[[noreturn]] void become(const std::vector<std::string>& command);

/// Whether a program that gets this signal is expected to end.
constexpr bool asks_to_end(int signal) {
  return signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGABRT;
}

/// What `perdix kill` allows between TERM and KILL.
constexpr std::chrono::seconds kTimeToEnd{10};

/// Sends a signal to a process's group, or to it and all its descendants.
void signal_job(pid_t job, bool has_own_group, int signal);

/// How long a job's status is held back for its output to close, so that a `tee` can write its last lines first.
constexpr std::chrono::milliseconds kTimeForStragglers{250};
/// More than a pipe or a terminal holds. Once so much has been read after its exit, the job's own output has been.
constexpr std::size_t kMaxBufferedBytes = std::size_t{1} << 20;

}  // namespace perdix::job
