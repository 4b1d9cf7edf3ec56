// Starting a job's command, and signalling it.
#pragma once

#include <csignal>
#include <optional>

#include "job/recorder.hpp"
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

/// Starts it as a shell would, with `PERDIX_STREAM` added. If it cannot, it ends the stream and throws CannotStart.
pid_t start(os::Command command, Recorder& recorder);

/// Replaces this process with the command, or throws CannotStart.
[[noreturn]] void become(std::vector<std::string> command);

/// The child's exit status, or 128 + N for signal N, if it has ended. It is left unreaped, so that its id and its
/// group's stay its own for as long as signals are sent to them.
std::optional<int> peek_at_exit(pid_t child);

/// Sends a signal to a process and all its descendants, for a job that has no process group of its own.
void signal_tree(pid_t root, int signal);

/// How long output is still read after a job's exit, from processes that it leaves behind.
constexpr std::chrono::milliseconds kTimeForStragglers{250};
/// More than a pipe or a terminal holds. Once so much has been read after its exit, the job's own output has been.
constexpr std::size_t kMostBufferedBytes = std::size_t{1} << 20;

}  // namespace perdix::job
