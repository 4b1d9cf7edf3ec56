#include "terminal/job_screen.hpp"

#include <algorithm>

namespace perdix::terminal {

void JobScreen::checkpoint(const streams::Checkpoint& checkpoint) {
  screen_->resize({checkpoint.columns, checkpoint.rows});
  // An origin moves back when the job returns to a screen, whose cursor only a replay from there would know.
  const bool returns_to_unknown = start_ && checkpoint.origin < origin_ && checkpoint.origin < *start_;
  if (!start_ || returns_to_unknown) screen_->restart(checkpoint.modes);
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

int JobScreen::first_shown(int rows) const {
  if (rows >= screen_->size().rows) return 0;
  const text::Modes& modes = screen_->modes();
  const bool has_cursor = modes.has(text::Modes::kCursorVisible);
  // A full-screen program with no cursor is a display, whose summary is at the top. Some, like top, stay on the
  // primary screen, and give themselves away by taking the cursor keys.
  if (!has_cursor && (modes.has(text::Modes::kAlternateScreen) || modes.has(text::Modes::kCursorKeys))) return 0;
  const int cursor = screen_->cursor().row;
  const int last_text = screen_->grid().last_row_with_text();
  const int last = has_cursor && cursor <= last_text - rows ? cursor : std::max(last_text, has_cursor ? cursor : 0);
  return std::max(last + 1 - rows, 0);
}

void JobScreen::draw(Canvas& canvas, Rect area) const { draw_from(first_shown(area.rows), canvas, area); }

Rect JobScreen::redraw(Canvas& canvas, Rect area, bool all) {
  const Rect changes = screen_->take_changes();
  const int first = first_shown(area.rows);
  all = all || first != redrawn_from_ || screen_->size() != redrawn_size_;
  redrawn_from_ = first;
  redrawn_size_ = screen_->size();
  const int top = all ? 0 : std::clamp(changes.row - first, 0, area.rows);
  const int end = all ? area.rows : std::clamp(changes.row + changes.rows - first, top, area.rows);
  const Rect rows{area.column, area.row + top, area.columns, end - top};
  draw_from(first + top, canvas, rows);
  return rows;
}

void JobScreen::draw_from(int first, Canvas& canvas, Rect area) const {
  for (int row = 0; row < area.rows; ++row) {
    int column = 0;
    if (first + row < screen_->size().rows) {
      for (const Grid::Cell& cell : screen_->grid().row(first + row)) {
        if (column + cell.width > area.columns) break;
        if (cell.width > 0) canvas.put(area.column + column, area.row + row, cell.text(), cell.width, cell.style);
        column += cell.width;
      }
    }
    for (; column < area.columns; ++column) canvas.put(area.column + column, area.row + row, " ", 1, {});
  }
}

std::optional<Point> JobScreen::cursor(Rect area) const {
  const Point at{screen_->cursor().column, screen_->cursor().row - first_shown(area.rows)};
  const bool is_inside = at.column < area.columns && at.row >= 0 && at.row < area.rows;
  if (!is_inside || !screen_->modes().has(text::Modes::kCursorVisible)) return std::nullopt;
  return Point{area.column + at.column, area.row + at.row};
}

}  // namespace perdix::terminal
