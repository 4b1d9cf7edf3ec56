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

constexpr u32 kMaxListed = 256;

u64 kept_bytes(const Index::Entry& entry) {
  return entry.header.kind == ChunkKind::frames ? entry.listed * sizeof(u32) : entry.header.size;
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

Index::Key Index::key_of(const ChunkHeader& header, std::string_view payload) {
  const u64 ring = header.kind == ChunkKind::gap && payload.size() >= sizeof(u64) ? os::load<u64>(payload) : 0;
  return {header.stream, header.kind, ring};
}

std::vector<Index::Slot>::const_iterator Index::first_from(const Key& key) const {
  return std::ranges::lower_bound(order_, key, {}, &Slot::key);
}

const Index::Kept* Index::find(const Key& key) const {
  const auto slot = first_from(key);
  return slot != order_.end() && slot->key == key ? &entries_[slot->entry] : nullptr;
}

std::pair<Index::Kept&, bool> Index::find_or_make(const Key& key) {
  const auto slot = first_from(key);
  if (slot != order_.end() && slot->key == key) return {entries_[slot->entry], false};
  if (key.kind == ChunkKind::end) ++ends_;
  order_.insert(slot, {key, entries_.size()});
  return {entries_.emplace_back(), true};
}

void Index::add(u64 offset, const ChunkHeader& header, std::string_view payload) {
  const auto [found, is_new] = find_or_make(key_of(header, payload));
  auto& [entry, kept] = found;
  if (is_new) entry.first_offset = offset;
  entry.offset = offset;
  entry.header = header;
  if (header.kind != ChunkKind::frames) {
    kept = payload;
  } else if (is_new || (entry.listed != 0 && entry.listed < kMaxListed)) {
    ++entry.listed;
    kept += os::bytes_of(entry.offset);
  } else {
    entry.listed = 0;
    kept.clear();
  }
  if (header.kind != ChunkKind::none) size_ = std::max(size_, offset + header.stride());
}

void Index::visit(const Visit& visit) const {
  for (const Slot& slot : order_) visit(entries_[slot.entry].entry, entries_[slot.entry].payload);
}

void Index::visit(u32 stream, const Visit& visit) const {
  for (auto slot = first_from({stream, ChunkKind::none}); slot != order_.end() && slot->key.stream == stream; ++slot) {
    visit(entries_[slot->entry].entry, entries_[slot->entry].payload);
  }
}

u64 Index::batches_end() const {
  const Kept* progress = find({0, ChunkKind::progress});
  return progress != nullptr ? progress->entry.offset + progress->entry.header.stride() : sizeof(SegmentHeader);
}

Index Index::scan(const SegmentName& name, u64 limit) {
  Index index = read(name, FileKind::partial_index).value_or(Index());
  if (index.size() > limit) index = {};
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
    index.find_or_make(key_of(entry.header, payload)).first = {entry, std::string(payload)};
  };
  const std::optional<u64> size = visit_file(name, add, kind);
  if (!size) return std::nullopt;
  index.size_ = std::max(index.size_, *size);
  return index;
}

u64 Index::save(const SegmentName& name, FileKind kind) const {
  std::string contents(sizeof(u64), '\0');
  contents += os::bytes_of(size_);
  visit([&](const Entry& entry, std::string_view payload) { contents.append(os::bytes_of(entry)).append(payload); });
  const u64 sum = checksum_of(std::string_view(contents).substr(sizeof(u64)), name);
  std::memcpy(contents.data(), &sum, sizeof sum);
  return overwrite(name.path(kind), contents) ? contents.size() : 0;
}

}  // namespace perdix::history
