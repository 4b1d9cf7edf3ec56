#include "metrics/panel.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "overview/wording.hpp"
#include "utf8/utf8.hpp"

namespace perdix::metrics {
namespace {

using overview::columns_of;
using terminal::Region;

constexpr text::Style kDim{.attributes = text::Style::dim};
constexpr std::string_view kStepLabel = "step";
constexpr int kAxisColumns = 2;  // A space and the line.
constexpr int kCellsBetweenLetters = 18;

struct Dot {
  int x;
  int y;
};

/// The braille cells of a panel, and which entries of the legend pass through each.
class Field {
 public:
  Field(int columns, int rows, std::size_t entries)
      : columns_(columns), rows_(rows), cells_(static_cast<std::size_t>(columns) * rows), tips_(entries) {}

  void fill(int x, int from_y, int to_y, std::size_t entry) {
    constexpr std::uint8_t kBits[kDotsAcross][kDotsDown] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};
    const int top = std::min(from_y, to_y);
    const int bottom = std::max(from_y, to_y);
    for (int y = top; y <= bottom; ++y) {
      Cell& cell = at(x / kDotsAcross, y / kDotsDown);
      cell.dots |= kBits[x % kDotsAcross][y % kDotsDown];
      cell.entries |= 1U << entry;
      cell.shown = std::max(cell.shown, entry);
    }
    std::optional<Tips>& tips = tips_[entry];
    if (!tips) tips = {{x, top}, {x, bottom}};
    if (top < tips->top.y) tips->top = {x, top};
    if (bottom > tips->bottom.y) tips->bottom = {x, bottom};
  }

  /// `to` is not left of `from`.
  void connect(Dot from, Dot to, std::size_t entry) {
    if (from.x == to.x) return fill(to.x, from.y, to.y, entry);
    const double slope = static_cast<double>(to.y - from.y) / (to.x - from.x);
    int y = from.y;
    for (int x = from.x; x <= to.x; ++x) {
      const int next = x == to.x ? to.y : from.y + static_cast<int>(std::lround(slope * (x - from.x + 0.5)));
      // The dot at `next` is the following column's, unless this one would have none.
      fill(x, y, x == to.x || next == y ? next : next + (next > y ? -1 : 1), entry);
      y = next;
    }
  }

  /// Puts each entry's letter on its curves: on their highest and lowest points, and at intervals.
  void add_letters() {
    const int entries = static_cast<int>(tips_.size());
    const int interval = std::min(columns_, std::max(kCellsBetweenLetters, 5 * entries));
    for (int entry = 0; entry < entries; ++entry) {
      if (!tips_[entry]) continue;
      for (const Dot tip : {tips_[entry]->top, tips_[entry]->bottom}) {
        Cell& cell = at(tip.x / kDotsAcross, tip.y / kDotsDown);
        if (cell.entries == 1U << entry) cell.letter(entry);
      }
    }
    for (int entry = 0; entry < entries; ++entry) {
      // Staggered, so that curves which coincide all show their letters.
      const int offset = interval * ((2 * entry) + 1) / (2 * entries);
      for (int start = 0; start < columns_; start += interval) {
        if (!add_letter(entry, start, interval, offset, true)) add_letter(entry, start, interval, offset, false);
      }
    }
  }

  void draw(const Legend& legend, const Region& region) {
    constexpr char32_t kBraille = 0x2800;
    for (int row = 0; row < rows_; ++row) {
      for (int column = 0; column < columns_; ++column) {
        const Cell& cell = at(column, row);
        if (cell.dots == 0) continue;
        const Legend::Entry& entry = legend.entries()[cell.shown];
        text::Style style = entry.style;
        std::string character = cell.is_letter ? entry.letter : "";
        if (cell.is_letter) style.attributes = text::Style::bold;
        if (!cell.is_letter) text::append_utf8(kBraille + cell.dots, character);
        region.put(column, row, character, 1, style);
      }
    }
  }

 private:
  struct Cell {
    void letter(std::size_t entry) {
      shown = entry;
      is_letter = true;
    }

    std::uint8_t dots = 0;
    bool is_letter = false;
    std::uint32_t entries = 0;  // A bit for each.
    std::size_t shown = 0;
  };
  struct Tips {
    Dot top;
    Dot bottom;
  };

  Cell& at(int column, int row) { return cells_[(static_cast<std::size_t>(row) * columns_) + column]; }

  /// In one of `count` columns, trying them from `offset` on. With `alone`, only where no other entry passes.
  bool add_letter(int entry, int start, int count, int offset, bool alone) {
    for (int tried = 0; tried < count; ++tried) {
      const int column = start + ((offset + tried) % count);
      if (column >= columns_) continue;
      std::vector<Cell*> free;
      for (int row = 0; row < rows_; ++row) {
        Cell& cell = at(column, row);
        if (cell.is_letter && std::cmp_equal(cell.shown, entry)) return true;
        const bool suits = alone ? cell.entries == 1U << entry : (cell.entries >> entry & 1U) != 0;
        if (suits && !cell.is_letter) free.push_back(&cell);
      }
      if (free.empty()) continue;
      free[free.size() / 2]->letter(entry);
      return true;
    }
    return false;
  }

  int columns_;
  int rows_;
  std::vector<Cell> cells_;
  std::vector<std::optional<Tips>> tips_;
};

/// For each kind of odd value, whether each column has one.
using Lanes = std::array<std::vector<bool>, kOdds.size()>;

void trace(const Curve& curve, std::size_t entry, const StepAxis& steps, const ValueAxis& values, Field& field,
           Lanes& lanes) {
  bool is_pen_down = false;
  Dot pen{};
  curve.walk(steps, [&](int x, const Extent& extent, std::size_t first, std::size_t last) {
    for (const Odd odd : kOdds) {
      if (extent.has(odd, values.is_log())) lanes.at(static_cast<std::size_t>(odd))[x / kDotsAcross] = true;
    }
    const double bottom = extent.bottom(values.is_log());
    if (values.shows(bottom)) field.fill(x, values.dot(bottom), values.dot(extent.highest), entry);
    // No line stands for values that nobody has: across a gap, an odd value, or a jump back.
    const double start = curve.sample(first).value;
    if (is_pen_down && pen.x <= x && values.shows(start) && !curve.follows_gap(first)) {
      field.connect(pen, {x, values.dot(start)}, entry);
    }
    const double end = curve.sample(last).value;
    is_pen_down = values.shows(end);
    if (is_pen_down) pen = {x, values.dot(end)};
  });
}

ValueAxis value_axis(const Chart& chart, bool is_log, int panel_rows) {
  return {chart.whole.bottom(is_log), chart.whole.highest, is_log, panel_rows - rows_around_field(chart, is_log)};
}

/// What is said after the name, with the most important first.
std::vector<std::string> facts_of(const Chart& chart, const Frame& frame, const ValueAxis& values) {
  std::vector<std::string> facts;
  if (frame.is_log) facts.emplace_back("(log)");
  const auto add = [&](const char* what, double value, double Extent::* member, Step (Curve::*step)() const) {
    const auto has_it = [&](const Curve* each) { return each->whole().*member == value; };
    const Curve& curve = **std::ranges::find_if(chart.curves, has_it);
    const bool is_its_own = chart.curves.size() > 1 && std::ranges::count_if(chart.curves, has_it) == 1;
    facts.push_back(what + values.label(value) + " at step " + std::to_string((curve.*step)()) +
                    (is_its_own ? " in " + frame.legend.title(curve.stream()) : ""));
  };
  if (chart.curves.size() == 1) {
    const double last = chart.curves[0]->sample(chart.curves[0]->size() - 1).value;
    const Odd odd = std::isnan(last) ? Odd::nan : (last > 0 ? Odd::plus_infinity : Odd::minus_infinity);
    facts.push_back("last " + (std::isfinite(last) ? values.label(last) : name_of(odd)));
  }
  if (chart.whole.lowest < chart.whole.highest) {
    add("max ", chart.whole.highest, &Extent::highest, &Curve::step_of_highest);
    add("min ", chart.whole.lowest, &Extent::lowest, &Curve::step_of_lowest);
  }
  return facts;
}

void draw_title(const Chart& chart, const Frame& frame, const ValueAxis& values, const Region& row) {
  int column = row.write(0, overview::shortened(chart.name, row.columns()), {.attributes = text::Style::bold});
  for (const std::string& fact : facts_of(chart, frame, values)) {
    if (column + 2 + columns_of(fact) > row.columns()) break;
    column = row.write(column + 2, fact, kDim);
  }
}

void draw_label(std::string_view label, const Frame& frame, const Region& row, const text::Style& style = {}) {
  row.write(frame.label_columns - columns_of(label), label, style);
  row.write(frame.label_columns + 1, label.empty() ? "│" : "┤", kDim);
}

/// In the region's two rows.
void draw_step_axis(const StepAxis& steps, const Frame& frame, const Region& region) {
  const int left = frame.label_columns + kAxisColumns;
  const Region line = region.row(0);
  const Region labels = region.row(1);
  line.from(left).fill("─", kDim);
  line.write(left - 1, "└", kDim);
  int free = labels.write(frame.label_columns - columns_of(kStepLabel), kStepLabel, kDim) + 1;
  for (const Tick& tick : steps.ticks()) {
    const int width = columns_of(tick.label);
    const int column = std::min(std::max(left + tick.cell - (width / 2), left - 1), labels.columns() - width);
    if (column < free) continue;
    line.write(left + tick.cell, "┬", kDim);
    free = labels.write(column, tick.label) + 1;
  }
}

}  // namespace

int rows_around_field(const Chart& chart, bool is_log) {
  return 3 + static_cast<int>(std::ranges::count_if(kOdds, [&](Odd odd) { return chart.whole.has(odd, is_log); }));
}

int label_columns(const Chart& chart, bool is_log, int rows) {
  int columns = columns_of(kStepLabel);
  for (const Tick& tick : value_axis(chart, is_log, rows).ticks()) columns = std::max(columns, columns_of(tick.label));
  return columns;
}

void draw_panel(const Chart& chart, const Frame& frame, const Region& region) {
  const int left = frame.label_columns + kAxisColumns;
  const int columns = region.columns() - left;
  const int rows = region.rows() - rows_around_field(chart, frame.is_log);
  if (columns < 1 || rows < 1) return;
  const StepAxis steps(frame.lowest_step, frame.highest_step, columns);
  const ValueAxis values = value_axis(chart, frame.is_log, region.rows());
  Field field(columns, rows, frame.legend.entries().size());
  Lanes lanes;
  lanes.fill(std::vector<bool>(columns));
  for (const Curve* curve : chart.curves)
    trace(*curve, frame.legend.entry_of(curve->stream()), steps, values, field, lanes);
  if (frame.legend.entries().size() > 1) field.add_letters();

  int row = 0;
  const auto draw_lane = [&](Odd odd) {
    if (!chart.whole.has(odd, frame.is_log)) return;
    draw_label(name_of(odd), frame, region.row(row), kOddStyle);
    for (int column = 0; column < columns; ++column) {
      if (lanes.at(static_cast<std::size_t>(odd))[column]) region.put(left + column, row, kOddMark, 1, kOddStyle);
    }
    ++row;
  };
  draw_title(chart, frame, values, region.row(row++));
  draw_lane(Odd::nan);
  draw_lane(Odd::plus_infinity);
  for (int each = 0; each < rows; ++each) draw_label("", frame, region.row(row + each));
  for (const Tick& tick : values.ticks()) draw_label(tick.label, frame, region.row(row + tick.cell));
  field.draw(frame.legend, region.part({left, row, columns, rows}));
  row += rows;
  draw_lane(Odd::not_positive);
  draw_lane(Odd::minus_infinity);
  draw_step_axis(steps, frame, region.part({0, row, region.columns(), 2}));
}

}  // namespace perdix::metrics
