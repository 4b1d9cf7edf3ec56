#include "daemon/drain/worker_thread.hpp"

#include <system_error>

#include "os/clock.hpp"
#include "os/process.hpp"

namespace perdix::daemon {
namespace {

// About the time that a disk's cache takes for a batch, at 3 GB/s.
constexpr std::chrono::microseconds kLongestSpin{300};

std::exception_ptr failure_of(const WorkerThread::Work& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// Leaves the core to its other hardware thread.
void spin_once() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

WorkerThread::WorkerThread(const char* name) {
  try {
    thread_ = os::background_thread(name, [this] { serve(); });
  } catch (const std::system_error&) {
    return;
  }
}

WorkerThread::~WorkerThread() {
  change_to(State::stopping);
  if (thread_.joinable()) thread_.join();
}

bool WorkerThread::share(const Work& mine, const Work& theirs) {
  theirs_ = &theirs;
  change_to(State::offered);
  const std::exception_ptr failure = failure_of(mine);
  const bool is_shared = !claim(State::idle);
  if (is_shared) {
    await_end_of(State::taken);
  } else {
    their_failure_ = failure_of(theirs);
  }
  if (failure || their_failure_) std::rethrow_exception(failure ? failure : their_failure_);
  return is_shared;
}

void WorkerThread::serve() {
  while (await_end_of(State::idle) != State::stopping) {
    if (!claim(State::taken)) continue;
    their_failure_ = failure_of(*theirs_);
    change_to(State::idle);
  }
}

void WorkerThread::change_to(State state) {
  {
    const std::scoped_lock held(mutex_);
    state_ = state;
  }
  changed_.notify_all();
}

/// Nobody waits for an offer to end, so this wakes nobody.
bool WorkerThread::claim(State state) {
  State offered = State::offered;
  return state_.compare_exchange_strong(offered, state);
}

WorkerThread::State WorkerThread::await_end_of(State state) {
  for (const auto end = os::Clock::now() + kLongestSpin; os::Clock::now() < end; spin_once()) {
    if (const State now = state_; now != state) return now;
  }
  std::unique_lock held(mutex_);
  changed_.wait(held, [&] { return state_ != state; });
  return state_;
}

}  // namespace perdix::daemon
