#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/printer.hpp"
#include "cli/render_pool.hpp"

namespace perdix::cli {

/// Turns events into records for a printer: each stream's in their order, and different streams' merged by time.
///
/// Chunks arrive in the order of their first frames. A frame is therefore held until a chunk has come that starts no
/// earlier, or until there are no more for now. A stream on its own needs no merging, and its chunks of many records
/// are held only while they are rendered.
class Merger {
 public:
  explicit Merger(Printer& printer) : printer_(printer) {}

  void add(const streams::Info& info);
  void push(const streams::Event& event);
  /// No more events will come for these, so later streams may take their numbers. After `resume`, that waits for
  /// `keep`.
  void retire(const std::vector<streams::Key>& keys);
  /// Passes on all that is held for the sake of order.
  void release();
  /// Other threads may then be using the printer, and nobody else may until `await_rendering` or `release`.
  bool is_rendering() const { return !pool_.is_drained(); }
  void await_rendering() { pool_.drain(); }
  /// Also passes on the pieces of records that have not ended.
  void finish();

  /// Goes on from these places, one for each stream, and leaves in them what no stage has taken back.
  void resume(const std::vector<cursors::Place*>& places);
  /// Moves places on to what has been passed on. What is only held for the sake of order will come again. Returns the
  /// retired streams that it has now forgotten. `place_of` may give null.
  std::vector<streams::Key> keep(const std::function<cursors::Place*(streams::Key)>& place_of);
  /// Whether enough retired streams wait for `keep` to pay for it.
  bool wants_keeping() const { return 4 * retired_since_keep_ > streams_.size(); }
  /// These pass on what the stream's events have not brought, and will not.
  void lose(streams::Key key, const streams::Gap& gap);
  void end(streams::Key key, const streams::Ending& ending);

 private:
  static constexpr std::size_t kMaxHeldBytes = std::size_t{64} << 20;
  static constexpr detail::u64 kMinToRender = 64;  // Records in a chunk.

  struct Held {
    streams::Event event;
    std::string frames;
    std::size_t passed = 0;

    detail::u64 time() const;
  };
  struct Stream {
    streams::Key key;
    ring::Assembler assembler{kMaxHeldBytes};
    ring::Assembler::Sink sink;
    std::list<Held> held;
    bool started = false;
    // How far it has been passed on, as in a cursor's Place.
    streams::Position position;
    detail::Count passed{};
    detail::u64 time = 0;
    bool ended = false;
    bool is_retired = false;
    bool has_late_records = false;  // After its end.
    bool had_ended = false;         // For an earlier reader, which has told of all its gaps.
    bool skips = false;             // An earlier reader has passed on `passed`, and the chunk has yet to come.
  };

  static streams::Event without_passed(streams::Event event, Stream& stream);
  void queue(std::size_t index, const streams::Event& event);
  /// `is_all` is false for frames after which their chunk has more.
  void pass_on(std::size_t index, const streams::Event& event, bool is_all = true);
  void pass_on_earliest();
  void forget(std::size_t index);
  bool suits_pool(const streams::Event& event) const;

  Printer& printer_;
  std::map<streams::Key, std::size_t> indexes_;
  std::deque<Stream> streams_;
  std::vector<std::size_t> unused_;  // Indexes that are not in `indexes_`.
  bool has_places_ = false;
  std::size_t retired_since_keep_ = 0;
  std::set<std::pair<detail::u64, std::size_t>> fronts_;  // When the first that each stream holds is due.
  std::size_t held_bytes_ = 0;
  // Of the first stream, while there is no other. It comes last, so that its threads end first.
  RenderPool pool_{[this](const Rendering& chunk) { chunk.pass_on(streams_[0].assembler, streams_[0].sink); }};
};

}  // namespace perdix::cli
