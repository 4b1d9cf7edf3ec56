#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "daemon/drain/alarms.hpp"
#include "daemon/drain/read_ahead.hpp"
#include "daemon/drain/token_streams.hpp"
#include "history/log_writer.hpp"
#include "ring/definitions.hpp"
#include "ring/ring_set.hpp"
#include "ring/sequencer.hpp"

namespace perdix::daemon {

/// Moves one producer's frames from its rings into its log.
class Source {
 public:
  static constexpr std::size_t kChunkBytes = std::size_t{256} << 10;
  static constexpr std::size_t kLargestBatch = std::size_t{1} << 20;
  static constexpr std::size_t kBufferBytes = kLargestBatch + detail::kLargestFrame;

  enum class Pass { idle, emptied, more };

  /// Whether the producer with this host ring is part of a job that is being killed, or has been.
  using IsKilled = std::function<bool(const detail::RingHeader&)>;

  Source(history::Store& store, u64 producer, std::atomic<u64>& failed_writes, IsKilled is_killed = {});

  /// Throws records::Corrupt.
  void add(ring::Pages pages);
  /// See protocol::OfferPipe.
  void add_pipe(u32 stream, os::Fd pipe);

  /// Stores one batch, and releases its room. `buffer` holds kBufferBytes. In a flood it may keep `read_ahead`
  /// on loan until the next call. Throws records::Corrupt, after which only `lose` is left.
  Pass pass(std::span<char> buffer, ReadAhead& read_ahead, const std::function<void()>& before_release);

  /// Once the producer has gone and its rings are empty: stores what it had no room to say. Throws records::Corrupt.
  void take_ledger();
  /// Before that: stores what it had yet to read from its pipes. Throws records::Corrupt.
  void take_pipes();

  /// For a producer that has taken its ring with it: opens a stream to say so, unless one is live.
  void stand_in_for_unseen_streams();

  /// Marks the streams that are still live as lost, and lets go of the rings. A GPU's fault is added to the reason.
  void lose(const std::string& reason);

  /// The disk has failed, and gaps or ends are waiting for it.
  bool has_backlog() const { return log_.has_pending(); }
  bool awaits_kernels() const { return !sequencer_.is_idle(); }
  bool is_finished() const { return log_.log().finished; }
  /// Whether the next batch has to open a file.
  bool needs_segment() const { return !is_finished() && !log_.log().open_index; }
  /// Whether the producer is a job's holder.
  bool is_terminal() const {
    const auto& streams = log_.log().streams;
    return !streams.empty() && streams.begin()->second.job() == streams::Job::terminal;
  }
  ring::RingSet& rings() { return rings_; }
  void seal() { log_.seal_segment(); }

 private:
  static constexpr std::size_t kMaxPipes = 16;

  struct Gathered {
    Pass pass;
    std::optional<u32> flooding_ring;  // The last frame's, if the batch is full.
  };
  struct Flood {
    ReadAhead::Loan read_ahead;  // It holds what has been read ahead.
    u32 ring;
  };

  std::size_t batch_bytes() const;
  Gathered gather(std::span<char> buffer);
  /// False if the batch should end here.
  bool take(const ring::RingSet::Taken& taken);
  /// Unless `is_copied`, the frame has to last until the commit.
  void take_records(const ring::RingSet::Taken& taken, u64 time, bool is_copied = false);
  void take_drops(const records::Frame& frame, u64 time);
  /// What the sequencer gives out.
  void take_in_order(const ring::RingSet::Taken& taken);
  void count_as_dropped(u32 stream, ring::Count count, u64 time);
  bool take_tokens(const ring::RingSet::Taken& taken, u64 time);
  void take_ledger_frame(const std::string& bytes);
  void note_live(u32 stream, records::FrameKind kind);
  streams::Ending with_cause(streams::Ending ending);
  void finish(const streams::Ending& ending, u64 time);
  u64 time_of(const records::Frame& frame);
  void open_stream(const records::Frame& frame);
  /// False if the disk failed.
  bool commit(bool has_moved = false);
  /// The same, and reads ahead in the flood's ring meanwhile.
  bool commit_in(Flood flood);

  history::Store& store_;
  u64 producer_;
  std::atomic<u64>& failed_writes_;
  IsKilled is_killed_;
  history::LogWriter log_;
  ring::RingSet rings_;
  ring::Sequencer sequencer_;
  u64 read_through_ = 0;  // The time of the host's last record, before which GPUs have written nothing that is unread.
  std::size_t bytes_in_order_ = 0;  // Since the last chunks that those ended.
  std::map<u32, os::Fd> pipes_;
  std::optional<Flood> flood_;
  ring::Definitions definitions_;
  ring::Annex ledger_;
  TokenStreams tokens_{log_, definitions_};
  Alarms alarms_{store_, log_};
  std::vector<u32> live_streams_;  // Sorted. New ones mostly go at the end.
  u32 last_stream_ = 0;            // The last frame's, while it is live.
  u64 now_ = 0;
  bool ended_;
  bool failing_ = false;
  bool has_discarded_ = false;
  bool has_noted_loss_ = false;
  bool has_lost_counts_ = false;
  bool has_lacked_format_ = false;
};

}  // namespace perdix::daemon
