// Rows go from below the cursor first and then from the top, and lines are wrapped anew from the bottom up, as in tmux.
#include <algorithm>
#include <utility>

#include "terminal/grid.hpp"

namespace perdix::terminal {
namespace {

// A narrow screen can push this many rows off its top, and get them back.
constexpr int kMaxRowsAbove = 4000;

}  // namespace

Point Grid::resize(Size size, Point cursor) {
  set_height(size.rows, cursor);
  for (int row = first_row(); size.columns != columns_ && row < size.rows; ++row) at(row).wraps = joins_next(row);
  if (std::exchange(columns_, size.columns) != size.columns && depth_ > 0) reflow(cursor);
  while (above_ > (depth_ > 0 ? kMaxRowsAbove : 0)) drop_first_row();
  touch(0, size.rows);
  return cursor.row < 0 ? Point{} : Point{std::min(cursor.column, columns_), cursor.row};
}

void Grid::set_height(int rows, Point& cursor) {
  while (size().rows > std::max(rows, cursor.row + 1)) {
    if (observer_ != nullptr) observer_->on_leave(size().rows - 1);
    discard_last_row();
    at(size().rows - 1).wraps = false;
  }
  const int pushed = std::max(size().rows - rows, -above_);
  above_ += pushed;
  cursor.row -= pushed;
  while (size().rows < rows) add_row();
}

void Grid::reflow(Point& cursor) {
  const int height = size().rows;
  const Point before{cursor.column, above_ + cursor.row};
  RowList old = std::exchange(rows_, {});
  for (int index = 0; index < old.size();) {
    const int first = index;
    std::size_t offset = before.column;  // Of the cursor in the line, if it is in this one.
    Row line = std::move(old[index++]);
    while (line.wraps && index < old.size()) {
      if (index <= before.row) offset = line.cells.columns() + before.column;
      line.append(old[index++]);
    }
    line.cells.erase_from(line.cells.written_columns());
    offset = std::min(offset, line.cells.columns());
    for (const text::Line::Range range : line.cells.wrap(columns_)) {
      if (first <= before.row && before.row < index && offset >= range.begin) {
        cursor = {static_cast<int>(offset - range.begin), rows_.size()};
      }
      rows_.insert(rows_.size()) = line.part(range);
    }
  }
  while (rows_.size() < height) add_row();
  above_ = rows_.size() - height;
  cursor.row -= above_;
}

void Grid::align(Size size, int depth, int from, int to) {
  for (; from < to; ++from) add_unseen_row();
  above_ = from - to;
  depth_ = depth;
  columns_ = size.columns;
  while (this->size().rows < size.rows) rows_.insert(rows_.size()) = {};
  Point cursor{0, to};
  set_height(size.rows, cursor);
  while (above_ > depth_) drop_first_row();
}

}  // namespace perdix::terminal
