#pragma once

#include <perdix/producer.hpp>

#include <cstdint>
#include <span>
#include <string_view>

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
};

/// Writes one record that reads as Python's `text.format(*(array.tolist() for array in arrays))`. If any array is on a
/// GPU, a kernel on `cuda_stream` writes it, and once the stream has a writer there, nothing here waits for that
/// GPU or allocates on it. The GPU is made current for the call, as by a DeviceGuard.
/// Throws for a template that does not fit the arrays, and past a limit (docs/formats.md), even at a disabled level.
void print_arrays(const Stream& stream, Level level, Role role, std::string_view text, std::span<const Array> arrays,
                  CUstream_st* cuda_stream);

}  // namespace perdix::producer
