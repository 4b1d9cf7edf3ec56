// The unit of a compressed segment: a run of whole chunks that says where it belongs, and vouches for itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "history/files.hpp"

namespace perdix::history {

constexpr u32 kBlockMagic = 0x42584450;  // "PDXB"

struct BlockHeader {
  u32 magic = kBlockMagic;
  u32 stored = 0;  // The size of the payload, a zstd frame, which is then padded to kChunkAlignment.
  u64 offset = 0;  // This and the next two are as in the plain segment.
  u64 size = 0;
  u64 segment_size = 0;
  u64 streams = 0;  // The `stream_bit` of each chunk, so that a quiet stream's reader need not unpack a flood.
  u64 payload_checksum = 0;
  u64 header_checksum = 0;

  u64 stride() const { return sizeof(BlockHeader) + detail::round_up(stored, kChunkAlignment); }
};
static_assert(sizeof(BlockHeader) == 56);

constexpr u64 stream_bit(u32 stream) { return u64{1} << (stream % 64); }
constexpr u64 kAllStreams = ~u64{0};

struct Block {
  u64 at;  // In the file.
  BlockHeader header;
};

/// The block as it lies at `place` in the file. Fills in the sizes of `chunks` and the checksums.
std::string pack_block(BlockHeader header, std::string_view chunks, const Place& place);

/// The first intact header at or after `place`.
std::optional<Block> find_block(const os::Fd& file, Place place);

/// Leaves its chunks at the start of `out`. False if it is damaged.
bool unpack_block(const os::Fd& file, const Block& block, std::vector<char>& out);

}  // namespace perdix::history
