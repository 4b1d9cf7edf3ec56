#include <cstring>
#include <perdix/device/memory.hpp>
#include <string>
#include <utility>

#include "device/driver.hpp"

namespace perdix::detail {
namespace {

cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "cudaPointerGetAttributes");
  return attributes;
}

std::size_t size_in_bytes(std::size_t count, std::size_t element_size) {
  // Pointer arithmetic is undefined in anything larger.
  if (count > PTRDIFF_MAX / element_size) {
    throw Error("the size of " + std::to_string(count) + " elements of " + std::to_string(element_size) +
                " bytes overflows");
  }
  return count * element_size;
}

}  // namespace

std::size_t Region::bytes() const { return size_in_bytes(count, element_size); }

Region locate(const Region& foreign) {
  if (foreign.bytes() == 0) return {nullptr, 0, foreign.element_size, kNoDevice};
  if (foreign.data == nullptr)
    throw Error("cannot wrap a null pointer as " + std::to_string(foreign.count) + " elements");
  const auto attributes = attributes_of(foreign.data);
  if (attributes.type == cudaMemoryTypeUnregistered) {
    throw Error("cannot wrap memory that is neither on a GPU nor pinned; copy it, or use a HostRegistration");
  }
  // CUDA reports no device address for another GPU's memory, though its own GPU has it at the address given.
  const void* data = attributes.devicePointer != nullptr ? attributes.devicePointer : foreign.data;
  return {data, foreign.count, foreign.element_size, attributes.device};
}

Allocation Allocation::on_device(std::size_t count, std::size_t element_size) {
  const std::size_t bytes = size_in_bytes(count, element_size);
  if (bytes == 0) return {};
  const int device = current_device();
  void* data = nullptr;
  if (const auto status = cudaMalloc(&data, bytes); status != cudaSuccess) {
    check(status, ("cudaMalloc of " + std::to_string(bytes) + " bytes").c_str());
  }
  return Allocation({data, data, count, device, cudaFree});
}

Allocation Allocation::zeroed_on_device(std::size_t count, std::size_t element_size, Queue queue) {
  auto allocation = on_device(count, element_size);
  const std::byte zero{};
  fill_region({allocation.data(), count * element_size, 1, allocation.device()}, &zero, queue);
  return allocation;
}

Allocation Allocation::adopted(void* data, std::size_t count, std::size_t element_size) {
  const std::size_t bytes = size_in_bytes(count, element_size);
  if (data == nullptr && bytes == 0) return {};
  if (data == nullptr) throw Error("cannot adopt a null pointer as " + std::to_string(count) + " elements");
  const auto attributes = attributes_of(data);
  if (attributes.type != cudaMemoryTypeDevice) throw Error("cannot adopt memory that did not come from cudaMalloc");
  const DeviceGuard guard(attributes.device);
  const auto whole = driver::allocation_around(data);
  if (whole.data() != data) throw Error("cannot adopt the middle of an allocation; wrap it in a DeviceSpan");
  if (whole.size() < bytes) {
    throw Error("cannot adopt " + std::to_string(bytes) + " bytes of an allocation of " + std::to_string(whole.size()));
  }
  return Allocation({data, data, count, attributes.device, cudaFree});
}

Allocation Allocation::zeroed_and_mapped(std::size_t count, std::size_t element_size) {
  const std::size_t bytes = size_in_bytes(count, element_size);
  if (bytes == 0) return {};
  const int device = current_device();
  void* data = nullptr;
  check(cudaHostAlloc(&data, bytes, cudaHostAllocMapped | cudaHostAllocPortable), "cudaHostAlloc");
  std::memset(data, 0, bytes);
  return mapped({data, nullptr, count, device, cudaFreeHost});
}

Allocation Allocation::registered(std::span<std::byte> memory) {
  if (memory.empty()) return {};
  const int device = current_device();
  check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterMapped | cudaHostRegisterPortable),
        "cudaHostRegister");
  return mapped({memory.data(), nullptr, memory.size(), device, cudaHostUnregister});
}

Allocation Allocation::mapped(const State& state) {
  Allocation allocation(state);
  check(cudaHostGetDevicePointer(&allocation.state_.device_data, state.data, 0), "cudaHostGetDevicePointer");
  return allocation;
}

Allocation::Allocation(Allocation&& other) noexcept : state_(std::exchange(other.state_, {})) {}

Allocation& Allocation::operator=(Allocation&& other) noexcept {
  Allocation taken(std::move(other));
  std::swap(state_, taken.state_);
  return *this;
}

Allocation::~Allocation() {
  if (state_.data == nullptr) return;
  const DeviceGuard guard(state_.device, std::nothrow);
  // Freeing fails after a kernel fault and once the runtime has unloaded. The memory goes with the context then.
  tolerate(state_.free(state_.data));
}

void* Allocation::release() noexcept { return std::exchange(state_, {}).data; }

}  // namespace perdix::detail
