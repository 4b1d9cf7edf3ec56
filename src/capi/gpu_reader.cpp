#include "capi/gpu_reader.hpp"

#include "capi/any_driver.hpp"

namespace perdix::capi {

GpuReader::GpuReader(int device, CUstream_st* cuda_stream) : cuda_stream_(cuda_stream) {
  if (os::nvidia::version() == 0) throw DriverError("there is no NVIDIA driver");
  try {
    enter(device);
  } catch (const Error&) {
    leave();
    throw;
  }
}

void GpuReader::enter(int device) {
  int wanted = 0;
  int current = 0;
  call_driver("cuDeviceGet", &wanted, device);
  if (try_driver("cuCtxGetDevice", &current) != 0 || current != wanted) {
    void* context = nullptr;
    call_driver("cuDevicePrimaryCtxRetain", &context, wanted);
    const int status = try_driver("cuCtxPushCurrent_v2", context);
    if (status != 0) try_driver("cuDevicePrimaryCtxRelease_v2", wanted);
    check_driver(status, "cuCtxPushCurrent");
    retained_device_ = wanted;
  }
  int mode = kRelaxedCapture;
  call_driver("cuThreadExchangeStreamCaptureMode", &mode);
  capture_mode_ = mode;
}

void GpuReader::leave() noexcept {
  if (capture_mode_ >= 0) try_driver("cuThreadExchangeStreamCaptureMode", &capture_mode_);
  if (retained_device_ < 0) return;
  void* context = nullptr;
  try_driver("cuCtxPopCurrent_v2", &context);
  try_driver("cuDevicePrimaryCtxRelease_v2", retained_device_);
}

std::optional<std::uint64_t> GpuReader::capture() const {
  int status = 0;
  std::uint64_t id = 0;
  call_driver("cuStreamGetCaptureInfo", cuda_stream_, &status, &id);
  return status != 0 ? std::optional(id) : std::nullopt;
}

void GpuReader::queue_copy(void* to, std::uintptr_t from, std::size_t bytes) const {
  call_driver("cuMemcpyDtoHAsync_v2", to, from, bytes, cuda_stream_);
}

void GpuReader::wait() const { call_driver("cuStreamSynchronize", cuda_stream_); }

}  // namespace perdix::capi
