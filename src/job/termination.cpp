#include "job/termination.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>

#include "os/signals.hpp"
#include "protocol/job_connection.hpp"

namespace perdix::job {
namespace {

using protocol::kTimeToEnd;

// The rest must have their TERM, and time to act on it, however long the foreground program takes.
constexpr auto kTimeForForeground = kTimeToEnd / 2;
// A process that waits for a disk or a GPU can outlast KILL.
constexpr auto kTimeToGiveUp = kTimeToEnd + std::chrono::seconds(2);

bool has_only_options(pid_t process) {
  std::ifstream words("/proc/" + std::to_string(process) + "/cmdline");
  std::string word;
  std::getline(words, word, '\0');
  while (std::getline(words, word, '\0')) {
    if (!word.starts_with('-')) return false;
  }
  return true;
}

/// A shell with job control cannot be stopped from its terminal, and only a hang-up ends it. Most ignore TERM, but bash
/// 4 catches it and does nothing. Any other program must be spared the hang-up, which would cut its saving short.
bool is_interactive_shell(const os::ProcessState& process) {
  if (process.id != process.group) return false;
  if (process.ignores(SIGTSTP) && process.ignores(SIGTTOU) && process.ignores(SIGTERM)) return true;
  // At each prompt, readline catches these for a moment.
  const auto withstands = [&](int signal) { return process.ignores(signal) || process.catches(signal); };
  return withstands(SIGTSTP) && withstands(SIGTTOU) && process.name.ends_with("sh") && has_only_options(process.id);
}

bool is_among(const Termination::Processes& processes, const os::ProcessState& process) {
  return std::ranges::any_of(processes, [&](const os::ProcessState& each) { return each.is_same_as(process); });
}

}  // namespace

Termination::Termination(Targets targets, Manner manner) : targets_(std::move(targets)), manner_(manner) {
  if (manner == Manner::escalate) hold_shells();
  enter(manner == Manner::kill ? Stage::killing : Stage::foreground);
}

/// Or a shell would go on to its next command once its foreground program has ended.
void Termination::hold_shells() {
  std::ranges::copy_if(targets_.members(), std::back_inserter(shells_), is_interactive_shell);
  for (const os::ProcessState& shell : shells_) os::signal_process(shell, SIGSTOP);
}

/// An editor that was suspended stops again when it touches the terminal on its way out, until it is in the foreground.
/// The one that has stopped can be a child that it has started since its TERM.
void Termination::lend_terminal() const {
  for (const os::ProcessState& process : targets_.members()) {
    if (!process.is_stopped || is_among(shells_, process)) continue;
    const os::Fd terminal(open("/dev/tty", O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    const os::SignalsBlocked as_it_is_in_the_background;
    tcsetpgrp(terminal.get(), process.group);
    kill(-process.group, SIGCONT);
    return;
  }
}

Termination::Processes Termination::everyone() const {
  Processes all = targets_.members();
  std::ranges::move(targets_.outsiders(), std::back_inserter(all));
  return all;
}

/// A signal to a whole group also reaches a child that is being forked.
void Termination::terminate(const Processes& processes) {
  std::set<pid_t> groups;
  for (const os::ProcessState& process : processes) {
    const bool has_jobs_group = stage_ != Stage::outsiders && process.group != getpgrp();
    if (!has_jobs_group) {
      os::signal_process(process, SIGTERM);
    } else if (!groups.contains(process.group) && os::is_alive(process)) {
      groups.insert(process.group);
      kill(-process.group, SIGTERM);
    }
    awaited_.push_back(process);
  }
  if (manner_ != Manner::escalate) return;
  // One that is stopped could not act on TERM.
  for (const os::ProcessState& process : processes) os::signal_process(process, SIGCONT);
}

void Termination::enter(Stage stage) {
  stage_ = stage;
  if (stage == Stage::foreground || stage == Stage::background) {
    Processes chosen = targets_.members();
    std::erase_if(chosen, [&](const os::ProcessState& process) {
      const bool is_in_front = !targets_.foreground || process.group == targets_.foreground;
      return is_among(shells_, process) || is_in_front != (stage == Stage::foreground);
    });
    terminate(chosen);
  } else if (stage == Stage::shells) {
    for (const int signal : {SIGHUP, SIGCONT}) {
      for (const os::ProcessState& shell : shells_) os::signal_process(shell, signal);
    }
    awaited_ = shells_;
  } else if (stage == Stage::outsiders) {
    terminate(targets_.outsiders());
  } else {
    awaited_ = everyone();
    if (stage != Stage::killing) return;
    for (const os::ProcessState& process : awaited_) os::signal_process(process, SIGKILL);
  }
}

bool Termination::advance() {
  const os::Clock::duration spent = os::Clock::now() - began_;
  if (spent >= kTimeToGiveUp && (stage_ == Stage::killing || manner_ == Manner::term)) return false;
  if (manner_ == Manner::escalate && stage_ != Stage::killing && spent >= kTimeToEnd) enter(Stage::killing);
  if (manner_ == Manner::escalate && stage_ == Stage::foreground && spent >= kTimeForForeground)
    enter(Stage::background);
  if (manner_ == Manner::escalate && stage_ == Stage::background && targets_.has_terminal) lend_terminal();
  for (;;) {
    while (!awaited_.empty() && !os::is_alive(awaited_.back())) awaited_.pop_back();
    if (!awaited_.empty()) return true;
    if (stage_ >= Stage::stragglers) {
      enter(stage_);
      return !awaited_.empty();
    }
    // What a stage's processes have started meanwhile belongs to their saving, so it is waited for and gets no TERM.
    if (stage_ <= Stage::background) {
      awaited_ = targets_.members();
      std::erase_if(awaited_, [&](const os::ProcessState& process) {
        const bool has_had_turn = stage_ == Stage::background || process.group == targets_.foreground;
        return is_among(shells_, process) || !has_had_turn;
      });
    }
    if (awaited_.empty()) enter(static_cast<Stage>(static_cast<int>(stage_) + 1));
  }
}

}  // namespace perdix::job
