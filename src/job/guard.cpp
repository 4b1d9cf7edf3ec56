#include "job/guard.hpp"

#include <unistd.h>

#include <csignal>

#include "job/child.hpp"
#include "os/signals.hpp"

namespace perdix::job {
namespace {

// The system signals a group's members one after another.
constexpr timespec kTimeToWitness{0, 20'000'000};

bool send(int pipe, int number) {
  return os::retry([&] { return write(pipe, &number, sizeof number); }) > 0;
}

std::optional<int> receive(int pipe) {
  int number = 0;
  return os::retry([&] { return read(pipe, &number, sizeof number); }) > 0 ? std::optional(number) : std::nullopt;
}

[[noreturn]] void keep_watch(const os::Fd& lifeline, const os::Fd& answers, bool job_has_own_group) {
  try {
    os::close_all_but({lifeline.get(), answers.get()});
    if (job_has_own_group) setsid();
    const std::optional<int> job = receive(lifeline.get());
    while (const std::optional<int> signal = receive(lifeline.get())) {
      sigset_t one;
      sigemptyset(&one);
      sigaddset(&one, *signal);
      send(answers.get(), os::retry([&] { return sigtimedwait(&one, nullptr, &kTimeToWitness); }));
    }
    if (job) signal_job(*job, job_has_own_group, SIGKILL);
  } catch (const std::exception&) {
    std::_Exit(1);
  }
  std::_Exit(0);
}

}  // namespace

Guard::Guard(bool job_has_own_group) {
  os::Pipe lifeline = os::make_pipe();
  os::Pipe answers = os::make_pipe();
  const os::SignalsBlocked for_the_guards_life;
  process_ = fork();
  if (process_ < 0) os::fail("cannot fork");
  if (process_ == 0) keep_watch(lifeline.reading, answers.writing, job_has_own_group);
  lifeline_ = std::move(lifeline.writing);
  answers_ = std::move(answers.reading);
}

Guard::~Guard() {
  // Its answers' pipe says whether it is still there, and its id therefore still its own.
  if (std::uncaught_exceptions() == 0 && !os::wait_for(answers_.get(), 0, std::chrono::seconds(0)))
    kill(process_, SIGKILL);
  lifeline_.reset();
  os::wait_for_exit(process_);
}

void Guard::watch(pid_t job) const { send(lifeline_.get(), job); }

bool Guard::has_witnessed(int signal) const {
  return send(lifeline_.get(), signal) && receive(answers_.get()) == signal;
}

}  // namespace perdix::job
