#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "history/census.hpp"
#include "history/index.hpp"
#include "history/marks.hpp"
#include "history/reserve.hpp"
#include "history/stream_state.hpp"

namespace perdix::history {

struct Segment {
  u64 size = 0;  // As a plain segment.
  u64 file_bytes = 0;
  u64 index_bytes = 0;
  u32 edition = 0;
  bool is_compressed = false;

  /// Never 0, so that one whose files are missing still has its turn to expire.
  u64 disk_bytes() const { return std::max(kDiskBlockBytes, on_disk(file_bytes) + on_disk(index_bytes)); }
};

/// With more streams than this, no step of a log's expiry goes through them all, since all producers wait for that.
constexpr std::size_t kFewStreams = 1024;

/// What one producer's chunks add up to.
struct Log {
  u64 producer = 0;
  std::map<u32, Segment> segments;  // Changed only by the calls below.
  u32 last_segment = 0;
  u32 expired_through = 0;  // The last segment that has given way. Those that are left up to here are thinned.
  // Of the last segment, for as long as that is being written.
  std::optional<Index> open_index;
  std::shared_ptr<os::Fd> open_file;  // Readers borrow it, so while there is an `open_index` it changes under the lock.

  std::map<u32, StreamState> streams;
  std::set<u32> clipped;           // The streams of which the kept segments do not tell everything.
  std::unique_ptr<Census> census;  // Once there are many streams. They are then changed only through `change`.
  std::map<u32, u64> ring_positions;
  std::vector<UnwrittenChunk> unwritten;  // What the last daemon could not write, until a LogWriter takes it.
  Marks marks;
  std::size_t removed_streams = 0;  // Among those.
  u64 updated = 0;
  bool finished = false;
  bool is_imported = false;  // From another host. It is finished whenever all its streams have ended, and may go on.
  bool is_unread = false;  // The disk gave none of its streams. It passes for finished, and the next start tries again.
  bool is_delayed = false;  // As read once from another host, it stops where a part is still on its way.
  bool is_needed = false;   // All that is left of it are runs that keep earlier ones from passing for the newest.
  bool deleted = false;     // Its files are gone. The rest stays while any of it is pinned.
  u64 revision = 0;         // Rises when readers have something to learn that no chunk will tell them.
  Pin pin = std::make_shared<char>();

  u64 segment_bytes = 0;          // On disk.
  u64 summary_bytes = 0;          // Of one copy.
  bool is_summary_whole = false;  // Its first copy, which is the one that a start prefers.
  u64 marks_bytes = 0;
  u64 unsummarized_bytes = 0;  // Of the indexes that a start would have to read beside the summary.

  Mark mark(u32 stream) const { return marks.contains(stream) ? marks.at(stream) : Mark{}; }
  u64 size_of(u32 segment) const { return segments.contains(segment) ? segments.at(segment).size : 0; }
  u32 edition_of(u32 segment) const { return segments.contains(segment) ? segments.at(segment).edition : 0; }
  SegmentName name_of(const os::Path& root, u32 segment) const {
    return {root, producer, segment, edition_of(segment)};
  }
  u64 disk_bytes() const;
  bool has_live_stream() const;
  /// Whether it has nothing more to keep.
  bool is_unwanted() const { return finished && !is_unread && removed_streams == streams.size(); }
  Census take_census() const;

  void set_segment(u32 number, const Segment& segment);
  /// The streams' `expired` is the caller's to move.
  void drop_segment(u32 number);
  /// Makes one under a stand-in name if there is none.
  StreamState& stream(u32 id, u64 time);
  /// Has `work` change a stream or its mark.
  template <class Work>
  void change(u32 id, StreamState& state, Work work) {
    if (census) census->leave(state, mark(id).removed);
    work();
    if (census) census->enter(state, mark(id).removed);
  }
  void keep_census_if_many();
  /// A chunk that has been applied before changes nothing.
  void apply(u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload);
};

}  // namespace perdix::history
