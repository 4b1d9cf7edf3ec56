#pragma once

// What only the driver API offers. Its functions are looked up, so libcuda is never linked. They throw CudaError.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace perdix::detail::driver {

/// Why this build cannot work with the machine's driver, and the remedy. It starts neither that nor the runtime.
std::optional<std::string> obstacle();

void fill(void* data, std::uint16_t value, std::size_t count, cudaStream_t stream);
void fill(void* data, std::uint32_t value, std::size_t count, cudaStream_t stream);

/// The whole device allocation that holds an address. Not to be read on the host.
std::span<const std::byte> allocation_around(const void* address);

/// Nothing before driver 550, which is the first to tell.
std::optional<std::vector<std::size_t>> parameter_sizes(cudaKernel_t kernel);

/// The thread's context. A thread that has none, or a dead one, first gets its current GPU's primary context.
void* require_context();

// The rest bind no context to the thread, and create none.

// These two spare a print the runtime's share of its time.
/// Queues one block.
void launch_block(cudaKernel_t kernel, unsigned threads, cudaStream_t stream, void** arguments);
/// Nothing while it is being captured into a graph.
std::optional<std::uint64_t> stream_id(cudaStream_t stream);

/// The thread's context, or null if it has none.
void* current_context();
void restore_context(void* context) noexcept;
/// Null unless it is active.
void* primary_context(int device);
/// Nothing for null, and for a context that has been reset.
std::optional<std::uint64_t> context_id(void* context);
/// Whether a reset or cuCtxDestroy has reached it. That is long before it loses its memory.
bool is_being_destroyed(void* context);
/// Throws if the current context has failed. Unlike the runtime's call, it never starts a context that was reset anew.
void check_context_of(cudaStream_t stream);

inline constexpr std::uint64_t kUnknownAllocation = ~std::uint64_t{0};
/// Unique in the process. 0 if nothing is allocated there, and kUnknownAllocation if a fault keeps CUDA from saying.
std::uint64_t allocation_id(const void* address);

/// Makes a context current until the end of the scope. Meanwhile this thread's calls spoil no graph capture by
/// allocating, or by waiting for a CUDA stream that has no part in it.
class ContextScope {
 public:
  explicit ContextScope(void* context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

  /// A failure if the context could not be made current.
  cudaError_t status() const { return status_; }

 private:
  bool was_current_;
  cudaError_t status_;
  int capture_mode_;
};

// These act on the current context, and wait for its queued work. Only loading reports a failure.
void* load_empty_module();
void unload_module(void* module);
void synchronize_context();

}  // namespace perdix::detail::driver
