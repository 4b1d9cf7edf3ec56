#pragma once

#include <perdix/device/runtime.hpp>

namespace perdix {

/// Names a CUDA stream without owning it.
class CudaStreamView {
 public:
  /// The default stream.
  constexpr CudaStreamView() noexcept = default;
  /// Someone else's CUDA stream. Its GPU must be current when it is launched on or timed.
  constexpr CudaStreamView(cudaStream_t handle) noexcept : handle_(handle) {}

  constexpr cudaStream_t get() const noexcept { return handle_; }
  /// The GPU of the CudaStream that this came from, else `kNoDevice`.
  constexpr int device() const noexcept { return device_; }

  /// Waits for all work queued so far.
  void synchronize() const;

 private:
  friend class CudaStream;

  cudaStream_t handle_ = nullptr;
  // Remembered rather than asked for, so that a launch makes no query that could break a graph capture.
  int device_ = kNoDevice;
};

/// Owns a CUDA stream on the GPU that was current when it was made. It never waits for the default stream.
class CudaStream {
 public:
  CudaStream();
  CudaStream(CudaStream&& other) noexcept;
  CudaStream& operator=(CudaStream&& other) noexcept;
  /// Does not wait: work already queued still runs.
  ~CudaStream();

  cudaStream_t get() const noexcept { return view_.get(); }
  int device() const noexcept { return view_.device(); }

  /// Waits for all work queued so far.
  void synchronize() const { view_.synchronize(); }

  operator CudaStreamView() const& noexcept { return view_; }
  operator CudaStreamView() const&& = delete;

 private:
  CudaStreamView view_;
};

}  // namespace perdix
