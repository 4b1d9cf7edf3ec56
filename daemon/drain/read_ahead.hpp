#pragma once

#include <array>
#include <memory>
#include <optional>

#include "daemon/drain/worker_thread.hpp"
#include "ring/frame_reader.hpp"

namespace perdix::daemon {

/// Copies a flood's next batch out of its ring while this one is written. The drain and a worker take turns, each
/// writing the batch that it has copied: another core would fetch those bytes as slowly as from the ring.
///
/// It serves one flood at a time, and takes no thread or memory before the first.
class ReadAhead {
 public:
  struct GiveBack {
    void operator()(ReadAhead* read_ahead) const { read_ahead->is_lent_ = false; }
  };
  using Loan = std::unique_ptr<ReadAhead, GiveBack>;

  explicit ReadAhead(unsigned cores) : cores_(cores) {}

  /// Null if it is lent already, or the host has too few cores to spare a second.
  Loan borrow();

  /// Does both at once. What `copy` fills is returned, and lasts until the end of the next call, or of the loan.
  const ring::CopiedFrames& overlap(const WorkerThread::Work& write,
                                    const std::function<void(ring::CopiedFrames&)>& copy);

 private:
  unsigned cores_;
  bool is_lent_ = false;
  bool has_worker_copied_ = false;  // The batch that is written next.
  std::array<ring::CopiedFrames, 2> batches_;
  std::size_t turn_ = 0;
  std::optional<WorkerThread> worker_;
};

}  // namespace perdix::daemon
