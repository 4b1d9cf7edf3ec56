#pragma once

#include <cuda_runtime_api.h>

#include <new>
#include <perdix/error.hpp>

namespace perdix {

/// A CUDA call failed. `what()` names the call and the cause.
class CudaError : public Error {
 public:
  CudaError(cudaError_t code, const char* call);

  cudaError_t code() const noexcept { return code_; }

 private:
  cudaError_t code_;
};

/// The `device()` of an empty buffer, and of a CUDA stream that is known only by its handle.
inline constexpr int kNoDevice = -1;

/// The number of GPUs that can be used: 0 where there is no driver.
int device_count() noexcept;

/// The calling thread's current GPU.
int current_device();

/// Waits for all work on the current GPU.
void synchronize_device();

namespace detail {

/// Throws CudaError on failure, having cleared the runtime's last error so that no later call is blamed for it.
void check(cudaError_t status, const char* call);

/// `check` for destructors: clears a failure and reports whether the call succeeded.
bool tolerate(cudaError_t status) noexcept;

/// Makes a GPU current until the end of the scope. `kNoDevice` changes nothing.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  /// For destructors: where the GPU cannot be made current, changes nothing.
  DeviceGuard(int device, std::nothrow_t) noexcept;
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int previous_ = kNoDevice;
};

}  // namespace detail
}  // namespace perdix
