#include "history/erasure.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "history/block.hpp"
#include "history/index.hpp"
#include "os/bytes.hpp"

namespace perdix::history {
namespace {

bool is_to_be_erased(const ChunkHeader& header, const std::set<u32>& streams) {
  return streams.contains(header.stream) && header.kind != ChunkKind::gap;
}

/// A chunk of the same size. An end stays one, so that the stream is still known to have ended there. Any other
/// becomes progress to position 0, which says nothing.
std::string blank_chunk(ChunkHeader header, const Place& place) {
  std::string payload(header.size, '\0');
  if (header.kind == ChunkKind::end) {
    payload = encode(streams::Ending{});
    payload.resize(header.size, ' ');
  } else {
    header = {.kind = ChunkKind::progress};
  }
  seal(header, payload, place);
  return std::string(os::bytes_of(header)) + payload;
}

void sync_erased(const os::Fd& file, const os::Path& path) {
  if (fdatasync(file.get()) != 0) os::fail("cannot sync", path.native());
}

void erase_from_plain(const SegmentName& name, const std::set<u32>& streams) {
  const os::Path path = name.path();
  const os::Fd file = os::open_file(path, O_WRONLY);
  SegmentReader reader(name);
  const u64 size = reader.size();
  for (u64 offset = sizeof(SegmentHeader); const auto chunk = reader.find(offset, size);) {
    offset = chunk->offset + chunk->header.stride();
    if (!is_to_be_erased(chunk->header, streams) || offset > size) continue;
    const std::string blank = blank_chunk(chunk->header, {name.producer, name.number, chunk->offset});
    // The header goes last, so that after a kill the chunk is still found to be erased.
    os::write_at(file, chunk->offset + sizeof(ChunkHeader), std::string_view(blank).substr(sizeof(ChunkHeader)), path);
    os::write_at(file, chunk->offset, std::string_view(blank).substr(0, sizeof(ChunkHeader)), path);
  }
  sync_erased(file, path);
}

void erase_from_block(const SegmentName& name, u64 start, std::span<char> chunks, const std::set<u32>& streams) {
  for (u64 at = 0; at + sizeof(ChunkHeader) <= chunks.size();) {
    const auto header = os::load<ChunkHeader>({&chunks[at], sizeof(ChunkHeader)});
    if (at + header.stride() > chunks.size()) return;
    if (is_to_be_erased(header, streams)) {
      std::ranges::copy(blank_chunk(header, {name.producer, name.number, start + at}), &chunks[at]);
    }
    at += header.stride();
  }
}

/// A damaged block is left out, which reads as the same damage.
u64 erase_from_compressed(const SegmentName& name, const os::Fd& file, const std::set<u32>& streams) {
  const os::Path path = name.path(FileKind::draft);
  const os::Fd draft = os::open_file(path, O_WRONLY | O_CREAT | O_TRUNC);
  try {
    os::write_at(draft, 0, os::bytes_of(name.header()), path);
    u64 written = sizeof(SegmentHeader);
    std::vector<char> chunks;
    for (u64 at = written; const std::optional<Block> block = find_block(file, {name.producer, name.number, at});) {
      at = block->at + block->header.stride();
      if (!unpack_block(file, *block, chunks)) continue;
      erase_from_block(name, block->header.offset, std::span(chunks).first(block->header.size), streams);
      const std::string packed =
          pack_block(block->header, {chunks.data(), block->header.size}, {name.producer, name.number, written});
      os::write_at(draft, written, packed, path);
      written += packed.size();
    }
    sync_erased(draft, path);
    if (std::rename(path.c_str(), name.path(FileKind::compressed).c_str()) != 0)
      os::fail("cannot rename", path.native());
    return written;
  } catch (const Error&) {
    unlink(path.c_str());
    throw;
  }
}

}  // namespace

ErasedSegment erase_from(const SegmentName& name, const std::set<u32>& streams) {
  ErasedSegment erased;
  try {
    erase_from_plain(name, streams);
  } catch (const os::SystemError& error) {
    if (error.code() != ENOENT) throw;
  }
  if (const os::Fd file = open_if_able(name.path(FileKind::compressed))) {
    erased.compressed_bytes = erase_from_compressed(name, file, streams);
  }
  unlink(name.path(FileKind::partial_index).c_str());
  const Index index = Index::scan(name);
  erased.index_bytes = index.is_final() ? index.save(name) : 0;
  if (erased.index_bytes == 0) unlink(name.index_path().c_str());
  return erased;
}

}  // namespace perdix::history
