#pragma once

#include <array>
#include <limits>
#include <vector>

#include "metrics/axes.hpp"
#include "metrics/table.hpp"

namespace perdix::metrics {

/// The values that have no place on an axis. Those of the last kind have one unless it is logarithmic.
enum class Odd : std::uint8_t { nan, plus_infinity, minus_infinity, not_positive };
inline constexpr std::array kOdds{Odd::nan, Odd::plus_infinity, Odd::minus_infinity, Odd::not_positive};

/// "NaN", "+Inf", "-Inf", "≤0".
const char* name_of(Odd odd);

/// All that drawing needs to know about some points that share a column.
struct Extent {
  static constexpr double kNone = std::numeric_limits<double>::infinity();

  static Extent of(Step step, double value);
  void add(const Extent& other);

  /// Whether one of the values is of this kind, and so cannot be shown.
  bool has(Odd odd, bool is_log) const {
    return (odds >> static_cast<unsigned>(odd) & 1U) != 0 && (is_log || odd != Odd::not_positive);
  }
  /// Of the values that can be shown. It is above `highest` if there are none.
  double bottom(bool is_log) const { return is_log ? lowest_positive : lowest; }

  Step lowest_step = std::numeric_limits<Step>::max();
  Step highest_step = std::numeric_limits<Step>::min();
  double lowest = kNone;
  double lowest_positive = kNone;
  double highest = -kNone;
  std::uint8_t odds = 0;
};

/// A series, and a tree of extents over it. Drawing opens only the nodes that lie across two columns, so it is exact
/// and its cost follows the width of the plot, not the number of steps.
class Curve {
 public:
  struct Sample {
    Step step;
    double value;
  };
  struct Occurrences {
    std::uint64_t count = 0;
    Step first = 0;
  };

  Curve(const Stream& stream, const Series& series) : stream_(&stream), series_(&series) {}

  /// Takes in the points that the series has gained.
  void update();

  const Stream& stream() const { return *stream_; }
  std::size_t size() const { return size_; }
  Sample sample(std::size_t index) const {
    const Point& point = series_->points()[index];
    return {stream_->rows[point.row].step, point.real()};
  }
  bool follows_gap(std::size_t index) const { return series_->points()[index].follows_gap; }

  const Extent& whole() const { return whole_; }
  /// Where `whole().lowest` and `whole().highest` first came.
  Step step_of_lowest() const { return step_of_lowest_; }
  Step step_of_highest() const { return step_of_highest_; }
  const Occurrences& occurrences(Odd odd) const { return occurrences_.at(static_cast<std::size_t>(odd)); }

  /// Covers the points in order with runs that each lie in one column of dots, and calls
  /// `visit(dot, extent, first_index, last_index)` for each.
  template <class Visit>
  void walk(const StepAxis& axis, Visit visit) const {
    for (std::size_t index = 0; index < size_;) {
      const auto [extent, count] = longest_run(index, axis);
      visit(axis.dot(extent.lowest_step), extent, index, index + count - 1);
      index += count;
    }
  }

 private:
  static constexpr std::size_t kFanOut = 16;

  std::pair<Extent, std::size_t> longest_run(std::size_t first, const StepAxis& axis) const;

  const Stream* stream_;
  const Series* series_;
  std::size_t size_ = 0;
  bool is_counted_ = true;
  // A node of the first level covers kFanOut points, and one of a later level as many nodes. The last is unfinished.
  std::vector<std::vector<Extent>> levels_;
  Extent whole_;
  Step step_of_lowest_ = 0;
  Step step_of_highest_ = 0;
  std::array<Occurrences, kOdds.size()> occurrences_{};
};

/// One metric in all the streams that have it.
struct Chart {
  std::string name;  // Safe to show.
  std::vector<const Curve*> curves;
  Extent whole;
};

}  // namespace perdix::metrics
