#include <perdix/device/launch.hpp>
#include <string>

namespace perdix::detail {

void throw_bad_dimension(const std::string& value) {
  throw Error("a grid or block dimension of " + value + " does not fit 32 unsigned bits");
}

void throw_bad_argument(std::size_t index, const std::string& value, const char* kind, std::size_t size) {
  throw Error("kernel argument " + std::to_string(index + 1) + " is " + value + ", which does not fit its " +
              std::to_string(size * 8) + "-bit " + kind + " parameter");
}

void launch_untyped(const void* kernel, const LaunchConfig& config, void** arguments) {
  const auto& [grid, block, shared_bytes, stream] = config;
  // The driver takes 32 bits of it.
  if (!fits<unsigned>(shared_bytes)) {
    throw Error("a shared memory size of " + std::to_string(shared_bytes) + " does not fit 32 unsigned bits");
  }
  if (grid.x == 0 || grid.y == 0 || grid.z == 0) return;
  const DeviceGuard guard(stream.device());
  check(cudaLaunchKernel(kernel, {grid.x, grid.y, grid.z}, {block.x, block.y, block.z}, arguments, shared_bytes,
                         stream.get()),
        "cudaLaunchKernel");
}

}  // namespace perdix::detail
