#include "capture/driver.hpp"

#include <vector>

#include "modules/common.hpp"
#include "os/nvidia.hpp"

namespace perdix::capture {
namespace {

template <class Function>
Function* find_in_driver(const char* name) {
  auto* const found = os::nvidia::find<Function>(name);
  if (found == nullptr) throw modules::Unsupported(std::string("the driver has no ") + name);
  return found;
}

// The name is expanded first, which adds the version that the header gives it.
#define PERDIX_QUOTED(name) #name
#define PERDIX_DRIVER(name)                                                            \
  [] {                                                                                 \
    static auto* const function = find_in_driver<decltype(name)>(PERDIX_QUOTED(name)); \
    return function;                                                                   \
  }()

void require(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  const bool is_fault = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
                        result == CUDA_ERROR_ASSERT ||
                        (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
  if (is_fault) throw Faulted("a kernel has failed");
  const char* name = nullptr;
  PERDIX_DRIVER(cuGetErrorName)(result, &name);
  throw modules::Unsupported("the driver answered " + (name != nullptr ? name : std::to_string(result)));
}

std::vector<CUdevice> devices(bool of_current_context) {
  CUdevice device = 0;
  if (of_current_context) {
    require(PERDIX_DRIVER(cuCtxGetDevice)(&device));
    return {device};
  }
  int count = 0;
  require(PERDIX_DRIVER(cuDeviceGetCount)(&count));
  std::vector<CUdevice> all(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) require(PERDIX_DRIVER(cuDeviceGet)(&all[ordinal], ordinal));
  return all;
}

unsigned architecture_of(CUdevice device) {
  int major = 0;
  int minor = 0;
  require(PERDIX_DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  require(PERDIX_DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  return (10 * major) + minor;
}

}  // namespace

std::optional<std::uint64_t> current_context_id() {
  unsigned long long id = 0;
  return PERDIX_DRIVER(cuCtxGetId)(nullptr, &id) == CUDA_SUCCESS ? std::optional<std::uint64_t>(id) : std::nullopt;
}

std::set<unsigned> architectures(bool of_current_context) {
  std::set<unsigned> found;
  for (const CUdevice device : devices(of_current_context)) found.insert(architecture_of(device));
  return found;
}

std::size_t stack_bytes() {
  std::size_t bytes = 0;
  require(PERDIX_DRIVER(cuCtxGetLimit)(&bytes, CU_LIMIT_STACK_SIZE));
  return bytes;
}

void set_stack_bytes(std::size_t bytes) { require(PERDIX_DRIVER(cuCtxSetLimit)(CU_LIMIT_STACK_SIZE, bytes)); }

void* module_of(CUfunction kernel) {
  CUmodule module = nullptr;
  return PERDIX_DRIVER(cuFuncGetModule)(&module, kernel) == CUDA_SUCCESS ? module : nullptr;
}

Module::Module(const preload::Load& load, const void* image) : is_library_(load.library != nullptr) {
  if (is_library_) {
    CUlibrary library = nullptr;
    require(PERDIX_DRIVER(cuLibraryLoadData)(&library, image, load.jit_options, load.jit_values, load.jit_count,
                                             load.library_options, load.library_values, load.library_count));
    handle_ = library;
  } else {
    CUmodule module = nullptr;
    require(PERDIX_DRIVER(cuModuleLoadDataEx)(&module, image, load.jit_count, load.jit_options, load.jit_values));
    handle_ = module;
  }
}

void Module::unload() const {
  if (is_library_) {
    PERDIX_DRIVER(cuLibraryUnload)(static_cast<CUlibrary>(handle_));
  } else {
    PERDIX_DRIVER(cuModuleUnload)(static_cast<CUmodule>(handle_));
  }
}

unsigned Module::registers_of(const std::string& kernel) const {
  int registers = 0;
  if (is_library_) {
    CUkernel found = nullptr;
    require(PERDIX_DRIVER(cuLibraryGetKernel)(&found, static_cast<CUlibrary>(handle_), kernel.c_str()));
    const CUdevice device = devices(current_context_id().has_value()).at(0);
    require(PERDIX_DRIVER(cuKernelGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, found, device));
  } else {
    CUfunction found = nullptr;
    require(PERDIX_DRIVER(cuModuleGetFunction)(&found, static_cast<CUmodule>(handle_), kernel.c_str()));
    require(PERDIX_DRIVER(cuFuncGetAttribute)(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, found));
  }
  return registers;
}

bool Module::has_by_name(CUfunction kernel, const std::string& name) const {
  CUfunction found = nullptr;
  return PERDIX_DRIVER(cuModuleGetFunction)(&found, static_cast<CUmodule>(handle_), name.c_str()) == CUDA_SUCCESS &&
         found == kernel;
}

void* Module::address_of(const char* variable) const {
  CUdeviceptr address = 0;
  require(is_library_ ? PERDIX_DRIVER(cuLibraryGetGlobal)(&address, nullptr, static_cast<CUlibrary>(handle_), variable)
                      : PERDIX_DRIVER(cuModuleGetGlobal)(&address, nullptr, static_cast<CUmodule>(handle_), variable));
  return reinterpret_cast<void*>(address);
}

#undef PERDIX_DRIVER
#undef PERDIX_QUOTED

}  // namespace perdix::capture
