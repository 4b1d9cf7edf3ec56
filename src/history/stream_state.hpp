#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "history/files.hpp"
#include "history/segment_ranges.hpp"

namespace perdix::history {

/// Keeps a stream or a log in memory after its files have gone. It must not outlive the store.
using Pin = std::shared_ptr<const void>;

/// What a stream is called for want of a definition.
streams::Definition stand_in_definition(streams::Key key, u64 time);
/// And how it ends for want of an end chunk.
streams::Ending stand_in_ending();

using Drops = std::map<u64, Count>;  // By ring.
Count total_of(const Drops& drops);

/// What one stream's chunks add up to.
///
/// A server can leave millions of these. So streams share what they have in common, such as their labels and their
/// ends, and what few have lies apart.
class StreamState {
 public:
  /// Under a stand-in name.
  StreamState(streams::Key key, u64 time) { set_definition(stand_in_definition(key, time)); }

  /// A chunk that has been applied before changes nothing. A payload that does not parse is passed over, as damage.
  void apply(streams::Key key, const ChunkHeader& header, std::string_view payload);
  void define(streams::Key key, std::string_view payload);
  void end_with(std::string_view payload, std::optional<u64> chunk);
  void set_checkpoint(std::string_view payload, u64 chunk, u64 at);
  /// For a job whose checkpoint the disk has yet to take.
  void set_exit(int status, bool killed);
  void set_dropped(u64 ring, Count running);
  void set_expired_drops(u64 ring, Count running);
  void set_unwritten(Count count);
  /// Takes all but the definition from a later state of the same stream.
  void catch_up_with(StreamState&& later);
  /// Forgets what its kept chunks have told, so that they can be applied again, or only some of them.
  void rewind();

  const std::string& name() const { return name_; }
  u32 run() const { return run_; }
  u64 opened() const { return opened_; }
  streams::Job job() const { return job_; }
  /// A stand-in, if damage took every copy of the stream's open chunk.
  streams::Definition definition() const;
  /// The payload of its open chunks.
  std::string definition_text() const;
  /// The name here of the stream that one of its labels names, if it has that label.
  std::optional<std::string> named_by(std::string_view label) const;
  /// On its own host.
  u64 first_opened() const { return opened_there_; }
  bool is_named() const { return is_named_; }

  /// Null while it is live.
  const streams::Ending* ending() const { return ending_.get(); }
  /// The sequence number of its end, if a chunk has that.
  std::optional<u64> end_chunk() const { return has_end_chunk_ ? std::optional(end_chunk_) : std::nullopt; }

  std::optional<streams::Checkpoint> checkpoint() const;
  u64 checkpoint_chunk() const { return checkpoint_ ? checkpoint_->chunk : 0; }
  u64 calls() const { return checkpoint_ ? checkpoint_->common->calls : 0; }
  bool has_exited() const { return checkpoint_ && checkpoint_->common->exit; }

  const Drops& dropped() const;
  /// The same as far as `expired`.
  const Drops& expired_drops() const;
  /// Dropped, while the disk refuses even the gap.
  Count unwritten() const { return rare_ ? rare_->unwritten : Count{}; }
  Count all_dropped() const { return unwritten() + total_of(dropped()); }
  /// Whether there is something that no chunk says. Readers are told after the last one.
  bool has_unstored_events() const { return may_lack_tail || unwritten() != Count{} || (ending_ && !has_end_chunk_); }

  /// With the store's lock held.
  Pin pin() const;
  bool is_pinned() const { return pins_ != 0; }

  streams::Position expired;  // Where the chunks that are still kept begin.
  streams::Position end;
  u64 updated = 0;
  SegmentRanges segments;
  u32 first_offset = sizeof(SegmentHeader);  // In the first of those.
  bool may_lack_tail = false;                // Damage may have taken chunks after `end`.
  bool is_gone = false;                      // It has left history, and stays in memory only while it is pinned.

 private:
  struct Rare {
    Drops dropped;
    Drops expired_drops;
    Count unwritten{};
    std::string definition_text;  // While it is live, since each segment repeats that.
  };

  /// A token stream's own numbers are kept here, and are 0 in `common`.
  struct LastCheckpoint {
    std::shared_ptr<const streams::Checkpoint> common;
    u64 chunk = 0;
    u64 at = 0;
    u64 began = 0;
    u64 first = 0;
    u64 last = 0;
    u64 others = 0;
  };

  void set_definition(streams::Definition definition);
  void set_checkpoint(streams::Checkpoint checkpoint, u64 chunk);
  Rare& rare();

  std::string name_;
  std::shared_ptr<const std::string> labels_;  // The host of an imported stream, then each key and value.
  u64 opened_ = 0;
  u64 opened_there_ = 0;
  std::shared_ptr<const streams::Ending> ending_;
  u64 end_chunk_ = 0;
  std::unique_ptr<LastCheckpoint> checkpoint_;
  std::unique_ptr<Rare> rare_;
  mutable std::atomic<u32> pins_ = 0;
  u32 run_ = 0;
  streams::Job job_ = streams::Job::none;
  bool is_named_ = false;
  bool is_imported_ = false;
  bool has_end_chunk_ = false;
};

}  // namespace perdix::history
