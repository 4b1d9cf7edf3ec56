#include <cstdint>
#include <perdix/perdix.cuh>

#include "gpu.hpp"

namespace demo {
namespace {

class DeviceStopwatch {
 public:
  __device__ DeviceStopwatch() : start_(nanoseconds()) {}

  __device__ void wait_until(double seconds) const {
    while (static_cast<double>(nanoseconds() - start_) < seconds * 1e9) asm volatile("nanosleep.u32 100000;");
  }

 private:
  __device__ static std::uint64_t nanoseconds() {
    std::uint64_t now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
  }

  std::uint64_t start_;
};

/// A block for each text, so that one that waits holds no other up.
__global__ void write_texts(perdix::DeviceSpan<const Text> texts, double seconds) {
  const Text text = texts[blockIdx.x];
  write_lines(text, seconds, DeviceStopwatch());
}

}  // namespace

std::string find_gpu() {
  cudaDeviceProp properties{};
  cudaError_t status = cudaGetDeviceProperties(&properties, perdix::current_device());
  if (status != cudaSuccess) throw perdix::CudaError(status, "cudaGetDeviceProperties");

  // A GPU is of no use if it is taken, or if the kernel was not compiled for it.
  cudaFuncAttributes attributes{};
  status = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(write_texts));
  if (status != cudaSuccess) throw perdix::CudaError(status, "loading the kernel");
  return properties.name;
}

void write_from_kernel(const std::vector<Text>& texts, double seconds) {
  std::vector<perdix::DeviceBuffer<char>> uploads;
  std::vector<Text> on_gpu = texts;
  for (Text& text : on_gpu) {
    uploads.push_back(perdix::DeviceBuffer<char>::from_host(std::span(text.bytes, text.size)));
    text.bytes = uploads.back().data();
  }
  const auto table = perdix::DeviceBuffer<Text>::from_host(on_gpu);
  perdix::launch(write_texts, {.grid = table.size()}, table, seconds);
  perdix::synchronize_device();
}

}  // namespace demo
