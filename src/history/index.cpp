#include "history/index.hpp"

#include <algorithm>
#include <cstring>

#include "os/bytes.hpp"

namespace perdix::history {
namespace {

// An index file is a checksum of the rest, the segment's size, and each Entry with its payload.

/// Seeded so that another segment's index, or one of another layout, does not pass.
u64 checksum_of(std::string_view contents, const SegmentName& name) {
  return checksum(contents, name.header(kIndexVersion).checksum);
}

constexpr u32 kMostListed = 256;

u64 kept_bytes(const Index::Entry& entry) {
  return entry.header.kind == ChunkKind::frames ? entry.listed * sizeof(u32) : entry.header.size;
}

std::tuple<u32, ChunkKind, u64> key_of(const ChunkHeader& header, std::string_view payload) {
  const u64 ring = header.kind == ChunkKind::gap && payload.size() >= sizeof(u64) ? os::load<u64>(payload) : 0;
  return {header.stream, header.kind, ring};
}

/// False if the entries are malformed.
template <class Visit>
bool for_each_entry(std::string_view rest, Visit visit) {
  while (rest.size() >= sizeof(Index::Entry)) {
    const auto entry = os::load<Index::Entry>(rest);
    rest.remove_prefix(sizeof entry);
    const bool is_placed = entry.first_offset <= entry.offset && entry.offset <= kLargestSegment;
    if (!is_placed || entry.header.size > kLargestPayload || rest.size() < kept_bytes(entry)) return false;
    visit(entry, rest.substr(0, kept_bytes(entry)));
    rest.remove_prefix(kept_bytes(entry));
  }
  return rest.empty();
}

}  // namespace

void Index::add(u64 offset, const ChunkHeader& header, std::string_view payload) {
  const auto [found, is_new] = entries_.try_emplace(key_of(header, payload), Kept{{offset}});
  auto& [entry, kept] = found->second;
  entry.offset = offset;
  entry.header = header;
  if (header.kind != ChunkKind::frames) {
    kept = payload;
  } else if (is_new || (entry.listed != 0 && entry.listed < kMostListed)) {
    ++entry.listed;
    kept += os::bytes_of(entry.offset);
  } else {
    entry.listed = 0;
    kept.clear();
  }
  if (header.kind != ChunkKind::none) size_ = std::max(size_, offset + header.stride());
}

void Index::visit(const Visit& visit) const {
  for (const auto& [key, kept] : entries_) visit(kept.entry, kept.payload);
}

void Index::visit(u32 stream, const Visit& visit) const {
  auto each = entries_.lower_bound({stream, ChunkKind::none, 0});
  for (; each != entries_.end() && std::get<0>(each->first) == stream; ++each) {
    visit(each->second.entry, each->second.payload);
  }
}

u64 Index::batches_end() const {
  const auto found = entries_.find({0, ChunkKind::progress, 0});
  if (found == entries_.end()) return sizeof(SegmentHeader);
  return found->second.entry.offset + found->second.entry.header.stride();
}

Index Index::scan(const SegmentName& name, u64 limit) {
  Index index = read(name, FileKind::partial_index).value_or(Index());
  SegmentReader reader(name);
  limit = std::min(limit, reader.size());
  for (u64 offset = index.size(); const auto chunk = reader.find(offset, limit);) {
    ChunkHeader header = chunk->header;
    if (chunk->offset != offset) index.note_damage(offset);
    if (const auto payload = header.kind == ChunkKind::frames ? std::string_view() : reader.payload(*chunk)) {
      index.add(chunk->offset, header, *payload);
    } else if (header.in_sequence()) {
      // It still has its place in the stream, and an end is still an end.
      if (header.kind != ChunkKind::end) header.kind = ChunkKind::frames;
      index.add(chunk->offset, header, std::string(header.size, '\0'));
    }
    offset = chunk->offset + header.stride();
  }
  index.size_ = std::max(index.size_, limit);
  if (index.batches_end() != index.size_ || index.entries_.empty()) index.note_damage(index.size_);
  index.is_final_ = !reader.has_failed();
  return index;
}

std::optional<u64> Index::visit_file(const SegmentName& name, const Visit& visit, FileKind kind) {
  const std::string file = read_if_able(name.path(kind));
  const std::string_view contents = file;
  if (contents.size() < 2 * sizeof(u64) || os::load<u64>(contents) != checksum_of(contents.substr(sizeof(u64)), name)) {
    return std::nullopt;
  }
  const auto size = os::load<u64>(contents.substr(sizeof(u64)));
  const std::string_view entries = contents.substr(2 * sizeof(u64));
  if (size > kLargestSegment || !for_each_entry(entries, [](const Entry&, std::string_view) {})) return std::nullopt;
  for_each_entry(entries, std::cref(visit));
  return size;
}

std::optional<Index> Index::read(const SegmentName& name, FileKind kind) {
  Index index;
  const auto add = [&index](const Entry& entry, std::string_view payload) {
    index.entries_[key_of(entry.header, payload)] = {entry, std::string(payload)};
  };
  const std::optional<u64> size = visit_file(name, add, kind);
  if (!size) return std::nullopt;
  index.size_ = std::max(index.size_, *size);
  return index;
}

u64 Index::save(const SegmentName& name, FileKind kind) const {
  std::string contents(sizeof(u64), '\0');
  contents += os::bytes_of(size_);
  for (const auto& [key, kept] : entries_) contents.append(os::bytes_of(kept.entry)).append(kept.payload);
  const u64 sum = checksum_of(std::string_view(contents).substr(sizeof(u64)), name);
  std::memcpy(contents.data(), &sum, sizeof sum);
  return overwrite(name.path(kind), contents) ? contents.size() : 0;
}

}  // namespace perdix::history
