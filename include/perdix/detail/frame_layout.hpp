// A frame holds one record from each of a group of lanes. It is made of 16-byte cells, little-endian, and history
// stores it as it is: a change here is a change of the history format.
//
//   FrameHeader     2 cells
//   FrameOrigin     1 cell     if kFromDevice
//   Count           1 cell     if kHasDrops: what the stream had dropped in this ring so far
//   FormatCell      1 cell     if kHasFormat
//   lengths         u32 each   if kRagged, padded to a whole cell
//   records         cell 0 of each record, then cell 1 of each record that has one, and so on
//
// Interleaving the cells lets neighbouring lanes store to neighbouring addresses, which the bus carries six times
// faster than a run per lane, while each lane reads only its own record. A single record is simply contiguous.
#pragma once

#include <perdix/detail/portable.hpp>
#include <perdix/level.hpp>

namespace perdix::detail {

constexpr u32 kCellBytes = 16;

struct alignas(kCellBytes) Cell {
  u64 low;
  u64 high;
};

enum class FrameKind : u8 {
  text = 1,
  formatted = 2,   // Values for the format that its FormatCell names. See conversion.hpp.
  definition = 3,  // Of the format that its FormatCell names. It is no record of its stream.
  arrays = 4,      // A template with braces, and the arrays that fill them. See src/format/arrays.hpp.
  token = 5,       // Only in history: the text that one token added. `launch` holds its id.
  tokens = 6,      // Only in rings: a TokenRecord for each lane. See write_tokens.hpp.
  mark = 7,        // Only in rings: says that a GPU has got to a placeholder that stands for no record.
  finding = 8,     // Where a watched model's values first were not finite. See src/format/finding.hpp.
  // Control frames hold one record, travel in the host ring, and are not stored. See src/ring/control.hpp.
  open = 128,
  end = 129,
  drops = 130,
  barrier = 131,
  close = 132,
  padding = 133,
  checkpoint = 134,
  decoding = 135,
  placeholder = 136,
};

constexpr u8 kFromDevice = 1;
constexpr u8 kHasDrops = 2;
constexpr u8 kRagged = 4;      // The records differ in length.
constexpr u8 kUnfinished = 8;  // The one record goes on in this thread's next frame.
constexpr u8 kResumed = 16;    // The one record began in this thread's previous frame.
constexpr u8 kHasFormat = 32;
constexpr u8 kEarly = 64;  // Set by the drain: it is stored ahead of a record that was due before it.

/// In the `launch` of a GPU's `arrays` or `mark`: that word is the serial of its placeholder. See
/// src/ring/sequencer.hpp.
constexpr u32 kSerialBit = u32{1} << 31;

struct FrameHeader {
  u32 size;  // To the last byte of the last record, which gives the length of equal records. Whole cells if kRagged.
  u32 stream;
  u32 lanes;  // A bit for each lane that has a record.
  FrameKind kind = FrameKind::text;
  Level level;
  Role role;
  u8 flags;
  u64 time;    // Nanoseconds since 1970, on the host's clock.
  u32 launch;  // The kernel launch's number in its context.
  u32 thread;  // A host thread's id. On a GPU: blockDim.x - 1 (10 bits), y - 1 (10), z - 1 (6), the warp (5).
};
static_assert(sizeof(FrameHeader) == 32);

struct PackedIndex {
  u32 x;
  u16 y;
  u16 z;
};

struct FrameOrigin {
  PackedIndex block;
  PackedIndex grid;
};
static_assert(sizeof(FrameOrigin) == kCellBytes);

struct Count {
  u64 records;
  u64 bytes;

  friend PERDIX_INLINE Count operator+(Count a, Count b) { return {a.records + b.records, a.bytes + b.bytes}; }
  friend PERDIX_INLINE Count operator-(Count a, Count b) { return {a.records - b.records, a.bytes - b.bytes}; }
  friend PERDIX_INLINE bool operator==(Count a, Count b) { return a.records == b.records && a.bytes == b.bytes; }
};

struct FormatCell {
  u64 id;
  u64 text_bytes;  // The format's length. It counts towards each record's size, so that even one with no values has
                   // one.
};

/// Without a FormatCell.
constexpr u32 kLongestHeader = sizeof(FrameHeader) + sizeof(FrameOrigin) + sizeof(Count);

PERDIX_INLINE constexpr u32 header_bytes(u8 flags) {
  return sizeof(FrameHeader) + ((flags & kFromDevice) != 0 ? kCellBytes : 0) +
         ((flags & kHasDrops) != 0 ? kCellBytes : 0) + ((flags & kHasFormat) != 0 ? kCellBytes : 0);
}

}  // namespace perdix::detail
