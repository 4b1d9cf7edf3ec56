#include "os/signals.hpp"

#include <pthread.h>
#include <strings.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace perdix::os {

std::vector<int> catchable_signals() {
  std::vector<int> signals;
  for (int signal = 1; signal <= SIGRTMAX; ++signal) {
    if (signal != SIGKILL && signal != SIGSTOP && (signal <= SIGSYS || signal >= SIGRTMIN)) signals.push_back(signal);
  }
  return signals;
}

std::optional<int> signal_named(const char* name) {
  // glibc has no `sigabbrev_np` before 2.32.
  static constexpr auto kSignals = std::to_array<std::pair<const char*, int>>(
      {{"HUP", SIGHUP},       {"INT", SIGINT},   {"QUIT", SIGQUIT},   {"ILL", SIGILL},   {"TRAP", SIGTRAP},
       {"ABRT", SIGABRT},     {"BUS", SIGBUS},   {"FPE", SIGFPE},     {"KILL", SIGKILL}, {"USR1", SIGUSR1},
       {"SEGV", SIGSEGV},     {"USR2", SIGUSR2}, {"PIPE", SIGPIPE},   {"ALRM", SIGALRM}, {"TERM", SIGTERM},
       {"STKFLT", SIGSTKFLT}, {"CHLD", SIGCHLD}, {"CONT", SIGCONT},   {"STOP", SIGSTOP}, {"TSTP", SIGTSTP},
       {"TTIN", SIGTTIN},     {"TTOU", SIGTTOU}, {"URG", SIGURG},     {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ},
       {"VTALRM", SIGVTALRM}, {"PROF", SIGPROF}, {"WINCH", SIGWINCH}, {"POLL", SIGPOLL}, {"PWR", SIGPWR},
       {"SYS", SIGSYS}});
  for (const auto& [known, number] : kSignals) {
    if (strcasecmp(name, known) == 0) return number;
  }
  return std::nullopt;
}

bool is_for_job_control(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU || signal == SIGCONT;
}

bool is_ignored(int signal) {
  struct sigaction action{};
  return sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

Signals::Signals(const std::vector<int>& numbers, Ignored ignored) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int number : numbers) {
    if (ignored == Ignored::taken || !is_ignored(number)) sigaddset(&watched, number);
  }
  fd_ = Fd::checked(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch for signals");
  pthread_sigmask(SIG_BLOCK, &watched, &blocked_before_);
}

Signals::~Signals() { pthread_sigmask(SIG_SETMASK, &blocked_before_, nullptr); }

std::optional<int> Signals::take() {
  signalfd_siginfo received{};
  if (read(fd_.get(), &received, sizeof received) <= 0) return std::nullopt;
  return static_cast<int>(received.ssi_signo);
}

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace perdix::os
