#include "producer/queued_work.hpp"

#include <algorithm>
#include <thread>

namespace perdix::producer {

using namespace std::chrono_literals;

void poll_until(const std::function<bool()>& condition) {
  const os::Clock::time_point began = os::Clock::now();
  while (!condition()) {
    std::this_thread::sleep_for(std::clamp<os::Clock::duration>((os::Clock::now() - began) / 32, 20us, 10ms));
  }
}

bool await_work(QueuedWork& work, os::Clock::duration timeout) {
  const os::Clock::time_point deadline = os::Clock::now() + timeout;
  poll_until([&] { return work.is_done() || os::Clock::now() > deadline; });
  return work.is_done();
}

}  // namespace perdix::producer
