#include <perdix/device/runtime.hpp>
#include <string>

#include "device/driver.hpp"

namespace perdix {
namespace {

std::string explain(cudaError_t code) {
  switch (code) {
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      return detail::driver::obstacle().value_or("the NVIDIA driver does not suit this program; update it");
    case cudaErrorNoDevice: return "no NVIDIA GPU was found; check nvidia-smi and CUDA_VISIBLE_DEVICES";
    default: return cudaGetErrorString(code);
  }
}

}  // namespace

CudaError::CudaError(cudaError_t code, const char* call)
    : Error(std::string(call) + " failed: " + explain(code) + " (" + cudaGetErrorName(code) + ")"), code_(code) {}

int device_count() noexcept {
  int count = 0;
  return detail::tolerate(cudaGetDeviceCount(&count)) ? count : 0;
}

int current_device() {
  int device = 0;
  detail::check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

void synchronize_device() { detail::check(cudaDeviceSynchronize(), "cudaDeviceSynchronize"); }

namespace detail {

void check(cudaError_t status, const char* call) {
  if (!tolerate(status)) throw CudaError(status, call);
}

bool tolerate(cudaError_t status) noexcept {
  if (status == cudaSuccess) return true;
  cudaGetLastError();
  return false;
}

DeviceGuard::DeviceGuard(int device) {
  if (device == kNoDevice) return;
  const int current = current_device();
  if (current == device) return;
  check(cudaSetDevice(device), "cudaSetDevice");
  previous_ = current;
}

DeviceGuard::DeviceGuard(int device, std::nothrow_t) noexcept {
  int current = 0;
  if (device == kNoDevice || !tolerate(cudaGetDevice(&current)) || current == device) return;
  if (tolerate(cudaSetDevice(device))) previous_ = current;
}

DeviceGuard::~DeviceGuard() {
  if (previous_ != kNoDevice) tolerate(cudaSetDevice(previous_));
}

}  // namespace detail
}  // namespace perdix
