// NVIDIA's driver library, reached with no toolkit and no CUDA runtime. None of this starts it.
#pragma once

#include <dlfcn.h>

namespace perdix::os::nvidia {

inline constexpr const char* kLibrary = "libcuda.so.1";

/// By its exported name. Null if there is no driver, or it has no such function.
template <class Function>
Function* find(const char* symbol) noexcept {
  static void* const library = dlopen(kLibrary, RTLD_LAZY);
  return reinterpret_cast<Function*>(library != nullptr ? dlsym(library, symbol) : nullptr);
}

/// The latest CUDA that it supports, such as 12020 for 12.2. 0 if there is no driver.
inline int version() noexcept {
  static const int found = [] {
    int number = 0;
    auto* const get_version = find<int(int*)>("cuDriverGetVersion");
    return get_version != nullptr && get_version(&number) == 0 ? number : 0;
  }();
  return found;
}

/// Whether the process has initialized it. Asking does not even load it.
inline bool has_started() noexcept {
  void* const library = dlopen(kLibrary, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return false;
  auto* const get_count = reinterpret_cast<int (*)(int*)>(dlsym(library, "cuDeviceGetCount"));
  int count = 0;
  const bool answers = get_count != nullptr && get_count(&count) == 0;
  dlclose(library);
  return answers;
}

}  // namespace perdix::os::nvidia
