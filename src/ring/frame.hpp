#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "ring/pages.hpp"

namespace perdix::ring {

using detail::FrameKind;

constexpr u32 kMostLanes = 32;
using Index3 = std::array<u32, 3>;

/// Where on a GPU a record was written.
struct DevicePlace {
  Index3 block;
  Index3 thread;
};

/// A view of a frame that has been checked. See include/perdix/detail/frame_layout.hpp.
class Frame {
 public:
  /// The frame at the start of `bytes`, which nobody else may change. Throws Corrupt.
  static Frame parse(std::string_view bytes);

  const detail::FrameHeader& header() const { return header_; }
  bool has(detail::u8 flag) const { return (header_.flags & flag) != 0; }
  /// The whole frame, to the end of its last cell.
  std::string_view bytes() const { return bytes_; }
  /// What it adds to its stream. A record in several frames counts in the last.
  Count count() const { return {has(detail::kUnfinished) ? 0 : records_, text_bytes_}; }
  Count dropped() const;
  std::optional<DevicePlace> place(u32 lane) const;

  /// The record of a frame that has just one.
  std::string_view only_record() const { return body().substr(0, text_bytes_); }

  /// Calls `visit(lane, text)` for each record in order. `text` may lie in `scratch`.
  template <class Visit>
  void for_each_record(std::string& scratch, Visit visit) const {
    const char* text = records_ == 1 ? body().data() : gather(scratch);
    u32 record = 0;
    for (u32 lanes = header_.lanes; lanes != 0; lanes &= lanes - 1) {
      const u32 size = length(record++);
      visit(detail::lowest_bit(lanes), std::string_view(text, size));
      text += detail::round_up(size, detail::kCellBytes);
    }
  }

 private:
  Frame(const detail::FrameHeader& header, std::string_view bytes);

  std::string_view body() const { return bytes_.substr(detail::header_bytes(header_.flags)); }
  u32 length(u32 record) const;
  void measure_equal_records();
  void measure_ragged_records();
  /// Undoes the interleaving: the records one after another, each starting on a cell.
  const char* gather(std::string& scratch) const;

  detail::FrameHeader header_;
  std::string_view bytes_;
  u32 records_;
  u32 equal_length_ = 0;
  u32 text_bytes_ = 0;
};

inline u32 Frame::length(u32 record) const {
  if (!has(detail::kRagged)) return equal_length_;
  u32 size = 0;
  __builtin_memcpy(&size, body().data() + record * sizeof size, sizeof size);
  return size;
}

}  // namespace perdix::ring
