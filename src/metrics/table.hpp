// Streams' metrics by step: what `plot`, `export` and `to_pandas` all show.
#pragma once

#include <perdix/value.hpp>

#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "streams/stream.hpp"

namespace perdix::metrics {

using Step = std::int64_t;

/// python/perdix/_table.py has the same numbers.
enum class Type : std::uint8_t { absent, boolean, integer, natural, real };

/// One value of a metric, exactly.
struct Point {
  std::uint64_t bits;
  std::uint32_t row;
  Type type;  // `natural` only beyond the range of `integer`.
  bool follows_gap;

  double real() const;
};

/// The values of one metric in one stream, in the order in which they were written. A row has at most one.
class Series {
 public:
  const std::vector<Point>& points() const { return points_; }

  bool has_row(std::uint32_t row);
  /// `gaps` counts those that its stream has had so far.
  void add(std::uint32_t row, const Value& value, std::uint64_t gaps);

 private:
  std::vector<Point> points_;
  std::uint32_t highest_row_ = 0;
  std::uint64_t gaps_ = 0;
  // Of the first `indexed_` points. Only steps that go back need it.
  std::vector<bool> has_row_;
  std::size_t indexed_ = 0;
};

struct Row {
  Step step;
  std::uint64_t time;  // Of its first record.
};

/// A stream's gaps that have one reason.
struct Gaps {
  streams::Gap sum;
  std::uint64_t places = 0;
  std::optional<Step> first_after;
};

/// One run of a stream.
struct Stream {
  std::string name;
  std::uint32_t run = 1;
  bool is_superseded = false;
  std::optional<streams::Ending> ending;

  std::vector<Row> rows;
  std::map<std::size_t, Series> series;  // By the metric's number.
  /// The latest. Until there is one, row N has the step N, and each metric's Nth value.
  std::optional<Step> step;
  std::vector<Gaps> gaps;
};

/// Groups by name, with `rank2` before `rank10`, and then by run.
bool comes_before(const Stream& a, const Stream& b);

/// "12 records (480 bytes) dropped after step 40".
std::string describe(const Gaps& gaps);

class Table {
 public:
  /// It keeps the values of these metrics, or with none, of all.
  explicit Table(std::vector<std::string> chosen = {});

  /// Streams are numbered from 0 in the order of these calls.
  void add_stream(const streams::Info& info);
  void add_record(std::size_t stream, std::uint64_t time, std::span<const Metric> metrics);
  void add_gap(std::size_t stream, const streams::Gap& gap);
  void end_stream(std::size_t stream, const streams::Ending& ending);
  /// Tells of whole streams that history no longer lists.
  void add_forgotten(std::string message) { forgotten_.push_back(std::move(message)); }

  /// Streams and series stay where they are as the table grows.
  const std::deque<Stream>& streams() const { return streams_; }
  /// The name that selects this run.
  std::string title(const Stream& stream) const;

  /// Of all the metrics that have come, chosen or not, by number. A `step` is among them only if it was no integer.
  const std::vector<std::string>& names() const { return names_; }
  bool has_choice() const { return !chosen_.empty(); }
  /// The metrics that have values here: in the order of the choice, or else of their coming.
  std::vector<std::size_t> kept() const;
  /// The chosen ones that have not come.
  std::vector<std::string> awaited() const;
  /// Throws an Error if there is no metric, or if a chosen one has not come.
  void require_metrics() const;

  const std::vector<std::string>& forgotten() const { return forgotten_; }
  /// Those, and a line for each stream and reason.
  std::vector<std::string> gap_messages() const;

  /// Rises with each change.
  std::uint64_t version() const { return version_; }

 private:
  /// What only adding to a stream needs.
  struct Progress {
    Step highest_step = std::numeric_limits<Step>::min();
    std::uint64_t gaps = 0;
    // Each step's last row, among the first `indexed`. Only steps that go back need it.
    std::unordered_map<Step, std::uint32_t> rows;
    std::size_t indexed = 0;
  };
  struct Known {
    std::size_t number;
    bool is_kept;
  };

  bool keeps(std::string_view name) const;
  const Known& known(const std::string& name);
  static std::optional<std::uint32_t> last_row_of(Step step, const Stream& stream, Progress& progress);

  std::vector<std::string> chosen_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, Known> known_;
  std::deque<Stream> streams_;
  std::vector<Progress> progress_;
  std::unordered_map<std::string, std::size_t> runs_by_name_;
  std::vector<std::string> forgotten_;
  std::uint64_t version_ = 0;
  std::vector<std::pair<Series*, const Value*>> values_;  // Of the record that is being added.
};

}  // namespace perdix::metrics
