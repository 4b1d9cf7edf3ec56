#include "job/child.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "streams/name.hpp"

namespace perdix::job {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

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

CannotStart failure_to_run(const std::string& program, int code) {
  const bool is_missing = code == ENOENT && program.find('/') == std::string::npos;
  return {"cannot run " + streams::quoted(program.substr(0, streams::kLongestName)) + ": " +
              (is_missing ? "command not found" : std::generic_category().message(code)),
          code == ENOENT ? kNotFound : kCannotRun};
}

}  // namespace

pid_t start(os::Command command, Recorder& recorder) {
  command.variables.push_back("PERDIX_STREAM=" + recorder.name());
  try {
    return spawn_or_interpret(command);
  } catch (const os::SystemError& error) {
    const CannotStart failure = failure_to_run(command.arguments.front(), error.code());
    recorder.finish({.reason = failure.what(), .exit = failure.status()});
    throw CannotStart(failure);
  }
}

void become(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGPIPE, SIG_DFL);
  execvp(words.front(), words.data());
  throw failure_to_run(command.front(), errno);
}

std::optional<int> peek_at_exit(pid_t child) {
  siginfo_t ended{};
  if (waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0) os::fail("cannot wait for the job");
  if (ended.si_pid == 0) return std::nullopt;
  return ended.si_code == CLD_EXITED ? ended.si_status : 128 + ended.si_status;
}

void signal_tree(pid_t root, int signal) {
  const std::vector<pid_t> descendants = os::descendants_of(root);
  kill(root, signal);
  for (const pid_t process : descendants) kill(process, signal);
}

}  // namespace perdix::job
