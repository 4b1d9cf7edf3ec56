// Arrays as the Python package hands them over: in a row of bytes. python/perdix/_packing.py has the other side.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "capi/array.hpp"
#include "capi/boundary.hpp"
#include "capi/host_copies.hpp"
#include "format/statistics.hpp"
#include "producer/core.hpp"
#include "statistics/plan.hpp"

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

/// An array and its number of rows, both where they can be read.
class ReadableSubject {
 public:
  ReadableSubject(const producer::Array& array, const producer::Array& rows, HostCopies& copies);
  /// For the work that `copies` runs.
  statistics::Subject get() const;

 private:
  statistics::Subject subject_;
  bool are_rows_copied_;
};

/// Queues its statistics as statistics::Processor::summarize does.
std::shared_ptr<const format::Statistics> summarize(const statistics::Subject& subject);

/// As `guarded`, but an array that cannot be read is no failure: the stream's end says that something is missing.
template <class Work>
perdix_status guarded_noting_unreadable(const perdix_stream& stream, Work work) noexcept {
  return guarded([&] {
    try {
      work();
    } catch (const Unreadable& error) {
      stream.core->report_unreachable(stream.id, error.what());
    }
  });
}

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
