#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

struct CUstream_st;

namespace perdix::capi {

/// Reads a GPU's memory through any driver, with no CUDA runtime. That GPU is current while this lasts, in a mode in
/// which waiting spoils no other CUDA stream's graph capture. It throws DriverErrors.
class GpuReader {
 public:
  GpuReader(int device, CUstream_st* cuda_stream);
  GpuReader(const GpuReader&) = delete;
  GpuReader& operator=(const GpuReader&) = delete;
  ~GpuReader() { leave(); }

  CUstream_st* cuda_stream() const { return cuda_stream_; }
  /// The id of the graph capture that the CUDA stream is in, if any. Throws if using it would spoil one.
  std::optional<std::uint64_t> capture() const;

  void queue_copy(void* to, std::uintptr_t from, std::size_t bytes) const;
  /// For what is queued on the CUDA stream, which must not be in a capture.
  void wait() const;

 private:
  void enter(int device);
  void leave() noexcept;

  CUstream_st* cuda_stream_;
  int retained_device_ = -1;  // If its primary context has been pushed.
  int capture_mode_ = -1;     // The thread's own, once that has been changed.
};

}  // namespace perdix::capi
