#include "ring/poller.hpp"

#include <sys/prctl.h>

#include <utility>

#include "os/clock.hpp"
#include "os/process.hpp"
#include "ring/polling.hpp"

namespace perdix::ring {

Poller::Poller(const char* name, std::function<Step()> step)
    : step_(std::move(step)), thread_(os::background_thread(name, [this] { run(); })) {}

void Poller::hurry() {
  const std::scoped_lock held(mutex_);
  is_hurried_ = true;
  woken_.notify_one();
}

void Poller::stop() {
  std::call_once(joined_, [this] {
    {
      const std::scoped_lock held(mutex_);
      is_stopping_ = true;
      woken_.notify_one();
    }
    thread_.join();
  });
}

void Poller::run() {
  prctl(PR_SET_TIMERSLACK, kPollingSlackNanoseconds);
  os::Clock::time_point active_at = os::Clock::now();
  for (Step step = step_(); step != Step::finished; step = step_()) {
    std::unique_lock held(mutex_);
    if (step == Step::idle) {
      woken_.wait_for(held, poll_interval(os::Clock::now() - active_at),
                      [this] { return is_hurried_ || is_stopping_; });
    }
    if (is_stopping_) return;
    if (std::exchange(is_hurried_, false) || step == Step::moved) active_at = os::Clock::now();
  }
}

}  // namespace perdix::ring
