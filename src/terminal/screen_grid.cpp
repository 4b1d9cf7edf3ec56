#include "terminal/screen_grid.hpp"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <utility>

namespace perdix::terminal {
namespace {

Grid::Cell blank(text::Colour background) { return {.style = {.background = background}}; }

// Blanks a wide character whose halves lie on both sides of this column's left edge.
void split_at(std::vector<Grid::Cell>& row, int column) {
  if (column <= 0 || column >= std::ssize(row) || row[column].width != 0) return;
  row[column - 1] = row[column] = blank(row[column].style.background);
}

void crop(std::vector<Grid::Cell>& row, int columns) {
  split_at(row, columns);
  if (std::ssize(row) > columns) row.resize(columns);
}

}  // namespace

bool Grid::holds(Point place) const {
  return place.row >= 0 && place.row < std::ssize(rows_) && place.column >= 0 && place.column < columns_;
}

int Grid::last_row_with_text() const {
  int index = static_cast<int>(rows_.size()) - 1;
  while (index >= 0 && std::ranges::all_of(rows_[index], &Cell::is_space)) --index;
  return index;
}

void Grid::touch(int first_row, int end_row) {
  first_changed_ = std::min(first_changed_, first_row);
  end_changed_ = std::max(end_changed_, end_row);
}

Rect Grid::take_changes() {
  const int first = std::exchange(first_changed_, static_cast<int>(rows_.size()));
  return {0, first, columns_, std::max(std::exchange(end_changed_, 0) - first, 0)};
}

std::span<Grid::Cell> Grid::claim(Point place, int count) {
  touch(place.row, place.row + 1);
  Row& cells = rows_[place.row];
  const int end = place.column + count;
  split_at(cells, place.column);
  split_at(cells, end);
  if (std::ssize(cells) < end) cells.resize(end);
  return {&cells[place.column], static_cast<std::size_t>(count)};
}

void Grid::put(Point place, std::string_view character, int width, const text::Style& style) {
  if (!holds(place) || place.column + width > columns_) return;
  const std::span<Cell> cells = claim(place, width);
  cells.back() = {.style = style, .width = 0, .size = 0};
  cells.front() = {.style = style, .width = static_cast<std::uint8_t>(width)};
  cells.front().size = static_cast<std::uint8_t>(character.copy(cells.front().bytes, sizeof(Cell::bytes)));
}

void Grid::put_ascii(Point place, std::string_view ascii, const text::Style& style) {
  if (!holds(place) || ascii.empty()) return;
  const int count = static_cast<int>(std::min<std::size_t>(ascii.size(), columns_ - place.column));
  const Cell model{.style = style};
  Cell* const cells = claim(place, count).data();
  const char* const characters = ascii.data();
  for (int i = 0; i < count; ++i) {
    cells[i] = model;
    cells[i].bytes[0] = characters[i];
  }
}

void Grid::add_mark(Point place, std::string_view mark) {
  if (!holds(place) || place.column >= std::ssize(rows_[place.row])) return;
  Row& cells = rows_[place.row];
  Cell& cell = cells[cells[place.column].width == 0 ? place.column - 1 : place.column];
  if (cell.size + mark.size() > sizeof cell.bytes) return;
  touch(place.row, place.row + 1);
  cell.size += static_cast<std::uint8_t>(mark.copy(cell.bytes + cell.size, mark.size()));
}

void Grid::erase(int row, int first_column, int end_column, text::Colour background) {
  end_column = std::min(end_column, columns_);
  if (!holds({first_column, row}) || end_column <= first_column) return;
  if (!background.is_set() && end_column >= std::ssize(rows_[row])) {
    touch(row, row + 1);
    crop(rows_[row], first_column);
  } else {
    std::ranges::fill(claim({first_column, row}, end_column - first_column), blank(background));
  }
}

void Grid::scroll_up(int first_row, int end_row, int count, text::Colour background) {
  end_row = std::min(end_row, static_cast<int>(rows_.size()));
  if (first_row < 0 || end_row <= first_row) return;
  const int freed = std::min(std::abs(count), end_row - first_row);
  const int new_first = count > 0 ? first_row + freed : end_row - freed;
  touch(first_row, end_row);
  std::rotate(rows_.begin() + first_row, rows_.begin() + new_first, rows_.begin() + end_row);
  for (int i = 0; i < freed; ++i) erase(count > 0 ? end_row - 1 - i : first_row + i, 0, columns_, background);
}

void Grid::shift_right(Point from, int count, text::Colour background) {
  if (!holds(from)) return;
  Row& cells = rows_[from.row];
  const int freed = std::min(std::abs(count), columns_ - from.column);
  touch(from.row, from.row + 1);
  cells.resize(columns_);
  split_at(cells, from.column);
  if (count > 0) {
    cells.insert(cells.begin() + from.column, freed, blank(background));
    crop(cells, columns_);
  } else {
    split_at(cells, from.column + freed);
    cells.erase(cells.begin() + from.column, cells.begin() + from.column + freed);
    cells.resize(columns_, blank(background));
  }
}

void Grid::resize(Size size, int first_kept) {
  rows_.erase(rows_.begin(), rows_.begin() + std::clamp(first_kept, 0, static_cast<int>(rows_.size())));
  rows_.resize(size.rows);
  columns_ = size.columns;
  first_changed_ = 0;
  end_changed_ = size.rows;
  for (Row& cells : rows_) crop(cells, columns_);
}

}  // namespace perdix::terminal
