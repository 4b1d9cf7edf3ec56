#include "job/child.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <system_error>

#include "job/preload.hpp"
#include "streams/name.hpp"

namespace perdix::job {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;
constexpr auto kTimeAfterTerm = kTimeToEnd + std::chrono::seconds(2);
constexpr std::chrono::milliseconds kExitPollInterval{20};

pid_t spawn_or_interpret(os::Command command) {
  try {
    return os::spawn(command);
  } catch (const os::SystemError& error) {
    if (error.code() != ENOEXEC) throw;
  }
  // A script with no #! line.
  command.arguments.insert(command.arguments.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@")"});
  return os::spawn(command);
}

std::string cause_of(const std::string& program, int code) {
  const bool is_missing = code == ENOENT && program.find('/') == std::string::npos;
  return is_missing ? "command not found" : std::generic_category().message(code);
}

CannotStart failure_to_run(const std::string& program, int code) {
  return {"cannot run " + streams::quoted(program.substr(0, streams::kLongestName)) + ": " + cause_of(program, code),
          code == ENOENT ? kNotFound : kCannotRun};
}

pid_t start(os::Command command, const std::optional<os::Path>& preload, Recorder& recorder) {
  command.variables.push_back("PERDIX_STREAM=" + recorder.name());
  if (preload) {
    std::ranges::move(preload_variables(*preload), std::back_inserter(command.variables));
    std::ranges::move(kernel_job(recorder.name(), recorder.key()).variables(), std::back_inserter(command.variables));
  }
  try {
    return spawn_or_interpret(command);
  } catch (const os::SystemError& error) {
    const std::string& program = command.arguments.front();
    const CannotStart failure = failure_to_run(program, error.code());
    // The reason is stored, so it quotes nothing of the command line.
    recorder.finish({.reason = "cannot run its command: " + cause_of(program, error.code()), .exit = failure.status()});
    throw CannotStart(failure);
  }
}

}  // namespace

Child::Child(os::Command command, const std::optional<os::Path>& preload, Recorder& recorder)
    : has_own_group_(command.has_own_group),
      leftovers_({command.output, command.errors}),
      id_(start(std::move(command), preload, recorder)) {}

void Child::signal_all(int signal) const {
  if (lingers_) {
    for (const pid_t process : leftovers_.find(has_own_group_ ? std::optional(id_) : std::nullopt))
      kill(process, signal);
    return;
  }
  if (has_own_group_ || !status_) signal_job(id_, has_own_group_, signal);
  if (!status_) return;
  for (const pid_t process : awaited_) kill(process, signal);
}

void Child::kill_on_request(int signal) {
  if (signal == SIGTERM && !status_) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);  // In a container nobody else may reap them, and a zombie counts as alive.
    awaited_until_ = os::Clock::now() + kTimeAfterTerm;
    if (!has_own_group_) awaited_ = os::descendants_of(id_);
  }
  signal_all(signal);
}

std::optional<int> Child::poll() {
  int status = 0;
  for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (reaped != id_) continue;
    if (WIFSTOPPED(status)) {
      stop_ = WSTOPSIG(status);
    } else {
      status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
  }
  std::erase_if(awaited_, [](pid_t process) { return kill(process, 0) != 0; });
  const bool has_others = has_own_group_ ? kill(-id_, 0) == 0 : !awaited_.empty();
  if (awaited_until_ && (!has_others || os::Clock::now() >= *awaited_until_)) awaited_until_.reset();
  return awaited_until_ ? std::nullopt : status_;
}

os::Timeout Child::timeout() const { return status_ && awaited_until_ ? os::Timeout(kExitPollInterval) : std::nullopt; }

void become(const std::vector<std::string>& command) {
  const std::vector<char*> words = os::pointers_to(command);
  std::signal(SIGPIPE, SIG_DFL);
  execvp(words.front(), words.data());
  throw failure_to_run(command.front(), errno);
}

void signal_job(pid_t job, bool has_own_group, int signal) {
  const std::vector<pid_t> descendants = has_own_group ? std::vector<pid_t>() : os::descendants_of(job);
  kill(has_own_group ? -job : job, signal);
  for (const pid_t process : descendants) kill(process, signal);
}

}  // namespace perdix::job
