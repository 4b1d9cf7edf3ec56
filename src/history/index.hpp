#pragma once

#include <functional>
#include <string>
#include <vector>

#include "history/segment.hpp"

namespace perdix::history {

/// The last format whose indexes were laid out differently from those before. Older ones are rebuilt.
constexpr u32 kIndexVersion = 1;

/// A digest of one segment: for each stream, the last chunk of each kind, without its frames. Replaying those gives the
/// same state as replaying the segment. Its file is only a cache, and is rebuilt when it is missing.
class Index {
 public:
  struct Entry {
    u64 first_offset;  // Of the first chunk that this one stands for.
    u32 offset;
    /// For frames, if they are few: how many chunks it stands for. In place of a payload it has their offsets, as u32.
    u32 listed;
    ChunkHeader header;
  };
  using Visit = std::function<void(const Entry& entry, std::string_view payload)>;

  /// Goes through an index file without building an Index, and returns the size of the segment. Nothing, and no visit,
  /// unless the file is sound. It is written only once its segment is complete.
  static std::optional<u64> visit_file(const SegmentName& name, const Visit& visit, FileKind kind = FileKind::index);
  static std::optional<Index> read(const SegmentName& name, FileKind kind = FileKind::index);
  /// Of the chunks that begin before `limit`. It goes on from the partial index, if there is one.
  static Index scan(const SegmentName& name, u64 limit = kLargestSegment);
  /// Returns the size of the file, or 0. Failure costs only a scan later.
  u64 save(const SegmentName& name, FileKind kind = FileKind::index) const;

  void add(u64 offset, const ChunkHeader& header, std::string_view payload);
  void visit(const Visit& visit) const;
  void visit(u32 stream, const Visit& visit) const;

  std::size_t entries() const { return entries_.size(); }
  /// How many streams end in it.
  std::size_t ends() const { return ends_; }
  bool defines(u32 stream) const { return find({stream, ChunkKind::open}) != nullptr; }
  /// Where the segment ends.
  u64 size() const { return size_; }
  /// Where the last whole batch ends.
  u64 batches_end() const;
  /// False if the disk refused some of a scan, so that another might find more.
  bool is_final() const { return is_final_; }

 private:
  struct Kept {
    Entry entry;
    std::string payload;
  };

  struct Key {
    u32 stream;
    ChunkKind kind;
    u64 ring = 0;  // A gap's.

    friend auto operator<=>(const Key&, const Key&) = default;
  };
  struct Slot {
    Key key;
    std::size_t entry;
  };

  static Key key_of(const ChunkHeader& header, std::string_view payload);
  std::vector<Slot>::const_iterator first_from(const Key& key) const;
  const Kept* find(const Key& key) const;
  /// And whether it is new.
  std::pair<Kept&, bool> find_or_make(const Key& key);
  void note_damage(u64 offset) { add(offset, {.kind = ChunkKind::none}, {}); }

  // Flat, since among hundreds of open segments each node of a tree would be a miss in the cache.
  std::vector<Slot> order_;
  std::vector<Kept> entries_;
  std::size_t ends_ = 0;
  u64 size_ = sizeof(SegmentHeader);
  bool is_final_ = true;
};

}  // namespace perdix::history
