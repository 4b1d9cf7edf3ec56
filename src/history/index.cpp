#include "history/index.hpp"

#include <algorithm>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// An index file is a checksum of the rest, the segment's size, and a StoredEntry with its payload for each entry.
struct StoredEntry {
  u64 first_offset;
  u64 offset;
  ChunkHeader header;
};

/// Seeded so that another segment's index, or another format's, does not pass.
u64 checksum_of(std::string_view contents, const SegmentName& name) {
  return checksum(contents, name.header().checksum);
}

u64 kept_bytes(const ChunkHeader& header) { return header.kind == ChunkKind::frames ? 0 : header.size; }

}  // namespace

void Index::add(u64 offset, const ChunkHeader& header, std::string_view payload) {
  const u64 ring = header.kind == ChunkKind::gap && payload.size() >= sizeof(u64) ? os::load<u64>(payload) : 0;
  Entry& entry = entries_.try_emplace({header.stream, header.kind, ring}, Entry{offset}).first->second;
  entry.offset = offset;
  entry.header = header;
  entry.payload = payload.substr(0, kept_bytes(header));
  size_ = std::max(size_, offset + header.stride());
}

u64 Index::batches_end() const {
  const auto found = entries_.find({0, ChunkKind::progress, 0});
  return found == entries_.end() ? sizeof(SegmentHeader) : found->second.offset + found->second.header.stride();
}

Index Index::scan(const SegmentName& name, u64 limit) {
  Index index;
  SegmentReader reader(name);
  limit = std::min(limit, reader.size());
  for (u64 offset = sizeof(SegmentHeader); const auto chunk = reader.find(offset, limit);) {
    const auto payload = chunk->header.kind == ChunkKind::frames ? std::string_view() : reader.payload(*chunk);
    if (payload) index.add(chunk->offset, chunk->header, *payload);
    offset = chunk->offset + chunk->header.stride();
  }
  return index;
}

std::optional<Index> Index::read(const SegmentName& name) {
  std::string contents;
  try {
    contents = os::read_file(name.index_path());
  } catch (const os::SystemError&) {
    return std::nullopt;
  }
  std::string_view rest = contents;
  if (rest.size() < 2 * sizeof(u64) || os::load<u64>(rest) != checksum_of(rest.substr(sizeof(u64)), name)) {
    return std::nullopt;
  }
  Index index;
  index.size_ = os::load<u64>(rest.substr(sizeof(u64)));
  for (rest.remove_prefix(2 * sizeof(u64)); !rest.empty();) {
    if (rest.size() < sizeof(StoredEntry)) return std::nullopt;
    const auto entry = os::load<StoredEntry>(rest);
    rest.remove_prefix(sizeof entry);
    if (rest.size() < kept_bytes(entry.header)) return std::nullopt;
    index.add(entry.first_offset, entry.header, rest);
    index.add(entry.offset, entry.header, rest);
    rest.remove_prefix(kept_bytes(entry.header));
  }
  return index;
}

Index Index::load(const SegmentName& name) {
  if (std::optional<Index> index = read(name)) return std::move(*index);
  Index index = scan(name);
  index.save(name);
  return index;
}

void Index::save(const SegmentName& name) const {
  std::string contents(os::bytes_of(size_));
  for (const auto& [key, entry] : entries_) {
    contents.append(os::bytes_of(StoredEntry{entry.first_offset, entry.offset, entry.header})).append(entry.payload);
  }
  contents.insert(0, os::bytes_of(checksum_of(contents, name)));
  try {
    os::replace_file(name.index_path(), contents);
  } catch (const os::SystemError&) {
    return;
  }
}

}  // namespace perdix::history
