#pragma once

#include <functional>
#include <memory>

#include "os/clock.hpp"

namespace perdix::producer {

/// What had been queued on a GPU at some moment. Any thread may ask about it.
class QueuedWork {
 public:
  QueuedWork() = default;
  QueuedWork(const QueuedWork&) = delete;
  QueuedWork& operator=(const QueuedWork&) = delete;
  virtual ~QueuedWork() = default;

  /// True too once its context has failed or gone.
  virtual bool is_done() = 0;
};

using Work = std::shared_ptr<QueuedWork>;

/// Polls until `condition` holds. It notices that at most a 32nd of the wait late, and at once after `wake_pollers`.
void poll_until(const std::function<bool()>& condition);
void wake_pollers();

/// Whether the work is done within `timeout`.
bool await_work(QueuedWork& work, os::Clock::duration timeout);

}  // namespace perdix::producer
