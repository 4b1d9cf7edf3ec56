#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

#include "os/clock.hpp"

namespace perdix::producer {

/// cudaDeviceSynchronize with a deadline. CUDA has none, so a thread makes the call, and is left behind if need be.
class DeviceWaiter {
 public:
  explicit DeviceWaiter(int device);

  std::uint64_t mark();
  /// Once a wait has run out, later ones do not wait until the GPU has got further.
  bool await(std::uint64_t mark, os::Clock::time_point deadline);

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable progressed;
    std::uint64_t marked = 0;
    std::uint64_t finished = 0;
    bool running = false;
    bool overdue = false;
  };

  static void synchronize(int device, Shared& shared);

  int device_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace perdix::producer
