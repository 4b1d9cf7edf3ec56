// A job's processes: starting them, signalling them and seeing them end.
#pragma once

#include <csignal>
#include <optional>

#include "job/leftovers.hpp"
#include "job/recorder.hpp"
#include "job/termination.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "protocol/messages.hpp"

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

inline constexpr const char* kShellLineAdvice = "a line for the shell needs one, as in: perdix run -- sh -c 'a | b'";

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
  /// For a request on the job's socket. TERM and KILL go to all of its processes, first to the `foreground` group of
  /// its terminal. The job is then over only once they have all gone: a launch script dies at once, while the program
  /// under it is still saving.
  void signal_on_request(const protocol::Signal& request, std::optional<pid_t> foreground = std::nullopt);
  /// The user has asked for a signal that is sent in another way, as by hanging up the terminal.
  void note_request(int signal);
  /// Whether such a request is still being carried out.
  bool is_being_ended() const { return termination_.has_value(); }
  /// Whether `perdix kill` or a forced stop has ended it.
  bool was_killed() const { return was_killed_; }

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
  struct Request {
    int signal;
    os::Clock::time_point expires;
  };

  void reap();
  std::optional<pid_t> own_group() const;
  Termination::Processes members() const;
  Termination::Processes outsiders() const;

  Recorder& recorder_;
  bool has_own_group_;
  bool has_own_session_;
  bool lingers_ = false;
  Leftovers leftovers_;
  pid_t id_;
  std::optional<int> status_;
  std::optional<int> stop_;
  std::optional<Request> last_request_;
  bool was_killed_ = false;
  std::optional<Termination> termination_;
};

/// Replaces this process with the command, or throws CannotStart.
[[noreturn]] void become(const std::vector<std::string>& command);

/// Whether a program that gets this signal is expected to end.
constexpr bool asks_to_end(int signal) {
  return signal == SIGTERM || signal == SIGKILL || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGABRT;
}

/// Sends a signal to a process's group, or to it and all its descendants.
void signal_job(pid_t job, bool has_own_group, int signal);

/// How long a job's status is held back for its output to close, so that a `tee` can write its last lines first.
constexpr std::chrono::milliseconds kTimeForStragglers{250};
/// More than a pipe or a terminal holds. Once so much has been read after its exit, the job's own output has been.
constexpr std::size_t kMaxBufferedBytes = std::size_t{1} << 20;

}  // namespace perdix::job
