#include "history/block.hpp"

#include <zstd.h>

#include <array>
#include <cstddef>
#include <cstring>
#include <memory>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

constexpr int kCompressionLevel = 1;
constexpr u64 kLargestBlock = sizeof(ChunkHeader) + kLargestPayload;

u64 checksum_of(const BlockHeader& header, const Place& place) {
  return checksum(os::bytes_of(header).substr(0, offsetof(BlockHeader, header_checksum)), place.seed());
}

bool is_intact(const BlockHeader& header, const Place& place) {
  return header.magic == kBlockMagic && header.size <= kLargestBlock && header.stored <= 2 * kLargestBlock &&
         header.segment_size <= kLargestSegment && header.offset % kChunkAlignment == 0 &&
         header.size <= header.segment_size && header.offset <= header.segment_size - header.size &&
         header.header_checksum == checksum_of(header, place);
}

}  // namespace

std::string pack_block(BlockHeader header, std::string_view chunks, const Place& place) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  std::string block(sizeof header + ZSTD_compressBound(chunks.size()), '\0');
  const std::size_t stored = ZSTD_compressCCtx(context.get(), &block[sizeof header], block.size() - sizeof header,
                                               chunks.data(), chunks.size(), kCompressionLevel);
  if (ZSTD_isError(stored) != 0) throw Error(std::string("cannot compress: ") + ZSTD_getErrorName(stored));
  block.resize(sizeof header + stored);
  header.stored = stored;
  header.size = chunks.size();
  header.payload_checksum = checksum(std::string_view(block).substr(sizeof header));
  header.header_checksum = checksum_of(header, place);
  std::memcpy(block.data(), &header, sizeof header);
  block.resize(header.stride());
  return block;
}

std::optional<Block> find_block(const os::Fd& file, Place place) {
  std::array<char, kDiskBlockBytes> window;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  // A header is nearly always right here, so the first read is no longer than that.
  for (std::size_t wanted = sizeof(BlockHeader); place.offset < kLargestSegment; wanted = window.size()) {
    std::optional<std::string_view> bytes = read_if_able(file, place.offset, {window.data(), wanted});
    if (!bytes) {
      place.offset = on_disk(place.offset + 1);
      if (place.offset >= os::file_size(file)) break;
      continue;
    }
    if (bytes->size() < sizeof(BlockHeader)) break;
    for (; bytes->size() >= sizeof(BlockHeader); bytes->remove_prefix(kChunkAlignment)) {
      if (const auto header = os::load<BlockHeader>(*bytes); is_intact(header, place))
        return Block{place.offset, header};
      place.offset += kChunkAlignment;
    }
  }
  return std::nullopt;
}

bool unpack_block(const os::Fd& file, const Block& block, std::vector<char>& out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  thread_local std::vector<char> buffer;
  if (!context) throw std::bad_alloc();
  const BlockHeader& header = block.header;
  if (buffer.size() < header.stored) buffer.resize(header.stored);
  const auto stored = read_if_able(file, block.at + sizeof header, {buffer.data(), header.stored});
  if (!stored || stored->size() != header.stored || checksum(*stored) != header.payload_checksum) return false;
  if (out.size() < header.size) out.resize(header.size);
  return ZSTD_decompressDCtx(context.get(), out.data(), header.size, stored->data(), stored->size()) == header.size;
}

}  // namespace perdix::history
