#include "capi/gpu_reader.hpp"

#include <perdix/error.hpp>

#include <string>

#include "os/nvidia.hpp"

namespace perdix::capi {
namespace {

// As in cuda.h, which a build without CUDA lacks.
constexpr int kNotFound = 500;
constexpr int kWouldJoinCapture = 906;
constexpr int kRelaxedCapture = 2;

/// The arguments' types make the signature.
template <class... Arguments>
int try_driver(const char* symbol, Arguments... arguments) noexcept {
  auto* const function = os::nvidia::find<int(Arguments...)>(symbol);
  return function != nullptr ? function(arguments...) : kNotFound;
}

void check_driver(int status, const char* symbol) {
  if (status == 0) return;
  const char* name = nullptr;
  try_driver("cuGetErrorName", status, &name);
  throw Error("the host cannot copy from the GPU (" + std::string(symbol) + " gave " +
              (name != nullptr ? name : "error " + std::to_string(status)) + ")");
}

template <class... Arguments>
void call_driver(const char* symbol, Arguments... arguments) {
  check_driver(try_driver(symbol, arguments...), symbol);
}

}  // namespace

GpuReader::GpuReader(int device, CUstream_st* cuda_stream) : cuda_stream_(cuda_stream) {
  if (os::nvidia::version() == 0) throw Error("the host cannot copy from the GPU");
  try {
    enter(device);
    int capture = 0;
    const int status = try_driver("cuStreamIsCapturing", cuda_stream, &capture);
    if (capture != 0 || status == kWouldJoinCapture) throw Error("the host cannot read arrays within a CUDA graph");
    check_driver(status, "cuStreamIsCapturing");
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

void GpuReader::copy(void* to, std::uintptr_t from, std::size_t bytes) const {
  call_driver("cuMemcpyDtoHAsync_v2", to, from, bytes, cuda_stream_);
  call_driver("cuStreamSynchronize", cuda_stream_);
}

}  // namespace perdix::capi
