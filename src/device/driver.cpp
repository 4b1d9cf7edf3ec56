#include "device/driver.hpp"

#include <cuda.h>

#include <perdix/device/runtime.hpp>

namespace perdix::detail::driver {
namespace {

// The first version with all of these functions. Their signatures are the same in every later cuda.h.
constexpr unsigned kApiVersion = 12040;

template <typename Function>
class EntryPoint {
 public:
  explicit EntryPoint(const char* name) : name_(name) {
    void* address = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &address, kApiVersion, cudaEnableLegacyStream),
          "cudaGetDriverEntryPointByVersion");
    if (address == nullptr) throw CudaError(cudaErrorCallRequiresNewerDriver, name);
    function_ = reinterpret_cast<Function*>(address);
  }

  /// The driver and the runtime give the same numbers to the errors that both have.
  template <typename... Arguments>
  cudaError_t attempt(Arguments... arguments) const {
    // Unlike the runtime, the driver does not bind a context to a thread that has yet to use one.
    check(cudaSetDevice(current_device()), "cudaSetDevice");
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

 private:
  const char* name_;
  Function* function_ = nullptr;
};

CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

}  // namespace

void fill(void* data, std::uint16_t value, std::size_t count, cudaStream_t stream) {
  static const EntryPoint<decltype(cuMemsetD16Async)> set("cuMemsetD16Async");
  set(address_of(data), value, count, stream);
}

void fill(void* data, std::uint32_t value, std::size_t count, cudaStream_t stream) {
  static const EntryPoint<decltype(cuMemsetD32Async)> set("cuMemsetD32Async");
  set(address_of(data), value, count, stream);
}

std::span<const std::byte> allocation_around(const void* address) {
  static const EntryPoint<decltype(cuMemGetAddressRange)> get_range("cuMemGetAddressRange");
  CUdeviceptr base = 0;
  std::size_t size = 0;
  get_range(&base, &size, address_of(address));
  return {reinterpret_cast<const std::byte*>(base), size};
}

std::vector<std::size_t> parameter_sizes(cudaKernel_t kernel) {
  static const EntryPoint<decltype(cuKernelGetParamInfo)> get_parameter("cuKernelGetParamInfo");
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

void* current_context() {
  static const EntryPoint<decltype(cuCtxGetCurrent)> get("cuCtxGetCurrent");
  CUcontext context = nullptr;
  // It fails only while the driver has not started, when no thread has a context.
  return get.attempt_unbound(&context) == cudaSuccess ? context : nullptr;
}

void restore_context(void* context) noexcept try {
  static const EntryPoint<decltype(cuCtxSetCurrent)> set("cuCtxSetCurrent");
  set.attempt_unbound(static_cast<CUcontext>(context));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with no driver there is nothing to restore.
}

}  // namespace perdix::detail::driver
