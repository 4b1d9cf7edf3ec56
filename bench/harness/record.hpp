// The records that the benchmarks write. Every byte follows from the writer's number and the round, so a reader can
// check a record with nothing but the record.
#pragma once

#include <perdix/detail/frame_layout.hpp>

namespace perdix::bench {

using detail::Cell;
using detail::kCellBytes;
using detail::u32;
using detail::u64;

constexpr u32 kSmallRecord = 16;
constexpr u32 kMediumRecord = 64;
constexpr u32 kLargeRecord = 256;
constexpr u32 kRecordSizes[] = {kSmallRecord, kMediumRecord, kLargeRecord};

/// In each round from `first` and before `end`, every writer writes one record.
struct Rounds {
  u32 first;
  u32 end;

  u32 count() const { return end - first; }
};

/// Each cell is the one before plus this, so that cells in the wrong order are wrong cells.
constexpr u64 kLowStep = 0xd1b54a32d192ed03;
constexpr u64 kHighStep = 0x8cb92ba72f3d8dd7;

PERDIX_INLINE constexpr u64 record_key(u32 writer, u32 round) { return writer | u64{round} << 32; }

/// The high half is a bijection of the key, so no damage to one half makes another valid cell. Zeros are not valid.
PERDIX_INLINE constexpr Cell first_cell(u64 key) { return {key, ~key * 0x9e3779b97f4a7c15}; }

PERDIX_INLINE void fill_record(Cell* cells, u32 bytes, u32 writer, u32 round) {
  const Cell first = first_cell(record_key(writer, round));
  for (u32 i = 0; i < bytes / kCellBytes; ++i) cells[i] = {first.low + i * kLowStep, first.high + i * kHighStep};
}

}  // namespace perdix::bench
