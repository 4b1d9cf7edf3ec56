#pragma once

#include <map>
#include <optional>
#include <vector>

#include "history/index.hpp"
#include "history/marks.hpp"

namespace perdix::history {

struct StreamState {
  /// A stand-in, if damage took every copy of the stream's open chunk.
  streams::Definition definition;
  streams::Position end;
  std::map<u64, Count> dropped;  // By ring.
  std::optional<streams::Ending> ending;
  std::optional<streams::Checkpoint> checkpoint;
  u64 updated = 0;
  u32 first_segment = 0;
  u32 last_segment = 0;
  u64 first_offset = 0;  // In the first segment.

  Count all_dropped() const;
};

/// What one producer's chunks add up to.
struct Log {
  u64 producer = 0;
  /// The size of each segment, by number.
  std::map<u32, u64> segments;
  /// Of the last segment, for as long as that is being written.
  std::optional<Index> open_index;
  std::map<u32, StreamState> streams;
  std::map<u32, u64> ring_positions;
  Marks marks;
  bool finished = false;
  bool deleted = false;  // Its files are gone. The rest stays for the cursors that are still in it.

  Mark mark(u32 stream) const { return marks.contains(stream) ? marks.at(stream) : Mark{}; }

  /// Reads a log's state from disk. If its producer is alive, a last batch that is not whole is cut off, since its
  /// frames are still in the ring. Throws TooNew.
  static Log load(const os::Path& root, u64 producer, bool producer_alive);
  /// The same without writing anything, while a daemon elsewhere may be.
  static Log peek(const os::Path& root, u64 producer);

  void apply(u32 segment, u64 offset, const ChunkHeader& header, std::string_view payload);
};

/// What a stream is called for want of a definition.
streams::Definition stand_in_definition(streams::Key key, u64 time);

}  // namespace perdix::history
