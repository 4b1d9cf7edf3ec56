#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "history/store.hpp"

namespace perdix::history {

/// One reader's place in any number of streams. It yields each stream's chunks in order, and merges logs by time.
/// Its memory does not depend on how far behind it is. It takes the store's lock itself.
class Cursor {
 public:
  explicit Cursor(const Store& store) : store_(store) {}

  void add(streams::Key key, streams::Position from);
  /// Starts at the first chunk that reaches this byte of the stream.
  void add_from_byte(streams::Key key, u64 byte);
  /// Jumps ahead likewise in the stream of the last event.
  void skip_to_byte(streams::Key key, u64 byte);

  /// Tells the cursor that a log has grown.
  void notice(u64 producer);

  /// Nothing once it has caught up. An event's frames are valid until the next call.
  std::optional<streams::Event> next();

 private:
  struct Want {
    std::optional<streams::Position> next;  // Unknown until the chunk at `from_byte` is found.
    u64 from_byte = 0;

    bool covers(const ChunkHeader& header) const;
  };

  /// The pass over one log. Chunks of interest lie in [offset, limit); after those, it goes on at `resume`.
  struct Scan {
    u64 producer = 0;
    std::map<u32, Want> wants;
    u32 segment = 0;
    u64 offset = 0;
    u64 limit = 0;
    u64 resume = 0;
    bool use_index = true;
    bool check_ends = false;  // Chunks may be missing that no later chunk will show to be.
    std::optional<SegmentReader::Found> head;
  };

  void start(streams::Key key, const Want& want);
  SegmentReader& reader_for(const Scan& scan);
  void find_head(Scan& scan);
  bool find_range(Scan& scan);
  static void narrow(Scan& scan, const Index& index);
  void report_missing_ends(Scan& scan);
  streams::Event take_head(Scan& scan);
  streams::Event with_cause(streams::Event event) const;

  const Store& store_;
  std::map<u64, Scan> scans_;
  std::set<u64> unsettled_;              // Logs that have no head, and may have chunks to give.
  std::set<std::pair<u64, u64>> heads_;  // The others' next chunks, as time and log.
  std::deque<streams::Event> reports_;
  std::optional<SegmentReader> reader_;
};

}  // namespace perdix::history
