#pragma once

#include <mutex>
#include <vector>

#include "producer/queued_work.hpp"

namespace perdix::producer {

class CudaContext;

/// Follows the work that is queued in a context, on all its CUDA streams.
///
/// Every call that CUDA offers for that spoils the graph captures in the context. Unloading an empty module does not:
/// it waits for just the work that was queued before it, and holds no other call up. So each mark is a thread that
/// unloads one from a stock. Loading one waits too, but holds up other threads' launches, so the stock is refilled
/// while the context is idle. A driver that does not behave like this gets cuCtxSynchronize.
class ContextMarker {
 public:
  /// With the context current. It waits for the kernels there.
  explicit ContextMarker(CudaContext& context);

  Work mark();

  bool is_running_low();
  /// Whether a mark passes at once.
  bool is_idle();
  /// With the context current. It waits for the kernels there.
  void refill();

 private:
  class Mark;

  void await_queued_work(Mark& mark);
  void run(std::shared_ptr<Mark> mark);

  CudaContext& context_;
  bool uses_modules_;
  std::mutex mutex_;
  std::vector<void*> modules_;
  unsigned threads_ = 0;
  std::shared_ptr<Mark> next_;  // Shared by all who ask while no thread is free.
};

}  // namespace perdix::producer
