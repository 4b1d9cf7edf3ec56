#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "history/sliced_lock.hpp"
#include "history/store.hpp"

namespace perdix::history {

/// One reader's place in any number of streams. It yields each stream's chunks in order, a gap for those that it
/// cannot, and merges logs by time. Its memory does not depend on how far behind it is. It takes the store's lock
/// itself, in slices.
///
/// It pins each stream until the call after its last event.
class Cursor {
 public:
  explicit Cursor(const Store& store) : store_(store) {}

  void add(streams::Key key, streams::Position from);
  /// Starts at the first chunk that reaches this byte of the stream.
  void add_from_byte(streams::Key key, u64 byte);
  /// Jumps ahead likewise in the stream of the last event.
  void skip_to_byte(streams::Key key, u64 byte);

  /// Lets go of an ended stream. False, and it keeps the stream, if it may have more to tell of it.
  bool remove(streams::Key key);
  /// Whether it has events at hand that it has to give before it can remove any stream.
  bool is_reporting() const { return !reports_.empty(); }

  /// Tells the cursor that a log has changed.
  void notice(u64 producer);

  /// Nothing once it has caught up. An event's frames are valid until the next call.
  std::optional<streams::Event> next();

 private:
  struct Want {
    streams::Position next;
    u64 from_byte = 0;  // Chunks that end before it are passed over.
    Pin pin;
    // What the reader has been told ahead of the chunks that say it, or without any.
    Count told_dropped{};
    // The drops that lie behind it or that it has been told of, if their number is known.
    std::optional<Count> all_dropped;
    bool has_met_damage = false;  // Gaps may have gone with it, whose drops it is told of at the end.
    bool told_lost_tail = false;
    bool told_ending = false;
    bool is_new = true;

    bool covers(const ChunkHeader& header) const;
  };

  using Range = std::pair<u64, u64>;

  /// The pass over one log. Chunks of interest begin in [offset, limit), and in `later` from its back. After those, it
  /// goes on at `resume`.
  struct Scan {
    u64 producer = 0;
    Pin pin;
    std::map<u32, Want> wants;
    u64 stream_bits = 0;
    u32 segment = 0;
    u32 edition = 0;
    u64 offset = 0;
    u64 limit = 0;
    std::vector<Range> later;
    u64 resume = 0;
    bool use_index = true;
    u64 index_at = 0;  // If not 0, it reads a closed segment through as far as this before it turns to the index.
    // Streams may lack chunks that no later chunk will show to be missing: these, or any.
    std::vector<u32> unchecked;
    std::size_t checked = 0;  // How many of those have been seen to since.
    bool check_all = false;
    u64 revision = 0;
    std::optional<SegmentReader::Found> head;
    std::optional<SegmentReader> reader;
    std::weak_ptr<const os::Fd> open_file;  // The writer's, if `segment` was open when the range was found.
    // For a read-only store: the log as it was when a segment last turned out to be missing.
    bool met_missing = false;
    std::unique_ptr<Log> lately;

    /// Forgets which ranges it had found.
    void start_at(u64 place);
    void enter(const std::pair<const u32, Segment>& next);
  };

  struct Report {
    streams::Event event;
    Pin pin;
  };

  // cursor.cpp: finding chunks.
  void start(streams::Key key, Want want);
  SegmentReader& reader_for(Scan& scan);
  void settle(u64 producer);
  void find_head(Scan& scan);
  bool find_range(Scan& scan);
  /// The log that says which segments there are now. It wants the store's lock.
  const Log& layout_of(Scan& scan) const;
  /// Whether the scan's segment has given way. The scan is then taken back to where its quiet streams have gone.
  static bool retreat(Scan& scan, const Log& layout);
  /// Whether the chunk is for the reader. If not, the reader moves past it.
  static bool meets(Scan& scan, const ChunkHeader& header);
  /// Adds where the chunks lie that an index's entry stands for, if they are wanted.
  static void include(Scan& scan, const Index::Entry& entry, std::string_view payload, std::vector<Range>& ranges);
  static void narrow_open(Scan& scan, const Log& log, SlicedLock& held);
  void narrow_closed(Scan& scan, const Log& log, SlicedLock& held) const;
  static void keep_to(Scan& scan, std::vector<Range> ranges);
  /// Nothing unless the chunk is a gap that stands for all before it.
  static std::optional<streams::Event> take_leap(Scan& scan, const ChunkHeader& header, std::string_view payload);
  std::optional<streams::Event> take_head(Scan& scan);

  // cursor_gaps.cpp: telling what is not there. These want the store's lock.
  void report_expiry(Scan& scan, const Log& log, SlicedLock& held);
  /// One slice of them. False if there are no more.
  bool report_ends(Scan& scan, const Log& log, SlicedLock& held);
  void report_damaged_drops(Scan& scan, u32 id, streams::Position place);
  void report_end(Scan& scan, u32 id, const StreamState& stream);
  void report_missing(Scan& scan, u32 id, streams::Position to, u64 time, bool was_gap = false);
  /// Where its kept chunks begin, and what it had dropped before that.
  std::pair<streams::Position, Count> expired_of(Scan& scan, u32 id, const StreamState& stream) const;

  const Store& store_;
  std::unordered_map<u64, Scan> scans_;
  std::set<u64> unsettled_;              // Logs that have no head, and may have chunks to give.
  std::set<std::pair<u64, u64>> heads_;  // The others' next chunks, as time and log.
  std::deque<Report> reports_;
  std::optional<u64> reading_;  // The one log whose reader may hold a descriptor.
  Pin last_pin_;
};

}  // namespace perdix::history
