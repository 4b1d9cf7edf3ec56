#pragma once

#include <perdix/device.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <vector>

#include "device/driver.hpp"
#include "producer/context_marker.hpp"
#include "producer/queued_work.hpp"
#include "producer/secluded_memory.hpp"

namespace perdix::producer {

/// A context of the program's that perdix has rings in. The object is never destroyed, though the context may be.
class CudaContext {
 public:
  /// Enters the context until the end of the scope, if it still exists. A cudaDeviceReset waits for that.
  class Use {
   public:
    explicit Use(CudaContext& context);
    cudaError_t status() const { return scope_ ? scope_->status() : cudaErrorContextIsDestroyed; }
    explicit operator bool() const { return status() == cudaSuccess; }

   private:
    std::shared_lock<std::shared_mutex> held_;
    std::optional<detail::driver::ContextScope> scope_;
  };

  /// The calling thread's. A thread with none gets its current GPU's primary context, as from any call to the runtime.
  /// The first call for a context waits for the kernels in it. If it fails, later calls throw the same at once.
  static CudaContext& current();
  /// Null unless perdix has used the context that now has this handle.
  static CudaContext* find(void* handle);
  /// Those that still exist.
  static std::vector<CudaContext*> all();

  /// No other context of this process has had it, or will.
  std::uint64_t id() const { return id_; }
  void* handle() const { return handle_; }
  /// If another thread is destroying it, this waits for that.
  bool exists() const;

  /// All that is queued in the context now.
  Work mark_all() { return marker_.mark(); }
  /// What is queued on a CUDA stream now. Call it under a Use, outside any capture of that CUDA stream.
  Work mark_stream(cudaStream_t cuda_stream);

  /// Memory that lasts as long as the context. Call it under a Use.
  template <class T>
  DeviceSpan<T> allocate(std::size_t count) {
    const std::scoped_lock held(mutex_);
    return memory_.allocate<T>(count);
  }

  /// Takes what owns memory in the context. Freeing that would wait for all its kernels, so it is left to `tidy`.
  void discard(std::shared_ptr<void> owner);
  /// Does the chores that wait for all kernels, if there are some to do and no kernel is queued.
  void tidy() noexcept;

  /// Calls cudaDeviceReset while none of perdix's threads is in the context. Its rings have been emptied.
  cudaError_t reset(cudaError_t (*device_reset)());
  bool was_emptied_and_reset() const { return was_emptied_and_reset_; }

 private:
  class EventWork;

  CudaContext(void* handle, std::uint64_t id);

  void* handle_;
  std::uint64_t id_;
  SecludedMemory memory_;
  // A destroyed context's handles dangle, so its end is told from the end of this allocation.
  DeviceSpan<char> witness_ = memory_.allocate<char>(1);
  std::uint64_t witness_id_ = detail::driver::allocation_id(witness_.data());
  std::shared_mutex resetting_;  // Uses nest, which glibc's lock allows: a waiting writer keeps no reader out.
  std::atomic<bool> was_emptied_and_reset_ = false;
  ContextMarker marker_{*this};

  std::mutex mutex_;
  std::vector<cudaEvent_t> spare_events_;
  std::vector<std::shared_ptr<void>> discarded_;
};

}  // namespace perdix::producer
