#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <iosfwd>
#include <perdix/device/memory.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace perdix {

/// A view of elements that a GPU addresses. It cannot free them, and can be passed to a kernel by value.
///
/// An operation given a CUDA stream is queued there, and both sides must stay valid until it has run. One given none
/// follows the work on the default stream of this span's GPU, and is complete on return.
template <typename T>
class DeviceSpan {
  static_assert(std::is_trivially_copyable_v<T>, "device memory is copied as bytes: T must be trivially copyable");

  static constexpr bool kWritable = !std::is_const_v<T>;
  static constexpr bool kFillable = kWritable && (sizeof(T) == 1 || sizeof(T) == 2 || sizeof(T) == 4);

 public:
  using value_type = std::remove_cv_t<T>;

  DeviceSpan() = default;

  template <typename Writable>
    requires(!kWritable && std::is_same_v<Writable, value_type>)
  __host__ __device__ DeviceSpan(DeviceSpan<Writable> other) noexcept
      : data_(other.data()), size_(other.size()), device_(other.device()) {}

  /// Not public: trusts its arguments. Use `wrap`.
  explicit DeviceSpan(const detail::Region& region) noexcept
      : data_(static_cast<T*>(const_cast<void*>(region.data))), size_(region.count), device_(region.device) {}

  /// Views device or pinned memory that someone else owns. Throws where CUDA does not know the address.
  static DeviceSpan wrap(T* data, std::size_t size) { return DeviceSpan(detail::locate({data, size, sizeof(T)})); }

  __host__ __device__ T* data() const noexcept { return data_; }
  __host__ __device__ std::size_t size() const noexcept { return size_; }
  __host__ __device__ bool empty() const noexcept { return size_ == 0; }
  __host__ __device__ int device() const noexcept { return device_; }
#ifdef __CUDACC__
  /// For kernels only, and unchecked.
  __device__ T& operator[](std::size_t index) const noexcept { return data_[index]; }
#endif

  /// Throws unless all `count` elements from `offset` lie inside this span.
  DeviceSpan subspan(std::size_t offset, std::size_t count) const {
    detail::check_subspan(offset, count, size_);
    return DeviceSpan(detail::Region{data_ + offset, count, sizeof(T), device_});
  }
  DeviceSpan first(std::size_t count) const { return subspan(0, count); }

  // Both sides of a copy must have the same size, and must not overlap.

  void copy_from_host(std::span<const value_type> source) const
    requires kWritable
  {
    detail::copy_region(region(), detail::host_region(source), std::nullopt);
  }
  void copy_from_host(std::span<const value_type> source, CudaStreamView stream) const
    requires kWritable
  {
    detail::copy_region(region(), detail::host_region(source), stream);
  }
  template <detail::Temporary Range>
  void copy_from_host(Range&& source, CudaStreamView stream) const = delete;

  void copy_to_host(std::span<value_type> destination) const {
    detail::copy_region(detail::host_region(destination), region(), std::nullopt);
  }
  void copy_to_host(std::span<value_type> destination, CudaStreamView stream) const {
    detail::copy_region(detail::host_region(destination), region(), stream);
  }

  /// The source may be on another GPU.
  void copy_from(DeviceSpan<const value_type> source) const
    requires kWritable
  {
    detail::copy_region(region(), source.region(), std::nullopt);
  }
  void copy_from(DeviceSpan<const value_type> source, CudaStreamView stream) const
    requires kWritable
  {
    detail::copy_region(region(), source.region(), stream);
  }

  std::vector<value_type> to_vector() const {
    if constexpr (std::is_same_v<value_type, bool>) {
      // std::vector<bool> packs bits, so it cannot be copied into.
      const auto bytes = DeviceSpan<const unsigned char>(region()).to_vector();
      return {bytes.begin(), bytes.end()};
    } else {
      // A trivially copyable type need not have a default constructor.
      std::vector<value_type> elements(size_, std::bit_cast<value_type>(std::array<std::byte, sizeof(T)>{}));
      copy_to_host(elements);
      return elements;
    }
  }

  /// For elements of 8, 16 or 32 bits.
  void fill(value_type value) const
    requires kFillable
  {
    detail::fill_region(region(), &value, std::nullopt);
  }
  void fill(value_type value, CudaStreamView stream) const
    requires kFillable
  {
    detail::fill_region(region(), &value, stream);
  }

  /// Writes one line for debugging: the size, the GPU and up to `limit` elements, as numbers or else as hex bytes.
  void print(std::ostream& out, std::size_t limit = 16) const {
    using detail::Notation;
    constexpr auto kInteger = std::is_signed_v<T> ? Notation::Signed : Notation::Unsigned;
    constexpr auto kOther = std::is_floating_point_v<T> ? Notation::Floating : Notation::Hexadecimal;
    detail::print_region(out, region(), std::is_integral_v<T> ? kInteger : kOther, limit);
  }

 private:
  template <typename>
  friend class DeviceSpan;

  detail::Region region() const noexcept { return {data_, size_, sizeof(T), device_}; }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  int device_ = kNoDevice;
};

namespace detail {

template <typename T>
DeviceSpan<T> span_of(const Allocation& allocation) noexcept {
  return DeviceSpan<T>(Region{allocation.device_data(), allocation.count(), sizeof(T), allocation.device()});
}

}  // namespace detail
}  // namespace perdix
