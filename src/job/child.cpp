#include "job/child.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <system_error>

#include "job/preload.hpp"
#include "protocol/job_connection.hpp"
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

std::string cause_of(const std::string& program, int code) {
  const bool is_missing = code == ENOENT && program.find('/') == std::string::npos;
  return is_missing ? "command not found" : std::generic_category().message(code);
}

CannotStart failure_to_run(const std::string& program, int code) {
  const bool is_shell_line = code != EACCES && program.find_first_of(" \t\n|&;<>$*`") != std::string::npos;
  return {"cannot run " + streams::quoted(program.substr(0, streams::kLongestName)) + ": " + cause_of(program, code) +
              (is_shell_line ? std::string("; ") + kShellLineAdvice : ""),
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
    : recorder_(recorder),
      has_own_group_(command.has_own_group),
      has_own_session_(command.takes_foreground),
      leftovers_({command.output, command.errors}),
      id_(start(std::move(command), preload, recorder)) {}

/// Once the job has been reaped and its group has emptied, its id can go to a stranger.
std::optional<pid_t> Child::own_group() const {
  if (!has_own_group_ || (status_ && getpgid(id_) >= 0)) return std::nullopt;
  return id_;
}

/// A wrapped job shares its launcher's session, where only its group and its descendants are its own.
Termination::Processes Child::members() const {
  const pid_t session = getsid(0);
  const std::optional<pid_t> group = own_group();
  const std::vector<pid_t> descendants = has_own_session_ ? std::vector<pid_t>() : os::descendants_of(getpid());
  Termination::Processes found;
  for (const pid_t process : os::all_processes()) {
    if (getsid(process) != session) continue;
    const std::optional<os::ProcessState> state = os::state_of(process);
    if (!state || state->has_ended) continue;
    // A holder's own group has only itself, and for a moment a daemon that it starts.
    const bool is_member = has_own_session_ ? state->group != getpgrp()
                                            : state->group == group || std::ranges::count(descendants, process) != 0;
    if (is_member) found.push_back(*state);
  }
  std::ranges::sort(found, {}, [](const os::ProcessState& each) { return std::pair(std::stoull(each.born), each.id); });
  return found;
}

Termination::Processes Child::outsiders() const {
  const Termination::Processes own = members();
  Termination::Processes found;
  for (const pid_t process : os::all_processes()) {
    if (process == getpid() || std::ranges::count(own, process, &os::ProcessState::id) != 0) continue;
    if (!leftovers_.is_held_by(process)) continue;
    const std::optional<os::ProcessState> state = os::state_of(process);
    const bool is_holders = state && has_own_session_ && state->group == getpgrp();
    if (state && !state->has_ended && !is_holders) found.push_back(*state);
  }
  return found;
}

void Child::signal_all(int signal) const {
  if (!status_) return signal_job(id_, has_own_group_, signal);
  const std::optional<pid_t> group = own_group();
  for (const os::ProcessState& process : members()) {
    const bool is_meant = !has_own_group_ || process.group == group || (lingers_ && leftovers_.is_held_by(process.id));
    if (is_meant) os::signal_process(process, signal);
  }
  if (!lingers_) return;
  for (const os::ProcessState& process : outsiders()) os::signal_process(process, signal);
}

void Child::note_request(int signal) {
  reap();
  if (signal != SIGCONT) last_request_ = {signal, os::Clock::now() + protocol::kTimeToEnd};
}

void Child::signal_on_request(const protocol::Signal& request, std::optional<pid_t> foreground) {
  using Manner = Termination::Manner;
  const int signal = request.number;
  if (request.is_passed_on) return signal_all(signal);
  note_request(signal);
  was_killed_ |= !status_ && (request.escalates || signal == SIGKILL);
  if (request.escalates || signal == SIGKILL) recorder_.announce_kill();
  if (signal != SIGTERM && signal != SIGKILL) return signal_all(signal);
  // A second TERM could cut a program's saving short, and must not put KILL off.
  if (signal == SIGTERM && termination_ && termination_->manner() != Manner::term) return;
  if (!has_own_session_) prctl(PR_SET_CHILD_SUBREAPER, 1);  // Orphans then stay among the descendants.
  const Manner after_term = request.escalates ? Manner::escalate : Manner::term;
  termination_.emplace(Termination::Targets{[this] { return members(); }, [this] { return outsiders(); },
                                            foreground ? foreground : own_group(), has_own_session_},
                       signal == SIGKILL ? Manner::kill : after_term);
}

void Child::reap() {
  int status = 0;
  for (pid_t reaped = 0; (reaped = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (reaped != id_ || status_) continue;
    if (WIFSTOPPED(status)) {
      stop_ = WSTOPSIG(status);
      continue;
    }
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (!last_request_ || os::Clock::now() >= last_request_->expires) continue;
    // A job that dies of another signal, or long after this one, has some other cause.
    const int signal = last_request_->signal;
    was_killed_ |= status_ == 128 + signal || (asks_to_end(signal) && WIFEXITED(status));
  }
}

std::optional<int> Child::poll() {
  if (termination_ && !termination_->advance()) termination_.reset();
  reap();
  return termination_ ? std::nullopt : status_;
}

os::Timeout Child::timeout() const { return termination_ ? os::Timeout(Termination::kInterval) : std::nullopt; }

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
