#pragma once

#include <cstddef>
#include <perdix/device/memory.hpp>
#include <perdix/device/span.hpp>
#include <span>
#include <utility>

namespace perdix {

/// Owns elements in the memory of the GPU that was current when it was made, and stays bound to that GPU.
/// Move-only. The operations are on `span()`. An empty buffer holds nothing and needs no GPU.
template <typename T>
class DeviceBuffer {
  static_assert(detail::Allocatable<T>, "T must be trivially copyable, not const, and aligned to 256 bytes at most");

 public:
  using value_type = T;

  DeviceBuffer() = default;

  static DeviceBuffer uninitialized(std::size_t size) {
    return DeviceBuffer(detail::Allocation::on_device(size, sizeof(T)));
  }

  /// Every byte is zero on return.
  static DeviceBuffer zeros(std::size_t size) {
    return DeviceBuffer(detail::Allocation::zeroed_on_device(size, sizeof(T), std::nullopt));
  }
  /// Allocates now and queues the zeroing on `stream`, waiting for no other.
  static DeviceBuffer zeros(std::size_t size, CudaStreamView stream) {
    return DeviceBuffer(detail::Allocation::zeroed_on_device(size, sizeof(T), stream));
  }

  /// The copy is complete on return.
  static DeviceBuffer from_host(std::span<const T> source) {
    auto buffer = uninitialized(source.size());
    buffer.span().copy_from_host(source);
    return buffer;
  }
  /// Allocates now and queues the copy on `stream`, waiting for no other. `source` must outlive the copy.
  static DeviceBuffer from_host(std::span<const T> source, CudaStreamView stream) {
    auto buffer = uninitialized(source.size());
    buffer.span().copy_from_host(source, stream);
    return buffer;
  }
  template <detail::Temporary Range>
  static DeviceBuffer from_host(Range&& source, CudaStreamView stream) = delete;

  /// Takes over what `cudaMalloc` or `release` returned. Throws, and takes nothing, unless `data` begins a device
  /// allocation of at least `size` elements.
  static DeviceBuffer adopt(T* data, std::size_t size) {
    return DeviceBuffer(detail::Allocation::adopted(data, size, sizeof(T)));
  }
  /// Leaves this buffer empty. The caller passes the result to `cudaFree` or `adopt`.
  [[nodiscard]] T* release() noexcept { return static_cast<T*>(allocation_.release()); }

  T* data() noexcept { return static_cast<T*>(allocation_.data()); }
  const T* data() const noexcept { return static_cast<const T*>(allocation_.data()); }
  std::size_t size() const noexcept { return allocation_.count(); }
  bool empty() const noexcept { return size() == 0; }
  int device() const noexcept { return allocation_.device(); }

  // A view of a temporary would dangle, so none can be taken.

  DeviceSpan<T> span() & noexcept { return detail::span_of<T>(allocation_); }
  DeviceSpan<const T> span() const& noexcept { return detail::span_of<const T>(allocation_); }
  void span() const&& = delete;

  operator DeviceSpan<T>() & noexcept { return span(); }
  operator DeviceSpan<const T>() const& noexcept { return span(); }
  operator DeviceSpan<const T>() const&& = delete;

 private:
  explicit DeviceBuffer(detail::Allocation allocation) noexcept : allocation_(std::move(allocation)) {}

  detail::Allocation allocation_;
};

}  // namespace perdix
