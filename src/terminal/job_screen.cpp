#include "terminal/job_screen.hpp"

#include <algorithm>
#include <utility>

namespace perdix::terminal {
namespace {

// A full-screen program with no cursor is a display, whose summary is at the top. Some, like top, stay on the primary
// screen, and give themselves away by taking the cursor keys.
bool is_display(const Screen& screen) {
  const text::Modes& modes = screen.modes();
  return !modes.has(text::Modes::kCursorVisible) &&
         (screen.on_alternate_screen() || modes.has(text::Modes::kCursorKeys));
}

}  // namespace

void JobScreen::checkpoint(const streams::Checkpoint& checkpoint) {
  const Size size{checkpoint.columns, checkpoint.rows};
  screen_->resize(size);
  // An origin moves back when the job returns to a screen, whose cursor only a replay from there would know.
  const bool returns_to_unknown = start_ && checkpoint.origin < origin_ && checkpoint.origin < *start_;
  if (!start_ || returns_to_unknown) screen_->restart(size, checkpoint.modes);
  if (!start_ && checkpoint.origin == checkpoint.at) screen_->clear();
  start_ = start_.value_or(checkpoint.at);
  origin_ = checkpoint.origin;
  position_ = checkpoint.at;
  has_begun_ = true;
}

void JobScreen::gap() {
  start_.reset();
  screen_->interrupt();
}

void JobScreen::feed(std::string_view bytes) {
  if (!has_begun_) return;
  screen_->feed(bytes);
  position_ += bytes.size();
}

void JobScreen::wrap_at(int columns) {
  narrowed_.reset();
  if (columns >= screen_->size().columns || screen_->on_alternate_screen() || is_display(*screen_)) return;
  narrowed_.emplace(*screen_);
  narrowed_->resize({columns, screen_->size().rows});
  // What that has pushed off the top comes back.
  const Grid& grid = narrowed_->grid();
  narrowed_->resize({columns, grid.size().rows + std::max(screen_->grid().first_row() - grid.first_row(), 0)});
}

int JobScreen::first_shown(int rows) const {
  if (rows >= shown().size().rows) return 0;
  if (is_display(shown())) return 0;
  const bool has_cursor = shown().modes().has(text::Modes::kCursorVisible);
  const int cursor = shown().cursor().row;
  const int last_text = shown().grid().last_row_with_text();
  const int last = has_cursor && cursor <= last_text - rows ? cursor : std::max(last_text, has_cursor ? cursor : 0);
  return std::max(last + 1 - rows, 0);
}

void JobScreen::draw(Canvas& canvas, Rect area) const { draw_from(first_shown(area.rows), canvas, area); }

Rect JobScreen::redraw(Canvas& canvas, Rect area, bool all) {
  const Rect changes = screen_->take_changes();
  const int first = first_shown(area.rows);
  all = all || narrowed_ || first != redrawn_from_ || shown().size() != redrawn_size_;
  redrawn_from_ = first;
  redrawn_size_ = shown().size();
  const int top = all ? 0 : std::clamp(changes.row - first, 0, area.rows);
  const int end = all ? area.rows : std::clamp(changes.row + changes.rows - first, top, area.rows);
  const Rect rows{area.column, area.row + top, area.columns, end - top};
  draw_from(first + top, canvas, rows);
  return rows;
}

void JobScreen::draw_from(int first, Canvas& canvas, Rect area) const {
  const Row below;
  const Size size = shown().size();
  std::string character;
  for (int row = 0; row < area.rows; ++row) {
    const Row& line = first + row < size.rows ? shown().grid()[first + row] : below;
    const auto edge = static_cast<std::size_t>(std::min(area.columns, size.columns));
    std::size_t column = 0;
    const auto put = [&](std::string_view text, std::size_t width, const text::Style& style) {
      canvas.put(area.column + static_cast<int>(column), area.row + row, text, static_cast<int>(width), style);
      column += width;
    };
    while (column < line.cells.columns() && column + line.cells.width_at(column) <= edge) {
      character.clear();
      line.cells.append_cell(character, false, column);
      put(character, line.cells.width_at(column), line.cells.style_at(column));
    }
    while (column < edge) put(" ", 1, {.background = line.rest});
    while (std::cmp_less(column, area.columns)) put(" ", 1, {});
  }
}

std::optional<Point> JobScreen::cursor(Rect area) const {
  const Point at{shown().cursor().column, shown().cursor().row - first_shown(area.rows)};
  const bool is_inside = at.column < area.columns && at.row >= 0 && at.row < area.rows;
  if (!is_inside || !shown().modes().has(text::Modes::kCursorVisible)) return std::nullopt;
  return Point{area.column + at.column, area.row + at.row};
}

}  // namespace perdix::terminal
