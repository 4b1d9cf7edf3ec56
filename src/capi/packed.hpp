// Arrays as the Python package hands them over: in a row of bytes. python/perdix/_packing.py has the other side.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "capi/array.hpp"
#include "format/statistics.hpp"

namespace perdix::capi {

/// Its shape and then its strides follow it, in 8 bytes each.
struct PackedArray {
  static constexpr int kInPlace = -2;  // As its device: `data` is the one element, and not its address.
  /// As its edge: its statistics are printed in its place, and the number of its rows that count follows it.
  static constexpr int kSummarized = 255;

  std::uint64_t data;
  CUstream_st* cuda_stream;
  std::int32_t device;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint8_t dimensions;
  std::uint8_t edge;
};

/// Moves past it. The bytes are aligned, and have to last as long as the result.
producer::Array take_array(const char*& packed);

/// Takes the number of rows, and queues the array's statistics as statistics::Processor::summarize does.
std::shared_ptr<const format::Statistics> summarize(const producer::Array& array, const char*& rows);

struct PackedLine {
  perdix_stream* stream;
  std::string_view text;  // With no arrays, it is no template.
  std::string_view arrays;
  int level;
  int role;
  /// Where a line with no array on a GPU follows the graphs that print to the stream, if there are such.
  std::optional<CUstream_st*> graphs_on;
};

// Beside the perdix_statuses.
constexpr int kUnread = 2;
constexpr int kQueued = 3;
constexpr int kCaptured = 4;  // With the GPU's number added.

int print_packed(const PackedLine& line) noexcept;

}  // namespace perdix::capi
