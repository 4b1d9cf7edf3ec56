#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "history/index.hpp"
#include "history/marks.hpp"
#include "history/reserve.hpp"

namespace perdix::history {

/// Keeps a stream or a log in memory after its files have gone.
using Pin = std::shared_ptr<const void>;

/// The segments in which a stream has chunks, as a bounded number of ranges. So it may name a few more.
class SegmentRanges {
 public:
  struct Range {
    u32 first;
    u32 last;
  };

  /// In rising order.
  void add(Range range);
  void drop_through(u32 segment);
  bool contains(u32 segment) const;
  const std::vector<Range>& ranges() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
};

struct StreamState {
  /// A stand-in, if damage took every copy of the stream's open chunk.
  streams::Definition definition;
  streams::Position expired;  // Where the chunks that are still kept begin.
  streams::Position end;
  std::map<u64, Count> dropped;  // By ring.
  std::optional<streams::Ending> ending;
  std::optional<streams::Checkpoint> checkpoint;
  u64 updated = 0;
  SegmentRanges segments;
  u64 first_offset = sizeof(SegmentHeader);  // In the first of those.

  // What no chunk says. Readers are told after the last one.
  Count unwritten{};         // Dropped, while the disk refuses even the gap.
  bool is_doubtful = false;  // Damage may have taken chunks after `end`.

  // The payloads behind `definition`, `ending` and `checkpoint`, and the sequence numbers of the last two.
  std::string definition_text;
  std::string ending_text;
  std::string checkpoint_text;
  std::optional<u64> end_chunk;
  u64 checkpoint_chunk = 0;

  bool is_named = false;
  bool is_gone = false;  // It has left history, and stays in memory only while it is pinned.
  Pin pin = std::make_shared<char>();

  /// A payload that does not parse is passed over, as damage.
  void define(streams::Key key, std::string_view payload);
  void end_with(std::string_view payload, std::optional<u64> chunk);
  void set_checkpoint(std::string_view payload, u64 chunk, u64 at);
  /// Those that a summary would store.
  void erase_texts();

  Count all_dropped() const;
  bool has_postscript() const { return is_doubtful || unwritten != Count{} || (ending && !end_chunk); }
};

struct Segment {
  u64 size = 0;  // As a plain segment.
  u64 file_bytes = 0;
  u64 index_bytes = 0;
  bool is_compressed = false;

  /// Never 0, so that one whose files are missing still has its turn to expire.
  u64 disk_bytes() const { return std::max(kDiskBlockBytes, on_disk(file_bytes) + on_disk(index_bytes)); }
};

/// What one producer's chunks add up to.
struct Log {
  u64 producer = 0;
  std::map<u32, Segment> segments;  // Changed only by the calls below.
  u32 last_segment = 0;
  u32 expired_through = 0;  // The last segment that has expired.
  // Of the last segment, for as long as that is being written.
  std::optional<Index> open_index;
  std::shared_ptr<os::Fd> open_file;  // Readers borrow it, so while there is an `open_index` it changes under the lock.

  std::map<u32, StreamState> streams;
  std::map<u32, u64> ring_positions;
  std::vector<UnwrittenChunk> owed;  // What the last daemon could not write, until a LogWriter takes it.
  Marks marks;
  u64 updated = 0;
  bool finished = false;
  bool is_imported = false;  // From another host. It is finished whenever all its streams have ended, and may go on.
  bool is_unread = false;  // The disk gave none of its streams. It passes for finished, and the next start tries again.
  bool is_needed = false;  // All that is left of it are runs that keep earlier ones from passing for the newest.
  bool deleted = false;    // Its files are gone. The rest stays while any of it is pinned.
  u64 upsets = 0;          // Rises when readers have something to learn that no chunk will tell them.
  Pin pin = std::make_shared<char>();

  u64 segment_bytes = 0;          // On disk.
  u64 summary_bytes = 0;          // Of one copy.
  bool is_summary_whole = false;  // Its first copy, which is the one that a start prefers.
  u64 marks_bytes = 0;
  u64 unsummarized_bytes = 0;  // Of the indexes that a start would have to read beside the summary.

  Mark mark(u32 stream) const { return marks.contains(stream) ? marks.at(stream) : Mark{}; }
  u64 size_of(u32 segment) const { return segments.contains(segment) ? segments.at(segment).size : 0; }
  u64 disk_bytes() const;
  bool has_live_stream() const;
  /// Whether, with these marks, it has nothing more to keep.
  bool is_unwanted(const Marks& its_marks) const;

  void set_segment(u32 number, const Segment& segment);
  /// The oldest. The streams' `expired` is the caller's to move.
  void drop_segment();
  /// Makes one under a stand-in name if there is none.
  StreamState& stream(u32 id, u64 time);
  /// A chunk that has been applied before changes nothing.
  void apply(u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload);
};

/// What a stream is called for want of a definition.
streams::Definition stand_in_definition(streams::Key key, u64 time);
/// And how it ends for want of an end chunk.
streams::Ending stand_in_ending();

}  // namespace perdix::history
