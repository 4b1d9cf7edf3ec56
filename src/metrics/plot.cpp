#include "metrics/plot.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "metrics/legend.hpp"
#include "metrics/notes.hpp"
#include "metrics/panel.hpp"
#include "streams/name.hpp"
#include "text/width.hpp"

namespace perdix::metrics {
namespace {

constexpr int kNarrowestPanel = 38;
constexpr int kColumnsBetweenPanels = 2;
// Of a field: below the first, metrics are left out; below the second, panels go side by side if they can.
constexpr int kLeastRows = 4;
constexpr int kGoodRows = 7;
constexpr int kMaxFittedRows = 16;

/// `loss`, other losses, whatever has gone wrong, and the rest.
int rank_of(const Chart& chart) {
  if (chart.name == "loss") return 0;
  if (chart.name.find("loss") != std::string::npos || chart.name.find("Loss") != std::string::npos) return 1;
  return std::ranges::any_of(kOdds, [&](Odd odd) { return chart.whole.has(odd, false); }) ? 2 : 3;
}

/// Panels in rows of `across`.
struct Grid {
  Grid(std::span<const Chart> charts, int panels_across, bool is_log) : across(panels_across) {
    for (std::size_t index = 0; index < charts.size(); ++index) {
      if (index % across == 0) rows_around.push_back(0);
      rows_around.back() = std::max(rows_around.back(), rows_around_field(charts[index], is_log));
    }
  }

  int down() const { return static_cast<int>(rows_around.size()); }
  int height(int field_rows) const {
    int rows = down() * field_rows;
    for (const int around : rows_around) rows += around;
    return rows;
  }

  int across;
  std::vector<int> rows_around;
};

struct Layout {
  std::size_t shown;
  Grid grid;
  int panel_rows;  // Of them all.
  int legend_rows;
  std::vector<Note> notes;
};

int max_across(int columns) {
  return std::max(1, (columns + kColumnsBetweenPanels) / (kNarrowestPanel + kColumnsBetweenPanels));
}

/// The fewest panels across that leave each enough rows.
std::optional<Grid> fit_grid(std::span<const Chart> charts, bool is_log, terminal::Size room) {
  for (const int field_rows : {kGoodRows, kLeastRows}) {
    for (int across = 1; across <= std::min(max_across(room.columns), static_cast<int>(charts.size())); ++across) {
      if (Grid grid(charts, across, is_log); grid.height(field_rows) <= room.rows) return grid;
    }
  }
  return std::nullopt;
}

/// With as many charts as fit. There is always one, since a plot that is too low loses its notes before its panel.
Layout lay_out(const Table& table, std::span<const Chart> charts, const Legend& legend, bool is_log,
               terminal::Size size, Plot::Height height) {
  const bool is_fitted = height == Plot::Height::fitted;
  const bool grows = is_fitted && table.has_choice();
  const int legend_rows = legend.rows(size.columns, std::max(1, size.rows / 6));
  const std::vector<Note> on_streams = notes_on_streams(table, size.columns);
  const std::size_t most = static_cast<std::size_t>(max_across(size.columns)) * std::max(1, size.rows / kLeastRows);
  for (std::size_t shown = grows ? charts.size() : std::min(charts.size(), most);; --shown) {
    std::vector<Note> notes = notes_on_odd_values(charts, shown, legend, is_log, size.columns,
                                                  grows ? kOdds.size() * shown : std::max(1, size.rows / 6));
    notes.insert(notes.end(), on_streams.begin(), on_streams.end());
    if (shown < charts.size()) notes.push_back(note_on_left_out(charts.subspan(shown), size.columns));

    int rows = size.rows - legend_rows - static_cast<int>(notes.size());
    std::optional<Grid> grid = fit_grid(charts.first(shown), is_log, {size.columns, rows});
    if (!grid && !grows && shown > 1) continue;
    if (!grid) {
      grid.emplace(charts.first(shown), std::min<int>(max_across(size.columns), static_cast<int>(shown)), is_log);
      rows = std::max(rows, grid->height(is_fitted ? kGoodRows : 2));
    }
    if (is_fitted) rows = std::min(rows, grid->height(kMaxFittedRows));
    return {shown, *grid, rows, legend_rows, std::move(notes)};
  }
}

void draw_panels(std::span<const Chart> charts, const Layout& layout, const Legend& legend, bool is_log,
                 const terminal::Region& region) {
  const Grid& grid = layout.grid;
  const int width = ((region.columns() + kColumnsBetweenPanels) / grid.across) - kColumnsBetweenPanels;
  const int field_rows = layout.panel_rows - grid.height(0);
  std::vector<terminal::Rect> places;
  for (int down = 0, row = 0; down < grid.down(); ++down) {
    const int rows = grid.rows_around[down] + (field_rows / grid.down()) + (down < field_rows % grid.down() ? 1 : 0);
    for (int across = 0; across < grid.across; ++across) {
      places.push_back({across * (width + kColumnsBetweenPanels), row, width, rows});
    }
    row += rows;
  }
  // Panels above one another have each step in the same column.
  Extent whole;
  std::vector<int> labels(grid.across);
  for (std::size_t index = 0; index < charts.size(); ++index) {
    whole.add(charts[index].whole);
    int& columns = labels[index % grid.across];
    columns = std::max(columns, label_columns(charts[index], is_log, places[index].rows));
  }
  for (std::size_t index = 0; index < charts.size(); ++index) {
    const Frame frame{legend, is_log, whole.lowest_step, whole.highest_step, labels[index % grid.across]};
    draw_panel(charts[index], frame, region.part(places[index]));
  }
}

void draw_notes(const std::vector<Note>& notes, const terminal::Region& region, int row) {
  for (const Note& note : notes) region.row(row++).write(0, text::keep_start(note.text, region.columns()), note.style);
}

}  // namespace

std::vector<Chart> Plot::update_charts() {
  std::vector<Chart> by_metric(table_->names().size());
  for (const Stream& stream : table_->streams()) {
    for (const auto& [metric, series] : stream.series) {
      Curve& curve = curves_.try_emplace(&series, stream, series).first->second;
      curve.update();
      by_metric[metric].curves.push_back(&curve);
      by_metric[metric].whole.add(curve.whole());
    }
  }
  std::vector<std::size_t> order = table_->kept();
  for (const std::size_t metric : order) by_metric[metric].name = streams::escaped(table_->names()[metric]);
  if (!table_->has_choice()) {
    std::ranges::sort(order, {}, [&](std::size_t metric) { return std::pair(rank_of(by_metric[metric]), metric); });
  }
  std::vector<Chart> charts;
  charts.reserve(order.size());
  for (const std::size_t metric : order) charts.push_back(std::move(by_metric[metric]));
  return charts;
}

terminal::Canvas Plot::draw(terminal::Size size, Height height, std::string_view status) {
  const std::vector<Chart> charts = update_charts();
  const int status_rows = status.empty() ? 0 : 1;
  const terminal::Size room{size.columns, size.rows - status_rows};
  std::optional<Legend> legend;
  std::optional<Layout> layout;
  std::vector<Note> notes;
  if (charts.empty()) {
    notes = notes_on_streams(*table_, size.columns);
    if (table_->names().empty()) notes.insert(notes.begin(), {"no metrics yet"});
  } else if (room.columns < kSmallest.columns || room.rows < kSmallest.rows) {
    notes = {{"too small for a plot"}};
  } else {
    legend.emplace(*table_, charts);
    // Strays matter only in the charts that are shown, and their entries can take a row from those.
    const std::size_t shown = lay_out(*table_, charts, *legend, is_log_, room, height).shown;
    legend->single_out_strays(std::span(charts).first(shown), is_log_);
    layout = lay_out(*table_, charts, *legend, is_log_, room, height);
    notes = layout->notes;
  }

  const int above_notes = layout ? layout->panel_rows + layout->legend_rows : 0;
  if (height == Height::fitted) size.rows = above_notes + static_cast<int>(notes.size()) + status_rows;
  terminal::Canvas canvas(size);
  const terminal::Region body(canvas, {0, 0, size.columns, size.rows - status_rows});
  if (layout) {
    draw_panels(std::span(charts).first(layout->shown), *layout, *legend, is_log_, body);
    legend->draw(body.part({0, layout->panel_rows, size.columns, layout->legend_rows}));
  }
  draw_notes(notes, body, above_notes);
  terminal::Region(canvas, canvas.bounds()).row(size.rows - 1).write(0, status, {.attributes = text::Style::dim});
  return canvas;
}

std::string lines_of(const terminal::Canvas& canvas, bool colour) {
  std::string out;
  for (int row = 0; row < canvas.size().rows; ++row) {
    int end = canvas.size().columns;
    while (end > 0 && canvas.at(end - 1, row).text == " ") --end;
    text::Style style;
    for (int column = 0; column < end; ++column) {
      const terminal::Cell& cell = canvas.at(column, row);
      if (colour) text::append_style_change(std::exchange(style, cell.style), cell.style, out);
      out += cell.text;
    }
    text::append_style_change(style, {}, out);
    out += '\n';
  }
  return out;
}

}  // namespace perdix::metrics
