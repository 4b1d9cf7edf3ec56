// The threads that look after history beside the drain. Each sleeps for as long as it has nothing to do.
#pragma once

#include <atomic>
#include <thread>

#include "daemon/drain/drain.hpp"

namespace perdix::daemon {

class SyncThread {
 public:
  explicit SyncThread(history::Store& store);
  /// Syncs what is left first.
  ~SyncThread();

 private:
  history::Store& store_;
  std::thread thread_;
};

/// Compresses closed segments, one at a time, while little is being written.
class CompressionThread {
 public:
  CompressionThread(history::Store& store, Drain& drain);
  ~CompressionThread();

 private:
  void run();
  /// Whether little has been written since the last call.
  bool is_load_low();
  void compress(const history::SegmentName& name);

  history::Store& store_;
  Drain& drain_;
  std::atomic<bool> cancelled_ = false;
  os::Clock::time_point looked_at_;
  u64 stored_then_ = 0;
  std::thread thread_;
};

}  // namespace perdix::daemon
