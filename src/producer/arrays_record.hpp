#pragma once

#include <perdix/producer.hpp>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct CUstream_st;

namespace perdix::producer {

/// Someone else's array, described as DLPack does.
struct Array {
  static constexpr int kHost = -1;

  const void* data = nullptr;
  int device = kHost;
  std::uint8_t code = 0;  // A DLDataTypeCode.
  std::uint8_t bits = 0;
  std::span<const std::int64_t> shape;
  std::span<const std::int64_t> strides;  // In elements. Empty if it is row-major.
  CUstream_st* cuda_stream = nullptr;     // Where it can be read, if it is on a GPU.
  int edge = 0;                           // Unless 0, only this many items at each end of each dimension are printed.

  bool is_on_gpu() const { return device != kHost; }
};

/// One record that reads as Python's `text.format(*(array.tolist() for array in arrays))`.
class ArraysRecord {
 public:
  /// Copies the arrays that are on the host. The others share a GPU and a CUDA stream. Throws for a template that does
  /// not fit the arrays, and format::TooLarge past a limit (docs/formats.md).
  ArraysRecord(std::string_view text, std::span<const Array> arrays);

  int device() const { return device_; }
  bool has_metrics() const { return metrics_ != 0; }
  /// Only if no array is on a GPU.
  std::string text() const;

  /// If any array is on a GPU, which has to be current, a kernel writes it, and once the stream has a writer there,
  /// nothing here waits for that GPU or allocates on it. False if the kernel has gone into a graph.
  /// A metric that is not finite raises the level to `error`.
  bool write(const Stream& stream, Level level, Role role) const;

 private:
  void check_metric(const Array& array);
  /// Moves `bytes_`, which are whole cells, into the layout.
  void pack();

  int device_ = Array::kHost;
  CUstream_st* cuda_stream_ = nullptr;
  std::string bytes_;
  std::vector<detail::Cell> layout_;  // In their place, for a kernel.
  detail::u32 record_bytes_ = 0;
  std::uint64_t metrics_ = 0;  // A bit for each array that is one.
  bool is_error_ = false;      // For a metric on the host.
};

}  // namespace perdix::producer
