// The unit of history on disk. src/history/FORMAT.md describes it for readers of the files.
#pragma once

#include <string>
#include <string_view>

#include "streams/stream.hpp"

namespace perdix::history {

using detail::Count;
using detail::u32;
using detail::u64;

constexpr u32 kFormatVersion = 3;
constexpr u32 kChunkMagic = 0x43584450;  // "PDXC"
constexpr u64 kChunkAlignment = 8;
constexpr u32 kLargestPayload = u32{4} << 20;
constexpr u64 kLargestSegment = u64{1} << 31;  // A file that speaks of a larger one is damaged.

enum class ChunkKind : u32 {
  none = 0,        // Only in an index, where it stands for the last place at which the segment was unreadable.
  open = 1,        // A Definition in JSON. Repeated in each segment that has chunks of the stream.
  frames = 2,      // Frames of one stream.
  gap = 3,         // A StoredGap.
  end = 4,         // An Ending in JSON.
  progress = 5,    // A RingPosition for each ring. It closes a batch: all before these positions is stored.
  finish = 6,      // Empty. Nothing more will be added to the log.
  checkpoint = 7,  // A Checkpoint in JSON.
};

struct ChunkHeader {
  u32 magic = kChunkMagic;
  ChunkKind kind = ChunkKind::frames;
  u32 size = 0;  // Of the payload, which is then padded to kChunkAlignment.
  u32 stream = 0;
  u64 sequence = 0;  // Numbers a stream's frames, gap, checkpoint and end chunks from 0.
  Count before{};    // What the stream's earlier chunks hold.
  u32 records = 0;
  u32 bytes = 0;
  u64 time = 0;  // Of the first frame.
  u64 payload_checksum = 0;
  u64 header_checksum = 0;

  bool in_sequence() const {
    return kind == ChunkKind::frames || kind == ChunkKind::gap || kind == ChunkKind::checkpoint ||
           kind == ChunkKind::end;
  }
  u64 stride() const { return sizeof(ChunkHeader) + detail::round_up(size, kChunkAlignment); }
  streams::Position position() const { return {sequence, before}; }
  streams::Position next() const { return {sequence + 1, before + Count{records, bytes}}; }
};
static_assert(sizeof(ChunkHeader) == 72);

struct StoredGap {
  u64 ring;       // Where the records were dropped: a ring's index, or one of those below.
  Count running;  // All that the stream has dropped there.
  Count missing;  // What is missing at this point.
};

/// The `ring` of records that reached the daemon when it could not write them.
constexpr u64 kDiscarded = 0xffffffff;
/// The same, if that daemon was killed before it could store their number.
constexpr u64 kDiscardedUncounted = 0xfffffffe;
/// Of records that may have been stored here, and that damage took without a trace.
constexpr u64 kDamagedUncounted = 0xfffffffd;

// Only an imported log has these. Such a gap stands for all the chunks since the stream's last, and has the place of
// the last of them, so that positions stay those of the stream's own host.
constexpr u64 kExpiredElsewhere = 0xfffffffc;
constexpr u64 kExpiredElsewhereUncounted = 0xfffffffb;
constexpr u64 kDamagedElsewhere = 0xfffffffa;

inline bool is_leap(const StoredGap& gap) { return gap.ring >= kDamagedElsewhere && gap.ring <= kExpiredElsewhere; }

// The ids of streams that stand for others, whose names are not known.
constexpr u32 kUnnamedStreams = 0xffffffff;  // Their openings found no room, but their drops were counted.
constexpr u32 kDamagedStreams = 0xfffffffe;
constexpr u32 kUnseenStreams = 0xfffffffd;  // They went with their producer's ring, if there were any.

struct RingPosition {
  u64 ring;
  u64 position;
};

/// Where a chunk lies. Its header's checksum covers this, so a copy of history inside a payload is never taken for
/// the real thing by a reader that is looking for the next chunk after damage.
struct Place {
  u64 producer;
  u32 segment;
  u64 offset;

  u64 seed() const { return producer ^ (u64{segment} << 32) ^ offset; }
};

u64 checksum(std::string_view bytes, u64 seed = 0);

/// Fills in the size and the checksums.
void seal(ChunkHeader& header, std::string_view payload, const Place& place);
bool is_intact(const ChunkHeader& header, const Place& place);

std::string encode(const streams::Definition& definition);
std::string encode(const streams::Ending& ending);
std::string encode(const streams::Checkpoint& checkpoint);
/// These throw an Error if the payload is not what it should be.
streams::Definition parse_definition(std::string_view payload);
streams::Ending parse_ending(std::string_view payload);
/// Its places are counted in the bytes that the job wrote. They come back in those that were stored, `at` so far.
streams::Checkpoint parse_checkpoint(std::string_view payload, u64 at);
StoredGap parse_gap(std::string_view payload);

streams::Gap to_gap(const StoredGap& gap);

}  // namespace perdix::history
