// Room that is set aside for what a full disk refuses: openings, ends and gaps, which say how a run went. It is a
// file of fixed size beside the history, and is written in place.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "history/chunk.hpp"
#include "history/syncer.hpp"

namespace perdix::history {

struct UnwrittenChunk {
  ChunkKind kind;
  u32 stream;
  u64 time;
  u64 sequence;  // Where its stream ended in the log. If that has gone further, the chunk has been written since.
  std::string payload;
};

/// What one log owes its disk.
struct Unwritten {
  std::map<u32, u64> ring_positions;  // All before them is in the log or counted here.
  std::vector<UnwrittenChunk> chunks;
};

class Reserve {
 public:
  /// Sets the room aside, if the disk has it. Without that nothing is saved.
  static bool allocate(const os::Path& root);

  /// Reads the backlogs that the last daemon left. Throws TooNew.
  explicit Reserve(os::Path root);

  std::map<u64, Unwritten> backlogs() const;
  /// A backlog that does not fit is left out.
  void save(u64 producer, const Unwritten& backlog, Syncer& syncer);
  void clear(u64 producer, Syncer& syncer);

 private:
  void write(Syncer& syncer);

  os::Path root_;
  std::map<u64, std::string> encoded_;
  std::size_t bytes_ = 0;
  u64 generation_ = 0;
  bool is_stale_ = false;  // The file does not have the last change.
};

}  // namespace perdix::history
