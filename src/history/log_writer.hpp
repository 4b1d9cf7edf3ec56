#pragma once

#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "history/store.hpp"

namespace perdix::history {

class Batch;

/// Appends to one producer's log, a batch at a time. A batch is one write, and ends with the ring positions that it
/// reaches, so a daemon that starts after a crash knows where to go on.
class LogWriter {
 public:
  /// Segments are smaller than this where the store's cap or 'ulimit -f' calls for that.
  LogWriter(Store& store, u64 producer, u64 segment_bytes = kSegmentBytes);

  const Log& log() const { return log_; }
  bool has_pending() const { return !pending_.empty(); }
  bool has_pending_frames() const;
  /// Null if the log has no such stream.
  const StreamState* state_of(u32 stream) const;
  /// With those that are pending.
  u64 records(u32 stream) const;
  /// The size at which a segment is closed.
  u64 segment_bytes() const;
  /// What `add_copy` holds.
  std::size_t copied_bytes() const { return copied_bytes_; }

  void open(u32 stream, const streams::Definition& definition);
  /// `frame` must stay valid until `commit`.
  void add(u32 stream, std::string_view frame, Count count, u64 time);
  void add_copy(u32 stream, std::string frame, Count count, u64 time);
  /// Whether the stream's next frame would be the first in its chunk to use this format. It then has to follow the
  /// definition, so that each chunk can be read alone.
  bool is_first_use(u32 stream, u64 format, u64 time);
  /// Frames that follow begin new chunks, in the same batch.
  void end_chunks();
  void add(u32 stream, const streams::Checkpoint& checkpoint, u64 time);
  /// Takes a stream's running count of drops in one ring, and stores a gap if it has risen.
  void note_drops(u32 stream, u64 ring, Count running, u64 time);
  /// What the stream is known to have dropped in that ring.
  Count dropped(u32 stream, u64 ring) const;
  /// Stores a gap of unknown size in each live stream. `ring` is kDiscardedUncounted or kDamagedUncounted.
  void note_unknown_loss(u64 ring, u64 time);
  /// Begins a stream, under a stand-in name, whose opening went with such a loss.
  void note_lost_opening(u32 stream, u64 time);
  /// Does nothing to a stream that has ended, or was never opened.
  void end(u32 stream, const streams::Ending& ending, u64 time);
  /// Ends the streams that are still live, and the log.
  void finish(const streams::Ending& ending, u64 time);

  // For an imported log, whose streams keep the positions that they have on their own host.
  /// Takes the stream from `from`, where it ends so far, to `to`.
  void add(u32 stream, const streams::Gap& gap, streams::Position from, streams::Position to, u64 time);
  /// Writes the batch. If that fails it throws, and history is as if the batch had never been.
  void commit_or_forget();
  /// Frees its descriptor. The next batch opens the same segment again.
  void close_file();

  /// Writes the batch. If that fails it throws, having turned the batch's frames into gaps, which go with the next.
  /// Readers are told of those gaps, and of openings and ends, meanwhile.
  void commit(const std::map<u32, u64>& ring_positions);

  /// Completes the present segment with its index. A later batch starts a new one.
  void seal_segment();

 private:
  struct Pending {
    ChunkKind kind;
    u32 stream;
    u64 time;
    std::string payload;
    std::vector<std::string_view> frames;
    Count count{};
    std::unordered_set<u64> formats;
    std::optional<u64> last_format;
    std::optional<streams::Position> place;  // Of a gap that leaps.
  };

  void push(ChunkKind kind, u32 stream, u64 time, std::string_view payload);
  Pending& growing_chunk(u32 stream, u64 time) {
    if (latest_ == nullptr || latest_->stream != stream) turn_to(stream, time);
    return *latest_;
  }
  void turn_to(u32 stream, u64 time);
  void forget_copies();
  void start_segment();
  void encode_pending(Batch& batch) const;
  void write_pending(std::string_view progress);
  void take_back_write(const Error& error);
  void forget_pending();
  void tidy_after_write();
  void save_partial_index();
  void discard_frames();
  /// Tells readers what is pending, and saves it in the reserve.
  void keep_backlog(const std::map<u32, u64>& ring_positions);

  Store& store_;
  Log& log_;
  Pin pin_;
  u64 segment_bytes_;
  SegmentName segment_;
  os::Path segment_path_;
  std::size_t unindexed_chunks_ = 0;

  std::vector<Pending> pending_;
  std::unordered_map<u32, std::size_t> growing_;  // Each stream's frames chunk in `pending_`, while it may grow.
  Pending* latest_ = nullptr;                     // The one of those that grew last, or null.
  std::list<std::string> copies_;
  std::size_t copied_bytes_ = 0;
  std::map<std::pair<u32, u64>, Count> pending_drops_;
  std::map<u32, bool> pending_liveness_;
  Count newly_dropped_{};  // Not yet among the store's counters.
};

inline void LogWriter::add(u32 stream, std::string_view frame, Count count, u64 time) {
  Pending& chunk = growing_chunk(stream, time);
  chunk.count = chunk.count + count;
  if (!chunk.frames.empty() && chunk.frames.back().end() == frame.begin()) {
    chunk.frames.back() = {chunk.frames.back().begin(), frame.end()};
  } else {
    chunk.frames.push_back(frame);
  }
}

inline bool LogWriter::is_first_use(u32 stream, u64 format, u64 time) {
  Pending& chunk = growing_chunk(stream, time);
  return std::exchange(chunk.last_format, format) != format && chunk.formats.insert(format).second;
}

}  // namespace perdix::history
