// What a plot says in words, under its legend.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "metrics/curve.hpp"
#include "metrics/legend.hpp"

namespace perdix::metrics {

/// One line, safe to show.
struct Note {
  std::string text;
  text::Style style;
};

/// Where each metric first had a value that cannot be shown, in at most `max_rows` lines. On a logarithmic axis, only
/// the first `shown` charts are checked for values that are not positive.
std::vector<Note> notes_on_odd_values(std::span<const Chart> charts, std::size_t shown, const Legend& legend,
                                      bool is_log, int columns, std::size_t max_rows);

/// Gaps, streams that have failed, and chosen metrics that have not come. Many streams share a line.
std::vector<Note> notes_on_streams(const Table& table, int columns);

Note note_on_left_out(std::span<const Chart> charts, int columns);

}  // namespace perdix::metrics
