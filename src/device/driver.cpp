#include "device/driver.hpp"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <algorithm>
#include <chrono>
#include <perdix/device/runtime.hpp>
#include <thread>

#include "os/nvidia.hpp"

namespace perdix::detail::driver {
namespace {

// That of driver 535. Within a major version, the runtime works on drivers that are older than itself.
constexpr int kOldestServed = 12020;
constexpr int kOldestForRuntime = CUDART_VERSION / 1000 * 1000;

std::string dotted(int version) { return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10); }

/// Null if the driver lacks it.
void* look_up(const char* name, int version) {
  auto* const find = os::nvidia::find<std::remove_pointer_t<PFN_cuGetProcAddress_v12000>>("cuGetProcAddress_v2");
  void* address = nullptr;
  const bool is_found = find != nullptr && version <= os::nvidia::version() &&
                        find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) == CUDA_SUCCESS;
  return is_found ? address : nullptr;
}

// A function is asked for in the version that gave it its signature, and the header's type for that version is used.
// NOLINTBEGIN(bugprone-macro-parentheses): it declares the variable.
#define PERDIX_ENTRY_POINT(variable, name, version) \
  EntryPoint<PFN_##name##_v##version> variable { #name, version }
// NOLINTEND(bugprone-macro-parentheses)

template <typename Function>
class EntryPoint {
 public:
  EntryPoint(const char* name, int version)
      : name_(name), function_(reinterpret_cast<Function>(look_up(name, version))) {
    if (function_ != nullptr) return;
    throw CudaError(obstacle() ? cudaErrorInsufficientDriver : cudaErrorCallRequiresNewerDriver, name);
  }

  /// The driver and the runtime give the same numbers to the errors that both have.
  template <typename... Arguments>
  cudaError_t attempt(Arguments... arguments) const {
    // Unlike the runtime, the driver does not bind a context to a thread that has yet to use one.
    require_context();
    return attempt_unbound(arguments...);
  }

  template <typename... Arguments>
  cudaError_t attempt_unbound(Arguments... arguments) const {
    return static_cast<cudaError_t>(function_(arguments...));
  }

  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    check(attempt(arguments...), name_);
  }

  template <typename... Arguments>
  void call_unbound(Arguments... arguments) const {
    check(attempt_unbound(arguments...), name_);
  }

 private:
  const char* name_;
  Function function_;
};

/// Looked up together, so that a destructor finds all that its constructor did.
struct ContextCalls {
  PERDIX_ENTRY_POINT(get_current, cuCtxGetCurrent, 4000);
  PERDIX_ENTRY_POINT(set_current, cuCtxSetCurrent, 4000);
  PERDIX_ENTRY_POINT(push, cuCtxPushCurrent, 4000);
  PERDIX_ENTRY_POINT(pop, cuCtxPopCurrent, 4000);
  PERDIX_ENTRY_POINT(get_id, cuCtxGetId, 12000);
  PERDIX_ENTRY_POINT(query_stream, cuStreamQuery, 2000);
  PERDIX_ENTRY_POINT(synchronize, cuCtxSynchronize, 2000);
  PERDIX_ENTRY_POINT(get_device, cuDeviceGet, 2000);
  PERDIX_ENTRY_POINT(get_primary_state, cuDevicePrimaryCtxGetState, 7000);
  PERDIX_ENTRY_POINT(retain_primary, cuDevicePrimaryCtxRetain, 7000);
  PERDIX_ENTRY_POINT(release_primary, cuDevicePrimaryCtxRelease, 11000);
  PERDIX_ENTRY_POINT(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, 10010);
  PERDIX_ENTRY_POINT(get_attributes, cuPointerGetAttributes, 7000);
  PERDIX_ENTRY_POINT(load_module, cuModuleLoadData, 2000);
  PERDIX_ENTRY_POINT(unload_module, cuModuleUnload, 2000);
};

const ContextCalls& calls() {
  static const ContextCalls all;
  return all;
}

CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

}  // namespace

std::optional<std::string> obstacle() {
  const int version = os::nvidia::version();
  if (version == 0)
    return "no NVIDIA driver was found; install or update the driver, and in a container pass the GPU through";
  if (version >= std::max(kOldestServed, kOldestForRuntime)) return std::nullopt;
  const std::string cause = "the NVIDIA driver supports only CUDA " + dotted(version);
  if (version < kOldestServed && kOldestForRuntime <= kOldestServed) {
    return cause + ", and perdix needs " + dotted(kOldestServed) + "; update the driver to 535 or later";
  }
  return cause + ", and this perdix was built with CUDA " + dotted(CUDART_VERSION) +
         "; update the driver, or use perdix's wheel or a build with CUDA 12, which need driver 535";
}

void fill(void* data, std::uint16_t value, std::size_t count, cudaStream_t stream) {
  static const PERDIX_ENTRY_POINT(set, cuMemsetD16Async, 3020);
  set(address_of(data), value, count, stream);
}

void fill(void* data, std::uint32_t value, std::size_t count, cudaStream_t stream) {
  static const PERDIX_ENTRY_POINT(set, cuMemsetD32Async, 3020);
  set(address_of(data), value, count, stream);
}

std::span<const std::byte> allocation_around(const void* address) {
  static const PERDIX_ENTRY_POINT(get_range, cuMemGetAddressRange, 3020);
  CUdeviceptr base = 0;
  std::size_t size = 0;
  get_range(&base, &size, address_of(address));
  return {reinterpret_cast<const std::byte*>(base), size};
}

std::optional<std::vector<std::size_t>> parameter_sizes(cudaKernel_t kernel) {
  if (os::nvidia::version() < 12040) return std::nullopt;
  static const PERDIX_ENTRY_POINT(get_parameter, cuKernelGetParamInfo, 12040);
  std::vector<std::size_t> sizes;
  while (true) {
    std::size_t offset = 0;
    std::size_t size = 0;
    const cudaError_t status = get_parameter.attempt(kernel, sizes.size(), &offset, &size);
    // Asking for one parameter too many is the only way to count them.
    if (status == cudaErrorInvalidValue) return sizes;
    check(status, "cuKernelGetParamInfo");
    sizes.push_back(size);
  }
}

void* require_context() {
  if (void* context = current_context(); context != nullptr && !is_being_destroyed(context)) return context;
  check(cudaSetDevice(current_device()), "cudaSetDevice");
  return current_context();
}

void launch_block(cudaKernel_t kernel, unsigned threads, cudaStream_t stream, void** arguments) {
  static const PERDIX_ENTRY_POINT(launch, cuLaunchKernel, 4000);
  launch.call_unbound(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr);
}

std::optional<std::uint64_t> stream_id(cudaStream_t stream) {
  static const PERDIX_ENTRY_POINT(is_capturing, cuStreamIsCapturing, 10000);
  static const PERDIX_ENTRY_POINT(get_id, cuStreamGetId, 12000);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  is_capturing.call_unbound(stream, &capture);
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) return std::nullopt;
  unsigned long long id = 0;
  get_id.call_unbound(stream, &id);
  return id;
}

void* current_context() {
  CUcontext context = nullptr;
  // It fails only while the driver has not started, when no thread has a context.
  return calls().get_current.attempt_unbound(&context) == cudaSuccess ? context : nullptr;
}

void restore_context(void* context) noexcept try {
  calls().set_current.attempt_unbound(static_cast<CUcontext>(context));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with no driver there is nothing to restore.
}

void* primary_context(int device) {
  CUdevice handle = 0;
  unsigned flags = 0;
  int is_active = 0;
  CUcontext context = nullptr;
  if (calls().get_device.attempt_unbound(&handle, device) != cudaSuccess ||
      calls().get_primary_state.attempt_unbound(handle, &flags, &is_active) != cudaSuccess || is_active == 0 ||
      calls().retain_primary.attempt_unbound(&context, handle) != cudaSuccess) {
    return nullptr;
  }
  calls().release_primary.attempt_unbound(handle);
  return context;
}

std::optional<std::uint64_t> context_id(void* context) {
  unsigned long long id = 0;
  if (context == nullptr || calls().get_id.attempt_unbound(static_cast<CUcontext>(context), &id) != cudaSuccess) {
    return std::nullopt;
  }
  return id;
}

bool is_being_destroyed(void* context) {
  unsigned long long id = 0;
  const cudaError_t status = calls().get_id.attempt_unbound(static_cast<CUcontext>(context), &id);
  return status == cudaErrorContextIsDestroyed || status == cudaErrorDeviceUninitialized;
}

void check_context_of(cudaStream_t stream) {
  const cudaError_t status = calls().query_stream.attempt_unbound(stream);
  if (status != cudaSuccess && status != cudaErrorNotReady) throw CudaError(status, "cuStreamQuery");
}

std::uint64_t allocation_id(const void* address) {
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  unsigned long long id = 0;
  void* place = &id;
  const cudaError_t status = calls().get_attributes.attempt_unbound(1, &attribute, &place, address_of(address));
  if (status == cudaSuccess) return id;
  const bool is_gone = status == cudaErrorCudartUnloading || status == cudaErrorInitializationError ||
                       status == cudaErrorContextIsDestroyed || status == cudaErrorInvalidValue;
  return is_gone ? 0 : kUnknownAllocation;
}

ContextScope::ContextScope(void* context)
    : was_current_(context == current_context()),
      status_(was_current_ ? cudaSuccess : calls().push.attempt_unbound(static_cast<CUcontext>(context))) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  calls().exchange_capture_mode.attempt_unbound(&mode);
  capture_mode_ = mode;
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has looked the calls up.
ContextScope::~ContextScope() {
  auto mode = static_cast<CUstreamCaptureMode>(capture_mode_);
  calls().exchange_capture_mode.attempt_unbound(&mode);
  CUcontext context = nullptr;
  if (!was_current_ && status_ == cudaSuccess) calls().pop.attempt_unbound(&context);
}

void* load_empty_module() {
  CUmodule module = nullptr;
  check(calls().load_module.attempt_unbound(&module, ".version 7.0\n.target sm_50\n.address_size 64\n"),
        "cuModuleLoadData");
  return module;
}

void unload_module(void* module) { calls().unload_module.attempt_unbound(static_cast<CUmodule>(module)); }

void synchronize_context() {
  while (calls().synchronize.attempt_unbound() == cudaErrorStreamCaptureUnsupported) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

#undef PERDIX_ENTRY_POINT

}  // namespace perdix::detail::driver
