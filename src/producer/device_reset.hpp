// cudaDeviceReset takes every ring's device memory, and the writer that perdix_printf uses. perdix::perdix has the
// linker send the program's calls here, so that perdix can empty its rings first, and serve the new context afterwards.
#pragma once

#include <cuda_runtime_api.h>

#include <atomic>

namespace perdix::producer {

using DeviceReset = cudaError_t (*)();

/// Null until perdix has something to lose. Only through this does the wrapper reach the rest of the library, so C
/// programs can link it too.
inline std::atomic<cudaError_t (*)(DeviceReset)> around_device_reset = nullptr;

void watch_device_resets();

}  // namespace perdix::producer
