#pragma once

#include <cstddef>
#include <perdix/device/memory.hpp>
#include <perdix/device/span.hpp>
#include <span>
#include <utility>

namespace perdix {

/// Owns pinned host memory that every GPU can read and write in place. Move-only.
template <typename T>
class MappedBuffer {
  static_assert(detail::Allocatable<T>, "T must be trivially copyable, not const, and aligned to 256 bytes at most");

 public:
  using value_type = T;

  MappedBuffer() = default;

  /// Waits for no CUDA stream.
  static MappedBuffer zeros(std::size_t size) {
    return MappedBuffer(detail::Allocation::zeroed_and_mapped(size, sizeof(T)));
  }

  std::size_t size() const noexcept { return allocation_.count(); }
  bool empty() const noexcept { return size() == 0; }

  std::span<T> host() & noexcept { return {static_cast<T*>(allocation_.data()), size()}; }
  std::span<const T> host() const& noexcept { return {static_cast<const T*>(allocation_.data()), size()}; }
  void host() const&& = delete;

  DeviceSpan<T> device_span() & noexcept { return detail::span_of<T>(allocation_); }
  DeviceSpan<const T> device_span() const& noexcept { return detail::span_of<const T>(allocation_); }
  void device_span() const&& = delete;

 private:
  explicit MappedBuffer(detail::Allocation allocation) noexcept : allocation_(std::move(allocation)) {}

  detail::Allocation allocation_;
};

/// Pins host memory that someone else owns, and maps it for every GPU. The memory must outlive this. Move-only.
class HostRegistration {
 public:
  HostRegistration() = default;
  explicit HostRegistration(std::span<std::byte> memory) : allocation_(detail::Allocation::registered(memory)) {}

  DeviceSpan<std::byte> device_span() const& noexcept { return detail::span_of<std::byte>(allocation_); }
  void device_span() const&& = delete;

  /// Leaves the memory registered, for kernels that may still reach it, and this object empty.
  void release() noexcept { allocation_.release(); }

 private:
  detail::Allocation allocation_;
};

}  // namespace perdix
