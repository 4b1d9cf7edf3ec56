#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "metrics/curve.hpp"
#include "metrics/table.hpp"
#include "terminal/canvas.hpp"

namespace perdix::metrics {

/// Draws a table, again and again as it grows: a panel for each metric, a legend, and notes.
class Plot {
 public:
  enum class Height {
    exact,
    /// No more than the panels can use, and more than was given if the chosen metrics need it.
    fitted,
  };

  /// A smaller plot has no room for a panel.
  static constexpr terminal::Size kSmallest{30, 8};

  Plot(const Table& table, bool is_log) : table_(&table), is_log_(is_log) {}

  /// A `status` takes the last row.
  terminal::Canvas draw(terminal::Size size, Height height = Height::exact, std::string_view status = {});

 private:
  /// With the most wanted first.
  std::vector<Chart> update_charts();

  const Table* table_;
  bool is_log_;
  std::unordered_map<const Series*, Curve> curves_;
};

/// Its rows as lines, without the blanks at their ends. With no `colour` they have no escapes.
std::string lines_of(const terminal::Canvas& canvas, bool colour);

}  // namespace perdix::metrics
