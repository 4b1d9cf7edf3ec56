// caller ROUTE FUNCTION FILE [TIMES] loads the file and unloads it, through that function of the driver's.
// It is built as a program, and as a library for probe.cpp to open.
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

std::string_view route;

void* find(const char* name, void* linked) {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* found = nullptr;
  if (route == "linked") found = linked;
  if (route == "dlsym") found = dlsym(driver, name);
  if (route == "dlsym-default") found = dlsym(RTLD_DEFAULT, name);
  if (route == "proc-address") cuGetProcAddress(name, &found, 12000, 0, nullptr);
  if (route == "runtime") {
    // The CUDA runtime asks the first version for the second.
    using First = CUresult(const char*, void**, int, cuuint64_t);
    reinterpret_cast<First*>(dlsym(driver, "cuGetProcAddress"))("cuGetProcAddress", &found, 12000, 0);
    reinterpret_cast<decltype(&cuGetProcAddress)>(found)(name, &found, 12000, 0, nullptr);
  }
  if (found == nullptr) std::abort();
  return found;
}

#define DRIVER(name) reinterpret_cast<decltype(&(name))>(find(#name, reinterpret_cast<void*>(&(name))))

CUresult load_and_unload(std::string_view function, const char* path, const char* image) {
  CUmodule module = nullptr;
  CUlibrary library = nullptr;
  CUresult result = CUDA_ERROR_NOT_FOUND;
  if (function == "cuModuleLoad") result = DRIVER(cuModuleLoad)(&module, path);
  if (function == "cuModuleLoadData") result = DRIVER(cuModuleLoadData)(&module, image);
  if (function == "cuModuleLoadDataEx") result = DRIVER(cuModuleLoadDataEx)(&module, image, 0, nullptr, nullptr);
  if (function == "cuModuleLoadFatBinary") result = DRIVER(cuModuleLoadFatBinary)(&module, image);
  if (function == "cuLibraryLoadData") {
    result = DRIVER(cuLibraryLoadData)(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0);
  }
  if (function == "cuLibraryLoadFromFile") {
    result = DRIVER(cuLibraryLoadFromFile)(&library, path, nullptr, nullptr, 0, nullptr, nullptr, 0);
  }
  if (result != CUDA_SUCCESS) return result;
  dprintf(1, "got %s\n", module != nullptr ? reinterpret_cast<char*>(module) : reinterpret_cast<char*>(library));
  if (std::getenv("CALLER_ASKS_FOR_STACK") != nullptr) {
    CUfunction kernel = nullptr;
    int bytes = 0;
    cuModuleGetFunction(&kernel, module, "prints");
    DRIVER(cuFuncGetAttribute)(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, kernel);
    dprintf(1, "stack %d\n", bytes);
  }
  return module != nullptr ? DRIVER(cuModuleUnload)(module) : DRIVER(cuLibraryUnload)(library);
}

}  // namespace

int main(int count, char** arguments) {
  alignas(8) static char image[1 << 20];
  std::FILE* const file = count > 3 ? std::fopen(arguments[3], "rb") : nullptr;
  if (file == nullptr) return 2;
  const bool is_read = std::fread(image, 1, sizeof image - 1, file) != 0;
  std::fclose(file);
  route = arguments[1];
  for (long left = count > 4 ? std::strtol(arguments[4], nullptr, 10) : 1; left != 0; --left) {
    if (!is_read || load_and_unload(arguments[2], arguments[3], image) != CUDA_SUCCESS) return 1;
  }
  return 0;
}
