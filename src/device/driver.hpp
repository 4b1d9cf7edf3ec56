#pragma once

// What only the driver API offers. Its functions are looked up through the runtime, so libcuda is never linked.
// Each acts on the current GPU, and throws CudaError.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace perdix::detail::driver {

void fill(void* data, std::uint16_t value, std::size_t count, cudaStream_t stream);
void fill(void* data, std::uint32_t value, std::size_t count, cudaStream_t stream);

/// The whole device allocation that holds an address. Not to be read on the host.
std::span<const std::byte> allocation_around(const void* address);

std::vector<std::size_t> parameter_sizes(cudaKernel_t kernel);

/// The thread's context, or null if it has none. Unlike the others, these two bind none to it, and create none.
void* current_context();
void restore_context(void* context) noexcept;

}  // namespace perdix::detail::driver
