#include "ring/value_reader.hpp"

#include <cstring>

namespace perdix::ring {

using detail::kCellBytes;

namespace {

// It stays in a core's first cache.
constexpr std::size_t kEnoughValueBytes = std::size_t{16} << 10;
// Far enough to hide a miss to memory, which is where a GPU's stores land.
constexpr u64 kValueLookahead = 4096;

}  // namespace

ValueReader::ValueReader(Pages pages, std::size_t value_bytes)
    : ring_(pages.view()),
      reader_(std::move(pages)),
      value_bytes_(value_bytes),
      cells_(detail::round_up(value_bytes, kCellBytes) / kCellBytes),
      values_(((kEnoughValueBytes + (u64{kMostLanes} * cells_ * kCellBytes)) / sizeof(Aligned)) + 1) {}

char* ValueReader::append(u64 start, u64 end, char* to) const {
  const detail::RingView ring = ring_;
  const auto header = os::load<detail::FrameHeader>({ring.at(start), sizeof(detail::FrameHeader)});
  const u64 count = detail::count_bits(header.lanes);
  const u64 row_bytes = count * kCellBytes;
  const u64 first = start + detail::header_bytes(header.flags);
  if (header.kind != FrameKind::text || header.size != first - start + (cells_ * row_bytes) ||
      end - start != detail::round_up(header.size, detail::kBlockBytes)) {
    throw Corrupt("a frame does not hold values of the queue's type");
  }

  // Only when writers are well ahead: fetching lines that they are about to store to would slow both sides.
  const u64 ahead = detail::load_relaxed(ring.commit_word(end)) > end ? kValueLookahead : 0;
  __builtin_prefetch(&ring.commit_word(start + (4 * ahead)));
  __builtin_prefetch(ring.at(start + ahead), 0, 2);
  // The last row goes first, since its padding lands on the start of the next value.
  const std::size_t stride = value_bytes_;
  const auto copy_row = [&](u32 row) {
    u64 from = first + (row * row_bytes);
    char* place = to + (u64{row} * kCellBytes);
    for (const u64 row_end = from + row_bytes; from < row_end; from += kCellBytes, place += stride) {
      if (from % kCpuLine == 0) __builtin_prefetch(ring.at(from + ahead), 0, 2);
      std::memcpy(place, ring.at(from), kCellBytes);
    }
  };
  const bool is_padded = stride % kCellBytes != 0;
  if (is_padded) copy_row(cells_ - 1);
  for (u32 row = 0; row < cells_ - (is_padded ? 1 : 0); ++row) copy_row(row);
  return to + (count * stride);
}

std::string_view ValueReader::next(bool skips_holes) {
  char* const first = reinterpret_cast<char*>(values_.data());
  char* end = first;
  while (end < first + kEnoughValueBytes &&
         (reader_.ready() || (skips_holes && reader_.skip_hole() && reader_.ready()))) {
    const u64 start = reader_.position();
    reader_.advance();
    end = append(start, reader_.position(), end);
  }
  if (end != first) reader_.release();
  return {first, end};
}

}  // namespace perdix::ring
