#pragma once

#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace perdix::capi {

/// Reads a GPU's memory through any driver, with no CUDA runtime. That GPU is current while this lasts, in a mode in
/// which waiting spoils no other CUDA stream's graph capture. It throws an Error that names what the host cannot do.
class GpuReader {
 public:
  /// Throws if the CUDA stream is being captured into a graph, which goes on unharmed.
  GpuReader(int device, CUstream_st* cuda_stream);
  GpuReader(const GpuReader&) = delete;
  GpuReader& operator=(const GpuReader&) = delete;
  ~GpuReader() { leave(); }

  /// After what is queued on the CUDA stream. It waits for that.
  void copy(void* to, std::uintptr_t from, std::size_t bytes) const;

 private:
  void enter(int device);
  void leave() noexcept;

  CUstream_st* cuda_stream_;
  int retained_device_ = -1;  // If its primary context has been pushed.
  int capture_mode_ = -1;     // The thread's own, once that has been changed.
};

}  // namespace perdix::capi
