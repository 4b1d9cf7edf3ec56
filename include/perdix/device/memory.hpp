#pragma once

// The untyped work behind DeviceSpan, DeviceBuffer and MappedBuffer. Nothing here is public.

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <perdix/device/cuda_stream.hpp>
#include <span>
#include <type_traits>

namespace perdix::detail {

/// What cudaMalloc and cudaHostAlloc guarantee.
inline constexpr std::size_t kAllocationAlignment = 256;

template <typename T>
concept Allocatable =
    std::is_trivially_copyable_v<T> && std::is_same_v<T, std::remove_cv_t<T>> && alignof(T) <= kAllocationAlignment;

/// A forwarded range whose elements die with the full expression, and so maybe before a queued copy reads them.
template <typename Range>
concept Temporary =
    !std::is_lvalue_reference_v<Range> && !std::ranges::enable_borrowed_range<std::remove_cvref_t<Range>>;

/// Elements in host memory (`device` is `kNoDevice`) or in memory that a GPU addresses.
struct Region {
  const void* data = nullptr;
  std::size_t count = 0;
  std::size_t element_size = 1;
  int device = kNoDevice;

  /// Throws where the size overflows.
  std::size_t bytes() const;
};

template <typename T>
Region host_region(std::span<T> elements) noexcept {
  return {elements.data(), elements.size(), sizeof(T), kNoDevice};
}

/// The CUDA stream to queue on. With none, the work follows the default stream's and is complete on return.
using Queue = std::optional<CudaStreamView>;

void copy_region(const Region& to, const Region& from, Queue queue);
/// `value` points at one element of 1, 2 or 4 bytes.
void fill_region(const Region& region, const void* value, Queue queue);
void check_subspan(std::size_t offset, std::size_t count, std::size_t size);
/// Finds the GPU that foreign memory belongs to, and its address there.
Region locate(const Region& foreign);

enum class Notation { Signed, Unsigned, Floating, Hexadecimal };
void print_region(std::ostream& out, const Region& region, Notation notation, std::size_t limit);

/// Owns device memory, pinned host memory or a registration, and frees it with its own GPU current.
class Allocation {
 public:
  static Allocation on_device(std::size_t count, std::size_t element_size);
  static Allocation zeroed_on_device(std::size_t count, std::size_t element_size, Queue queue);
  static Allocation adopted(void* data, std::size_t count, std::size_t element_size);
  static Allocation zeroed_and_mapped(std::size_t count, std::size_t element_size);
  static Allocation registered(std::span<std::byte> memory);

  Allocation() noexcept = default;
  Allocation(Allocation&& other) noexcept;
  Allocation& operator=(Allocation&& other) noexcept;
  ~Allocation();

  /// The address that was allocated or registered.
  void* data() const noexcept { return state_.data; }
  /// The same memory as kernels address it.
  void* device_data() const noexcept { return state_.device_data; }
  std::size_t count() const noexcept { return state_.count; }
  int device() const noexcept { return state_.device; }

  void* release() noexcept;

 private:
  struct State {
    void* data = nullptr;
    void* device_data = nullptr;
    std::size_t count = 0;
    int device = kNoDevice;
    cudaError_t (*free)(void*) = nullptr;
  };

  explicit Allocation(const State& state) noexcept : state_(state) {}
  static Allocation mapped(const State& state);

  State state_;
};

}  // namespace perdix::detail
