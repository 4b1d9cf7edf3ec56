// The kernels' part in setting up a GPU's ring.
#pragma once

#include <perdix/detail/portable.hpp>
#include <perdix/device/cuda_stream.hpp>

namespace perdix::kernels {

/// Queues a kernel that stores the GPU's clock in `word`, which is mapped host memory.
void report_clock(detail::u64* word, CudaStreamView stream);

/// Queues a kernel that does nothing for that long.
void pause(detail::u64 nanoseconds, CudaStreamView stream);

/// Loads the ready kernels on the current GPU. Loading one at its first launch can deadlock beside a persistent kernel.
void load_ready_kernels();
void load_array_kernels();
void load_token_kernels();

template <class... Parameters>
void load(void (*kernel)(Parameters...)) {
  cudaFuncAttributes attributes{};
  detail::check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)), "cudaFuncGetAttributes");
}

}  // namespace perdix::kernels
