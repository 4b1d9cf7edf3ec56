#include <cstdint>
#include <cstring>
#include <perdix/device/memory.hpp>
#include <string>

#include "device/driver.hpp"

namespace perdix::detail {
namespace {

bool overlap(const void* one, const void* other, std::size_t bytes) {
  const auto first = reinterpret_cast<std::uintptr_t>(one);
  const auto second = reinterpret_cast<std::uintptr_t>(other);
  return (first < second ? second - first : first - second) < bytes;
}

template <typename T>
T load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

cudaStream_t handle_of(Queue queue) { return queue ? queue->get() : nullptr; }

// cudaMemset and cudaMemcpy can return early, which a non-blocking stream would see. So blocking work is queued too,
// and then waited for.
void finish(Queue queue) {
  if (!queue) CudaStreamView().synchronize();
}

}  // namespace

void check_subspan(std::size_t offset, std::size_t count, std::size_t size) {
  if (offset <= size && count <= size - offset) return;
  throw Error("a subspan of " + std::to_string(count) + " elements at offset " + std::to_string(offset) +
              " does not fit in a span of " + std::to_string(size));
}

void copy_region(const Region& to, const Region& from, Queue queue) {
  if (to.count != from.count) {
    throw Error("cannot copy " + std::to_string(from.count) + " elements into " + std::to_string(to.count) +
                "; take a subspan of the larger side");
  }
  const std::size_t bytes = to.bytes();
  if (bytes == 0) return;
  if (overlap(to.data, from.data, bytes)) throw Error("cannot copy between spans that overlap");

  const int device = to.device != kNoDevice ? to.device : from.device;
  if (!queue && from.device != kNoDevice && from.device != device) {
    // Each GPU has its own default stream, and the source's may still be writing.
    const DeviceGuard source(from.device);
    CudaStreamView().synchronize();
  }
  const DeviceGuard guard(device);
  check(cudaMemcpyAsync(const_cast<void*>(to.data), from.data, bytes, cudaMemcpyDefault, handle_of(queue)),
        "cudaMemcpyAsync");
  finish(queue);
}

void fill_region(const Region& region, const void* value, Queue queue) {
  if (region.count == 0) return;
  const DeviceGuard guard(region.device);
  void* data = const_cast<void*>(region.data);
  if (region.element_size == 1) {
    check(cudaMemsetAsync(data, load<std::uint8_t>(value), region.count, handle_of(queue)), "cudaMemsetAsync");
  } else if (region.element_size == 2) {
    driver::fill(data, load<std::uint16_t>(value), region.count, handle_of(queue));
  } else {
    driver::fill(data, load<std::uint32_t>(value), region.count, handle_of(queue));
  }
  finish(queue);
}

}  // namespace perdix::detail
