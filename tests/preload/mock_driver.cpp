// A libcuda.so.1 that prints which image it is handed. It runs nothing, so it shows only the
// routing.
//
// A handle points to "original", if the image equals the file $MOCK_ORIGINAL, or to "changed". $MOCK_REFUSES is "load"
// or "kernel" to refuse a changed image at once or at its first use.
//
// It supports the CUDA of $MOCK_VERSION, or else that of its header. It has no function that driver 535 lacks. With
// $MOCK_CHECKS_VERSIONS, each has to be asked for in just the version that gave it its signature.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include "modules/common.hpp"
#include "modules/image.hpp"

#undef cuGetProcAddress  // The header gives this name to the second version.

namespace {

std::string contents_of(const char* path) {
  std::string bytes(1 << 20, '\0');
  std::FILE* const file = path != nullptr ? std::fopen(path, "rb") : nullptr;
  if (file == nullptr) std::abort();
  bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file));
  std::fclose(file);
  return bytes;
}

const char* name_of(const char* image) {
  const std::string original = contents_of(std::getenv("MOCK_ORIGINAL"));
  std::size_t same = 0;
  while (same < original.size() && image[same] == original[same]) ++same;
  if (same == original.size()) return "original";
  const std::string_view bytes = perdix::modules::image_at(image, [](const char*, std::size_t) { return true; }).bytes;
  return bytes.find(perdix::modules::kPrintf.stand_in) != std::string_view::npos ? "changed" : "unknown";
}

bool refuses(std::string_view step, const void* handle) {
  const char* const refused = std::getenv("MOCK_REFUSES");
  return refused != nullptr && step == refused && std::strcmp(static_cast<const char*>(handle), "changed") == 0;
}

CUresult say(const char* event, const void* handle, CUresult result = CUDA_SUCCESS) {
  dprintf(1, "%s %s\n", event, static_cast<const char*>(handle));
  return result;
}

template <class Handle>
CUresult load(const char* event, Handle* handle, const void* image) {
  const char* const name = name_of(static_cast<const char*>(image));
  if (refuses("load", name)) return say("refused", name, CUDA_ERROR_INVALID_IMAGE);
  *handle = reinterpret_cast<Handle>(const_cast<char*>(name));
  return say(event, name);
}

int own_version() {
  const char* const version = std::getenv("MOCK_VERSION");
  return version != nullptr ? static_cast<int>(std::strtol(version, nullptr, 10)) : CUDA_VERSION;
}

/// The version in which a function came, or got its present signature. From cudaTypedefs.h.
int version_of(std::string_view name) {
  static const std::map<std::string_view, int> kLater{{"cuCtxGetCurrent", 4000},
                                                      {"cuCtxSetCurrent", 4000},
                                                      {"cuCtxPushCurrent", 4000},
                                                      {"cuCtxPopCurrent", 4000},
                                                      {"cuCtxGetId", 12000},
                                                      {"cuDevicePrimaryCtxGetState", 7000},
                                                      {"cuDevicePrimaryCtxRetain", 7000},
                                                      {"cuDevicePrimaryCtxRelease", 11000},
                                                      {"cuThreadExchangeStreamCaptureMode", 10010},
                                                      {"cuPointerGetAttributes", 7000},
                                                      {"cuMemsetD16Async", 3020},
                                                      {"cuMemsetD32Async", 3020},
                                                      {"cuMemGetAddressRange", 3020},
                                                      {"cuLaunchKernel", 4000},
                                                      {"cuStreamIsCapturing", 10000},
                                                      {"cuStreamGetId", 12000}};
  const auto found = kLater.find(name);
  return found != kLater.end() ? found->second : 2000;
}

// For the functions of which only the lookup is tested.
CUresult succeed() { return CUDA_SUCCESS; }

template <class T, class Value>
CUresult give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name): NVIDIA's names.
extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) { return load("module", module, image); }
CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) { return load("module", module, image); }
CUresult cuModuleLoad(CUmodule* module, const char* path) { return load("module", module, contents_of(path).data()); }
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return load("module", module, image);
}
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned, CUlibraryOption*,
                           void**, unsigned) {
  return load("library", library, image);
}
CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option*, void**, unsigned, CUlibraryOption*,
                               void**, unsigned) {
  return load("library", library, contents_of(path).data());
}
CUresult cuModuleUnload(CUmodule module) { return say("unloaded", module); }
CUresult cuLibraryUnload(CUlibrary library) { return say("unloaded", library); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char*) {
  return refuses("kernel", module) ? CUDA_ERROR_INVALID_IMAGE : give(function, reinterpret_cast<CUfunction>(module));
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char*) {
  return refuses("kernel", library) ? CUDA_ERROR_INVALID_IMAGE : give(kernel, nullptr);
}
CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return give(module, reinterpret_cast<CUmodule>(function));
}
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute name, CUfunction) {
  return give(value, name == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES ? 4096 : 24);
}
CUresult cuKernelGetAttribute(int* value, CUfunction_attribute, CUkernel, CUdevice) { return give(value, 24); }

CUresult cuDriverGetVersion(int* version) { return give(version, own_version()); }
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, reinterpret_cast<CUcontext>(8)); }
CUresult cuGetErrorName(CUresult, const char** name) { return give(name, "CUDA_ERROR_INVALID_IMAGE"); }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return context != nullptr ? give(id, 7) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return give(device, ordinal); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  return give(value, attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0);
}

// NOLINTNEXTLINE(misc-use-internal-linkage): the header does not declare the first version.
CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t) {
  *function = nullptr;
  if (version > own_version()) return CUDA_ERROR_INVALID_VALUE;
  const bool is_checked = std::getenv("MOCK_CHECKS_VERSIONS") != nullptr;
  if (is_checked && version != version_of(name)) return say("in the wrong version:", name, CUDA_ERROR_NOT_FOUND);
  if (std::strcmp(name, "cuGetProcAddress") == 0 && version >= 12000) name = "cuGetProcAddress_v2";
  // The C library's own dlsym, since a preloaded one would hand out wrappers.
  const auto look_up = reinterpret_cast<decltype(&dlsym)>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
  *function = look_up(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
  if (*function == nullptr && is_checked) *function = reinterpret_cast<void*>(succeed);
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult*) {
  return cuGetProcAddress(name, function, version, flags);
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
