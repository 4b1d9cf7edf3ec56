#pragma once

#include <cstddef>
#include <memory>
#include <perdix/device/cuda_stream.hpp>
#include <perdix/device/library.hpp>
#include <perdix/device/narrow.hpp>
#include <utility>

namespace perdix {

/// The shape of a grid or a block: `n`, `{x, y}`, `{x, y, z}` or a `dim3`. Unlike `dim3`, it throws where a dimension
/// is negative or needs more than 32 bits.
struct Extent {
  template <detail::Integer X = int, detail::Integer Y = int, detail::Integer Z = int>
  Extent(X width = 1, Y height = 1, Z depth = 1)
      : x(detail::to_dimension(width)), y(detail::to_dimension(height)), z(detail::to_dimension(depth)) {}
  Extent(dim3 shape) noexcept : x(shape.x), y(shape.y), z(shape.z) {}

  unsigned x;
  unsigned y;
  unsigned z;
};

struct LaunchConfig {
  Extent grid = 1;
  Extent block = 1;
  /// Dynamic shared memory for each block.
  std::size_t shared_bytes = 0;
  CudaStreamView stream = {};
};

namespace detail {

void launch_untyped(const void* kernel, const LaunchConfig& config, void** arguments);

template <typename... Parameters>
struct Launcher {
  template <std::size_t... Index, typename... Arguments>
  static void convert(const void* kernel, const LaunchConfig& config, std::index_sequence<Index...>,
                      Arguments&&... arguments) {
    pass(kernel, config, to_parameter<Parameters>(Index, std::forward<Arguments>(arguments))...);
  }

  static void pass(const void* kernel, const LaunchConfig& config, const Parameters&... values) {
    // The last entry keeps the array from being empty.
    void* addresses[] = {const_cast<void*>(static_cast<const void*>(std::addressof(values)))..., nullptr};
    launch_untyped(kernel, config, addresses);
  }
};

}  // namespace detail

/// Queues a `__global__` function, on the GPU of `config.stream` if that is a CudaStream and else on the current one.
/// Throws where an integer does not fit its parameter. An empty grid does nothing.
template <typename... Parameters, typename... Arguments>
  requires(sizeof...(Parameters) == sizeof...(Arguments) && (detail::ArgumentFor<Arguments, Parameters> && ...))
void launch(void (*kernel)(Parameters...), const LaunchConfig& config, Arguments&&... arguments) {
  detail::Launcher<Parameters...>::convert(reinterpret_cast<const void*>(kernel), config,
                                           std::index_sequence_for<Parameters...>{},
                                           std::forward<Arguments>(arguments)...);
}

/// The same, for a kernel that was loaded at run time.
template <typename... Parameters, typename... Arguments>
  requires(sizeof...(Parameters) == sizeof...(Arguments) && (detail::ArgumentFor<Arguments, Parameters> && ...))
void launch(const LoadedKernel<void(Parameters...)>& kernel, const LaunchConfig& config, Arguments&&... arguments) {
  detail::Launcher<Parameters...>::convert(kernel.get(), config, std::index_sequence_for<Parameters...>{},
                                           std::forward<Arguments>(arguments)...);
}

}  // namespace perdix
