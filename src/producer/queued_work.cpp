#include "producer/queued_work.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

namespace perdix::producer {

using namespace std::chrono_literals;

namespace {

struct Pollers {
  std::mutex mutex;
  std::condition_variable woken;
  std::atomic<unsigned> wakings = 0;
};

Pollers& pollers() {
  static auto* const all = new Pollers;  // Never destroyed: the exit waits for kernels.
  return *all;
}

}  // namespace

void poll_until(const std::function<bool()>& condition) {
  const os::Clock::time_point began = os::Clock::now();
  for (;;) {
    const unsigned seen = pollers().wakings;
    if (condition()) return;
    std::unique_lock held(pollers().mutex);
    pollers().woken.wait_for(held, std::clamp<os::Clock::duration>((os::Clock::now() - began) / 32, 20us, 10ms),
                             [&] { return pollers().wakings != seen; });
  }
}

void wake_pollers() {
  const std::scoped_lock held(pollers().mutex);
  ++pollers().wakings;
  pollers().woken.notify_all();
}

bool await_work(QueuedWork& work, os::Clock::duration timeout) {
  const os::Clock::time_point deadline = os::Clock::now() + timeout;
  poll_until([&] { return work.is_done() || os::Clock::now() > deadline; });
  return work.is_done();
}

}  // namespace perdix::producer
