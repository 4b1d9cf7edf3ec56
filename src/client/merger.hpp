#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/consumer.hpp"
#include "cursors/state.hpp"
#include "protocol/messages.hpp"
#include "records/render_pool.hpp"

namespace perdix::client {

/// Turns messages into records for a consumer: each stream's in their order, and different streams' merged by time.
///
/// Chunks arrive in the order of their first frames. A frame is therefore held until a chunk has come that starts no
/// earlier, or until there are no more for now. A stream on its own needs no merging, and its chunks of many records
/// are held only while they are rendered.
class Merger {
 public:
  struct Options {
    std::size_t max_unfinished_bytes = records::Decoder::kMaxUnfinishedBytes;
    /// Events are held until `pass_on_due`, for a consumer with little room: a chunk's text can be gigabytes.
    bool by_frame = false;
    /// False for a consumer that wants only values, as Decoder takes it.
    bool makes_text = true;
    /// Each stream stops for good before its first frame that is later than this, and `keep` leaves its place there.
    std::optional<detail::u64> latest;
  };

  explicit Merger(Options options) : options_(options) {}

  void pass_to(Consumer& consumer) { consumer_ = &consumer; }
  void take(const protocol::Message& message);
  /// Passes on the earliest frame or other event that is held. False if none is due.
  bool pass_on_due();
  /// Passes on all that is held for the sake of order.
  void release();
  /// Of the stream's event that is being passed on.
  detail::u64 time_of(std::size_t stream) const { return streams_[stream].time; }
  /// Other threads may then be using the consumer, and nobody else may until `await_rendering` or `release`.
  bool is_rendering() const { return !pool_.is_drained(); }
  void await_rendering() { pool_.drain(); }
  /// Also passes on the pieces of records that have not ended.
  void finish();

  /// Goes on from these places, one for each stream, and takes its own part out of what they hold.
  void resume(const std::vector<cursors::Place*>& places);
  /// Moves places on to what has been passed on, and to what the consumer holds of that. What is only held for the sake
  /// of order will come again. Returns the retired streams that it has now forgotten. `place_of` may give null.
  std::vector<streams::Key> keep(cursors::HeldByStream held,
                                 const std::function<cursors::Place*(streams::Key)>& place_of);
  std::size_t stream_count() const { return streams_.size(); }
  /// Whether enough retired streams wait for `keep` to pay for it.
  bool wants_keeping() const { return 4 * retired_since_keep_ > streams_.size(); }
  /// These pass on what the stream's events have not brought, and will not.
  void lose(streams::Key key, const streams::Gap& gap);
  void end(streams::Key key, const streams::Ending& ending);

 private:
  static constexpr std::size_t kMaxQueuedBytes = std::size_t{64} << 20;
  static constexpr detail::u64 kMinToRender = 64;  // Records in a chunk.

  struct Queued {
    streams::Event event;
    std::string frames;
    std::size_t passed = 0;

    detail::u64 time() const;
  };
  struct Stream {
    streams::Key key;
    records::Decoder decoder;
    records::Decoder::Sink sink;
    std::list<Queued> queued;
    bool started = false;
    bool was_early = false;  // Its last record.
    // How far it has been passed on, as in a cursor's Place.
    streams::Position position;
    detail::Count passed{};
    detail::u64 time = 0;
    bool ended = false;
    bool is_retired = false;
    bool has_stopped = false;       // At `latest`.
    bool has_late_records = false;  // After its end.
    bool had_ended = false;         // For an earlier reader, which has told of all its gaps.
    bool skips = false;             // An earlier reader has passed on `passed`, and the chunk has yet to come.
  };

  void add(const streams::Info& info);
  void push(const streams::Event& given);
  /// No more events will come for these, so later streams may take their numbers. After `resume`, that waits for
  /// `keep`.
  void retire(const std::vector<streams::Key>& keys);
  static streams::Event without_passed(streams::Event event, Stream& stream);
  /// `is_all` is false for frames after which their chunk has more.
  void pass_on(std::size_t index, const streams::Event& event, bool is_all = true);
  /// Passes on one record that the event shows to have lost its rest. False if there is none.
  bool pass_on_piece(std::size_t index, const streams::Event& event);
  void pass_on_earliest();
  /// Drops all that the stream holds, which is the earliest.
  void stop(std::size_t index);
  void forget(std::size_t index);
  bool suits_pool(const streams::Event& event) const;

  Options options_;
  Consumer* consumer_ = nullptr;
  std::map<streams::Key, std::size_t> indexes_;
  std::deque<Stream> streams_;
  std::vector<std::size_t> unused_;  // Indexes that are not in `indexes_`.
  bool has_places_ = false;
  std::size_t retired_since_keep_ = 0;
  std::set<std::pair<detail::u64, std::size_t>> fronts_;  // When the first that each stream holds is due.
  detail::u64 horizon_ = 0;                               // No event that is still to come starts earlier.
  std::size_t queued_bytes_ = 0;
  // Of the first stream, while there is no other. It comes last, so that its threads end first.
  records::RenderPool pool_{[this](const auto& chunk, auto& decoder) { chunk.pass_on(decoder, streams_[0].sink); }};
};

}  // namespace perdix::client
