#include "ring/value_reader.hpp"

#include <cstring>
#include <utility>

namespace perdix::ring {

using detail::kCellBytes;

namespace {

// It stays in a core's first cache.
constexpr std::size_t kEnoughValueBytes = std::size_t{16} << 10;
// Far enough to hide a miss to memory, which is where a GPU's stores land.
constexpr u64 kValueLookahead = 4096;

struct Shape {
  std::size_t bytes;
  u32 cells;
};

/// Appends the values of the frame from `start` to `end`, and prefetches what lies `ahead` of it. Returns their end.
inline char* append(detail::RingView ring, Shape value, u64 start, u64 end, u64 ahead, char* to) {
  const auto header = os::load<detail::FrameHeader>({ring.at(start), sizeof(detail::FrameHeader)});
  const bool is_single = (header.lanes & (header.lanes - 1)) == 0;
  const u64 count = is_single ? 1 : detail::count_bits(header.lanes);
  const u64 row_bytes = count * kCellBytes;
  const u64 first = start + detail::header_bytes(header.flags);
  if (header.kind != FrameKind::text || header.size != first - start + (value.cells * row_bytes) ||
      end - start != detail::round_up(header.size, detail::kBlockBytes)) {
    throw Corrupt("a frame does not hold values of the queue's type");
  }

  __builtin_prefetch(&ring.commit_word(start + (4 * ahead)));
  __builtin_prefetch(ring.at(start + ahead));
  const auto copy_cells = [&](u64 from, u64 until, char* place, std::size_t stride) {
    for (; from < until; from += kCellBytes, place += stride) {
      if (from % records::kCpuLine == 0) __builtin_prefetch(ring.at(from + ahead));
      std::memcpy(place, ring.at(from), kCellBytes);
    }
  };
  const auto copy_row = [&](u32 row) {
    copy_cells(first + (row * row_bytes), first + ((row + 1) * row_bytes), to + (u64{row} * kCellBytes), value.bytes);
  };
  if (is_single) {
    copy_cells(first, start + header.size, to, kCellBytes);
  } else {
    // The last row goes first, since its padding lands on the start of the next value.
    const bool is_padded = value.bytes % kCellBytes != 0;
    if (is_padded) copy_row(value.cells - 1);
    for (u32 row = 0; row < value.cells - (is_padded ? 1 : 0); ++row) copy_row(row);
  }
  return to + (count * value.bytes);
}

}  // namespace

ValueReader::ValueReader(Pages pages, std::size_t value_bytes)
    : ring_(pages.view()),
      reader_(std::move(pages)),
      value_bytes_(value_bytes),
      cells_(detail::round_up(value_bytes, kCellBytes) / kCellBytes),
      values_(((kEnoughValueBytes + (u64{records::kMaxLanes} * cells_ * kCellBytes)) / sizeof(Aligned)) + 1) {}

std::string_view ValueReader::next(bool skips_holes) {
  if (skips_holes && !reader_.ready()) reader_.skip_hole();
  // Copies of the members, which the compiler would load again after each store to `to`.
  const Shape shape{value_bytes_, cells_};
  const detail::RingView ring = ring_;
  char* const first = reinterpret_cast<char*>(values_.data());
  char* to = first;
  u64 start = reader_.position();
  u64 end = detail::load_acquire_shared(ring.commit_word(start));
  while (end > start && to < first + kEnoughValueBytes) {
    const u64 next_end = detail::load_acquire_shared(ring.commit_word(end));
    // Only when writers are well ahead: fetching lines that they are about to store to would slow both sides.
    to = append(ring, shape, start, end, next_end > end ? kValueLookahead : 0, to);
    start = std::exchange(end, next_end);
  }
  if (to != first) {
    reader_.advance_to(start);
    reader_.release();
  }
  return {first, to};
}

}  // namespace perdix::ring
