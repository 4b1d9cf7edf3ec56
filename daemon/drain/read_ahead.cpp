#include "daemon/drain/read_ahead.hpp"

#include <utility>

namespace perdix::daemon {
namespace {

// With fewer, the flood's writer and its clients would lose more than the drain gained.
constexpr unsigned kMinCores = 4;

}  // namespace

ReadAhead::Loan ReadAhead::borrow() {
  if (is_lent_ || cores_ < kMinCores) return nullptr;
  if (!worker_) worker_.emplace("drain-worker");
  is_lent_ = true;
  has_worker_copied_ = false;
  return Loan(this);
}

const ring::CopiedFrames& ReadAhead::overlap(const WorkerThread::Work& write,
                                             const std::function<void(ring::CopiedFrames&)>& copy) {
  ring::CopiedFrames& next = batches_.at(turn_++ % batches_.size());
  const WorkerThread::Work copy_next = [&] { copy(next); };
  if (std::exchange(has_worker_copied_, false)) {
    worker_->share(copy_next, write);
  } else {
    has_worker_copied_ = worker_->share(write, copy_next);
  }
  return next;
}

}  // namespace perdix::daemon
