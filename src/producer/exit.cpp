#include "producer/exit.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <mutex>

#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/exit_status.hpp"
#include "producer/last_words.hpp"
#include "producer/options.hpp"

namespace perdix::producer {
namespace {

constexpr std::chrono::milliseconds kSilentWait = std::chrono::seconds(10);

std::atomic<bool> is_interrupted = false;
std::atomic<std::chrono::milliseconds> wait_limit = kForEver;

/// Catches SIGINT while it lasts, unless the program ignores that.
class InterruptCatcher {
 public:
  InterruptCatcher() {
    is_interrupted = false;
    sigaction(SIGINT, nullptr, &previous_);
    if (previous_.sa_handler == SIG_IGN) return;
    struct sigaction action{};
    action.sa_handler = [](int) { is_interrupted = true; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
  }
  InterruptCatcher(const InterruptCatcher&) = delete;
  InterruptCatcher& operator=(const InterruptCatcher&) = delete;
  ~InterruptCatcher() { sigaction(SIGINT, &previous_, nullptr); }

 private:
  struct sigaction previous_{};
};

struct ExitingCore {
  detail::ProducerCore* core;
  Marks marks;
};

void await_kernels(const std::vector<ExitingCore>& all, Exit exit) {
  const InterruptCatcher catcher;
  const auto is_finished = [](const ExitingCore& exiting) { return are_done(exiting.marks); };
  const auto is_stopped = [] { return is_interrupted.load(); };
  const os::Clock::time_point began = os::Clock::now();
  for (const auto& [core, marks] : all) {
    const auto timeout =
        std::min({core->patience(), wait_limit.load(), exit == Exit::failing ? kForEver : kSilentWait});
    core->await_marks(marks, began + timeout, is_stopped);
  }
  if (exit != Exit::clean || wait_limit.load() != kForEver || is_stopped() || std::ranges::all_of(all, is_finished))
    return;
  warn("waiting for kernels to finish before the exit; Ctrl-C ends the wait");
  poll_until([&] { return is_stopped() || std::ranges::all_of(all, is_finished); });
}

}  // namespace

bool finish_kernels(Exit exit) {
  if (exit == Exit::abrupt) {
    await_last_words();
    return true;
  }
  std::vector<ExitingCore> all;
  for (detail::ProducerCore* core : all_cores()) all.push_back({core, core->mark_all_kernels()});
  await_kernels(all, exit);

  bool have_finished = true;
  for (const auto& [core, marks] : all) {
    const bool is_finished = are_done(marks);
    have_finished = have_finished && is_finished;
    if (is_finished || exit != Exit::unknown || is_interrupted) core->stop_waiting_for_kernels(marks);
  }
  if (is_interrupted) {
    for (const auto& [core, marks] : all) core->close();
    std::fflush(nullptr);
    std::raise(SIGINT);
  }
  return have_finished;
}

void limit_wait_at_exit(std::chrono::milliseconds limit) { wait_limit = limit; }

void finish_kernels_at_exit(void (*afterwards)(bool)) {
  static std::atomic<void (*)(bool)> then = nullptr;
  void (*none)(bool) = nullptr;
  then.compare_exchange_strong(none, afterwards);
  static std::once_flag once;
  std::call_once(once, [] {
    const auto handler = [](int status, void*) {
      try {
        const bool have_finished = finish_kernels(status == 0 ? Exit::clean : Exit::failing);
        if (auto* const call = then.load()) call(have_finished);
      } catch (const std::exception& error) {
        warn(std::string("cannot wait for kernels at the exit: ") + error.what());
      }
    };
    at_exit(handler);
  });
}

}  // namespace perdix::producer
