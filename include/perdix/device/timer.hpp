#pragma once

#include <chrono>
#include <memory>
#include <perdix/device/cuda_stream.hpp>
#include <type_traits>

namespace perdix {

/// Measures, with events, how long the GPU takes over the work queued on one CUDA stream between two calls.
class CudaTimer {
 public:
  explicit CudaTimer(CudaStreamView stream = {});

  /// Marks the beginning, without waiting. A timer can be started any number of times.
  void start();
  /// Marks the end, waits for it, and gives the time since the last `start`.
  std::chrono::duration<double> stop();

 private:
  struct DestroyEvent {
    void operator()(cudaEvent_t event) const noexcept;
  };
  using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, DestroyEvent>;

  Event create_event() const;

  CudaStreamView stream_;
  int device_;
  Event begin_;
  Event end_;
  bool started_ = false;
};

}  // namespace perdix
