#pragma once

#include <map>
#include <string>
#include <tuple>

#include "history/segment.hpp"

namespace perdix::history {

/// A digest of one segment: for each stream, the last chunk of each kind, without its frames. Replaying those gives the
/// same state as replaying the segment. Its file is only a cache, and is rebuilt when it is missing or damaged.
class Index {
 public:
  struct Entry {
    u64 first_offset;  // Of the first chunk that this one stands for.
    u64 offset;
    ChunkHeader header;
    std::string payload;
  };
  using Entries = std::map<std::tuple<u32, ChunkKind, u64>, Entry>;  // By stream, kind, and a gap's ring.

  /// From the index file, or else from the segment.
  static Index load(const SegmentName& name);
  /// Nothing unless there is a sound index file, which is written only once its segment is complete.
  static std::optional<Index> read(const SegmentName& name);
  /// Of the chunks that begin before `limit`.
  static Index scan(const SegmentName& name, u64 limit = ~u64{0});
  /// Failure is not reported: it costs a scan later.
  void save(const SegmentName& name) const;

  void add(u64 offset, const ChunkHeader& header, std::string_view payload);

  const Entries& entries() const { return entries_; }
  bool defines(u32 stream) const { return entries_.contains({stream, ChunkKind::open, 0}); }
  /// Where the last chunk ends.
  u64 size() const { return size_; }
  /// Where the last whole batch ends.
  u64 batches_end() const;

 private:
  Entries entries_;
  u64 size_ = sizeof(SegmentHeader);
};

}  // namespace perdix::history
