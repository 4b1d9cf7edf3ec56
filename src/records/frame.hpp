#pragma once

#include <perdix/detail/write_tokens.hpp>
#include <perdix/error.hpp>

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "os/bytes.hpp"
#include "records/kinds.hpp"

namespace perdix::records {

using detail::Count;
using detail::u32;
using detail::u64;

constexpr u32 kMaxLanes = 32;
constexpr u64 kCpuLine = 64;
using Index3 = std::array<u32, 3>;

/// A peer's ring, or a frame, breaks the layout.
class Corrupt : public Error {
 public:
  using Error::Error;
};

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
  const Kind& kind() const { return *find_kind(header_.kind); }
  bool has(detail::u8 flag) const { return (header_.flags & flag) != 0; }
  /// The whole frame, to the end of its last cell.
  std::string_view bytes() const { return bytes_; }
  /// What it adds to its stream. A record in several frames counts in the last.
  Count count() const;
  Count dropped() const;
  /// Of a formatted frame or a definition.
  detail::FormatCell format() const;
  std::optional<DevicePlace> place(u32 lane) const;
  /// These three are of a frame from a GPU.
  detail::FrameOrigin origin() const { return os::load<detail::FrameOrigin>(bytes_.substr(sizeof header_)); }
  Index3 block_shape() const {
    return {(header_.thread & 1023) + 1, ((header_.thread >> 10) & 1023) + 1, ((header_.thread >> 20) & 63) + 1};
  }
  u32 warp() const { return header_.thread >> 26; }

  /// The record of a frame that has just one.
  std::string_view only_record() const { return body().substr(0, text_bytes_); }

  /// Names memory that is to be read soon, for `for_each_record` to prefetch as it goes. It is never read here.
  void prefetch_meanwhile(std::string_view upcoming) { upcoming_ = upcoming; }

  /// Calls `visit(lane, text)` for each record in order. `text` may lie in `scratch`, and lasts until `visit` returns.
  template <class Visit>
  void for_each_record(std::string& scratch, Visit visit) const {
    if (records_ > 1 && equal_length_ > detail::kCellBytes) return for_each_equal_record(scratch, visit);
    const char* text = has(detail::kRagged) ? gather_ragged(scratch) : body().data();
    u32 record = 0;
    for (u32 lanes = header_.lanes; lanes != 0; lanes &= lanes - 1) {
      const u32 size = length(record++);
      visit(detail::lowest_bit(lanes), std::string_view(text, size));
      text += detail::round_up(size, detail::kCellBytes);
    }
  }

  /// Of a FrameKind::tokens.
  template <class Visit>
  void for_each_token(Visit visit) const {
    for (u32 record = 0; record < records_; ++record) {
      visit(os::load<detail::TokenRecord>(body().substr(record * sizeof(detail::TokenRecord))));
    }
  }

 private:
  explicit Frame(std::string_view bytes);

  std::string_view body() const { return bytes_.substr(detail::header_bytes(header_.flags)); }
  u32 length(u32 record) const;
  void measure_equal_records();
  void measure_ragged_records();
  template <class Visit>
  void for_each_equal_record(std::string& scratch, Visit& visit) const;
  /// Undoes the interleaving: the records one after another, each starting on a cell.
  const char* gather_ragged(std::string& scratch) const;

  detail::FrameHeader header_;
  std::string_view bytes_;
  std::string_view upcoming_;
  u32 records_;
  u32 equal_length_ = 0;
  u32 text_bytes_ = 0;
};

/// `frames` holds whole frames, back to back. Throws Corrupt.
template <class Visit>
void for_each_frame(std::string_view frames, Visit visit) {
  while (!frames.empty()) {
    const Frame frame = Frame::parse(frames);
    visit(frame);
    frames.remove_prefix(frame.bytes().size());
  }
}

/// A frame of one record, as a host thread would have written it. The header's size, lanes and flags are filled in.
std::string make_frame(detail::FrameHeader header, std::string_view record,
                       std::optional<detail::FormatCell> format = std::nullopt);

inline detail::FormatCell Frame::format() const {
  constexpr u32 kBytes = sizeof(detail::FormatCell);
  return os::load<detail::FormatCell>({bytes_.data() + detail::header_bytes(header_.flags) - kBytes, kBytes});
}

inline Count Frame::dropped() const {
  if (!has(detail::kHasDrops)) return {};
  return os::load<Count>({bytes_.data() + detail::header_bytes(header_.flags & detail::kFromDevice), sizeof(Count)});
}

inline Count Frame::count() const {
  const u64 records = has(detail::kUnfinished) ? 0 : records_;
  if (!has(detail::kHasFormat)) return {records, text_bytes_};
  return header_.kind == FrameKind::definition ? Count{} : Count{records, text_bytes_ + records * format().text_bytes};
}

inline u32 Frame::length(u32 record) const {
  if (!has(detail::kRagged)) return equal_length_;
  u32 size = 0;
  __builtin_memcpy(&size, body().data() + record * sizeof size, sizeof size);
  return size;
}

/// Gathers and visits one record at a time, with a prefetch for each line. Spread this evenly, the misses of the next
/// frame overlap the work on this one; in a burst they would only queue for the core's few fill buffers.
template <class Visit>
void Frame::for_each_equal_record(std::string& scratch, Visit& visit) const {
  using detail::kCellBytes;
  const u32 size = equal_length_;
  const u64 padded = detail::round_up(size, kCellBytes);
  const u64 row = u64{records_} * kCellBytes;
  if (scratch.size() < padded) scratch.resize(padded);
  char* const text = scratch.data();
  const char* column = body().data();
  // With nothing upcoming, prefetching what is here already saves a branch for each line.
  const char* upcoming = upcoming_.size() >= body().size() ? upcoming_.data() : column;

  for (u32 lanes = header_.lanes; lanes != 0; lanes &= lanes - 1, column += kCellBytes, upcoming += padded) {
    u64 from = 0;
    u64 to = 0;
    for (; to + kCpuLine <= padded; to += kCpuLine) {
      __builtin_prefetch(upcoming + to, 0, 2);
      for (u64 at = 0; at < kCpuLine; at += kCellBytes, from += row) {
        __builtin_memcpy(text + to + at, column + from, kCellBytes);
      }
    }
    for (; to < padded; to += kCellBytes, from += row) __builtin_memcpy(text + to, column + from, kCellBytes);
    visit(detail::lowest_bit(lanes), std::string_view(text, size));
  }
}

}  // namespace perdix::records
