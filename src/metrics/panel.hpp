// One metric's part of a plot.
//
//   loss  max 9.8 at step 412 …      its title
//    NaN ┤          ××               a lane for each kind of value that the axis cannot show, if there is one
//    9.8 ┤      ⡇                    the field
//   0.25 ┤⠉⠒⠒⠤⠤⠤⣇⣀⣀⣀  ⣀⣀⣀
//        └┬───────┬───────
//   step  0      500
#pragma once

#include "metrics/curve.hpp"
#include "metrics/legend.hpp"
#include "terminal/canvas.hpp"

namespace perdix::metrics {

inline constexpr std::string_view kOddMark = "×";
inline constexpr text::Style kOddStyle{.foreground = text::Colour::basic(1), .attributes = text::Style::bold};

/// What all the panels of a plot have in common.
struct Frame {
  const Legend& legend;
  bool is_log;
  Step lowest_step;
  Step highest_step;
  int label_columns;
};

/// All but the field's.
int rows_around_field(const Chart& chart, bool is_log);
/// What the labels on the left need, in a panel of this height.
int label_columns(const Chart& chart, bool is_log, int rows);

void draw_panel(const Chart& chart, const Frame& frame, const terminal::Region& region);

}  // namespace perdix::metrics
