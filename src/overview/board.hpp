#pragma once

#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "overview/landmarks.hpp"
#include "overview/lines.hpp"
#include "overview/trend.hpp"

namespace perdix::overview {

/// Bytes a second, over the last few ticks.
class Meter {
 public:
  void add(std::uint64_t bytes, Time time);
  /// To be called once a second while it `is_active`.
  void tick(Time now);

  bool is_active() const { return !samples_.empty(); }
  double rate() const { return rate_; }

 private:
  struct Sample {
    Time time;
    std::uint64_t total;
  };

  std::vector<Sample> samples_;
  std::uint64_t total_ = 0;
  double rate_ = 0;
};

struct Stream {
  Stream(const streams::Info& described, const Highlighter& highlighter, Timeline& timeline);

  bool has_failed() const;
  /// Null if it has none. Unlike its flag, it outlasts a look.
  const streams::FirstAlarm* first_alarm() const;
  /// Since when it has written nothing. Nothing once it has ended.
  std::optional<Time> quiet_since() const;

  streams::Info info;
  std::shared_ptr<const Source> source;
  Lines lines;
  Meter meter;
  Trend trend;
  Time time = 0;                 // Of the last record.
  std::uint64_t to_pass = 0;     // Bytes yet to come that lie before what is wanted.
  std::uint64_t first_read = 0;  // Where the bytes that are wanted begin.
  bool in_line = false;          // The next bytes may be the end of a line whose start was not read.
  bool had_ended = false;        // Before the board began.
  bool has_unseen_gap = false;   // So there are more unread lines than were counted.
  bool begins_late = false;      // History has bytes of it from before those that were read.
  std::uint64_t end_number = 0;  // 0 until it has been read to its end, which `info.ending` does not wait for.
};

/// Counts a record off the `to_pass` stored bytes that are not wanted, and returns how much of its text goes with that.
/// One whose text is made from values goes whole, or not at all.
std::size_t pass_over(std::uint64_t& to_pass, std::size_t text_bytes, std::uint64_t stored_bytes);

/// The streams that a Read follows, and their timeline. Calls about a stream that it does not hold do nothing.
class Board {
 public:
  struct Options {
    Timeline::Options timeline;
    std::size_t max_ended = 0;
    /// How much of what they wrote before they were added is taken: of each stream, and of all together.
    std::uint64_t earlier_bytes = 0;
    std::uint64_t all_earlier_bytes = 0;
    /// Of the streams that had ended before it began: the most that its Read brings, and the most unflagged it keeps.
    std::size_t max_offered = std::numeric_limits<std::size_t>::max();
    std::size_t max_unflagged = std::numeric_limits<std::size_t>::max();
    std::string metric;  // Empty for each stream's default.
    /// For a board of one stream: where it starts, in place of near the end.
    std::optional<std::uint64_t> first_byte;
  };

  /// How much of its earlier bytes each of so many streams gets.
  static std::uint64_t share_of(std::uint64_t of_each, std::uint64_t of_all, std::size_t streams);

  /// What was written before `now` counts as read.
  Board(Options options, const Highlighter& highlighter, Time now);

  /// A new run takes the place of the old.
  void add(const streams::Info& info);
  void update(const streams::Info& info);
  /// Says how many bytes lie before the stream's first event.
  void start(streams::Key key, std::uint64_t offset);
  /// Says how many records the stream has had by some time, whether they are read or skipped.
  void reach(streams::Key key, std::uint64_t records, Time time);
  /// `stored` is the record's size in its stream, if that is not its text's.
  void write(streams::Key key, std::string_view bytes, Time time, Level level = Level::info, Role role = Role::none,
             std::optional<std::uint64_t> stored = std::nullopt);
  void add_metrics(streams::Key key, std::span<const Metric> metrics);
  void gap(streams::Key key, const streams::Gap& gap);
  void checkpoint(streams::Key key, const streams::Checkpoint& checkpoint);
  void end(streams::Key key, const streams::Ending& ending);
  /// Makes all that was written visible.
  void flush();

  void mark_read(streams::Key key, Time now);
  /// Brings the rates up to date: once a second, while it `has_rates`.
  void tick(Time now);
  bool has_rates() const;

  /// Whether a stream has come to need attention, or has failed, since the last call.
  bool take_news() { return std::exchange(has_news_, false); }
  /// What happened up to then has been told in another way.
  void take_no_news_before(Time time) { told_until_ = time; }
  /// Whether its Read has yet to catch up, at first or after a pause.
  bool is_behind() const { return is_behind_; }
  void set_behind(bool is_behind) { is_behind_ = is_behind; }

  /// In natural order.
  const std::vector<Stream*>& streams() const { return order_; }
  Stream* find(streams::Key key);
  Timeline& timeline() { return timeline_; }
  const Timeline& timeline() const { return timeline_; }
  /// These are for a board of one stream.
  Landmarks& landmarks() { return landmarks_; }
  const Landmarks& landmarks() const { return landmarks_; }
  std::optional<std::uint64_t> first_byte() const { return options_.first_byte; }
  bool has_several_hosts() const { return has_several_hosts_; }
  /// Whether some ended streams were dropped, or perhaps never offered.
  bool may_lack_ended() const { return has_dropped_ || offered_ >= options_.max_offered; }

 private:
  void write_between_landmarks(Stream& stream, std::string_view bytes, std::uint64_t stored, Level level, Role role);
  void note_news(const streams::Info& info) { has_news_ = has_news_ || info.updated > told_until_; }
  void remove(streams::Key key);
  void limit_earlier();
  void limit_ended();

  Options options_;
  const Highlighter& highlighter_;
  Time began_;
  Timeline timeline_;
  Landmarks landmarks_{timeline_};
  std::map<streams::Key, std::unique_ptr<Stream>> streams_;
  std::vector<Stream*> order_;
  std::uint64_t ends_ = 1;
  std::size_t offered_ = 0;
  bool has_dropped_ = false;
  bool has_news_ = false;
  Time told_until_ = 0;
  bool is_behind_ = false;
  std::string first_host_;
  bool has_several_hosts_ = false;
};

}  // namespace perdix::overview
