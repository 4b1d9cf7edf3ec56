#include "terminal/grid.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

namespace perdix::terminal {
namespace {

using Effect = Grid::Change::Effect;

text::Line::Range columns_from(int begin, int end) {
  return {static_cast<std::size_t>(begin), static_cast<std::size_t>(end)};
}

int width_of(const Row& row) { return static_cast<int>(row.cells.columns()); }

}  // namespace

Grid::Grid(Size size, int depth, std::uint64_t epoch, Observer* observer)
    : columns_(size.columns), depth_(depth), epoch_(epoch), observer_(observer), end_changed_(size.rows) {
  while (rows_.size() < size.rows) add_row();
}

std::uint64_t Grid::oldest_origin() const {
  std::uint64_t oldest = rows_[0].origin;
  for (int index = 1; index < rows_.size(); ++index) oldest = std::min(oldest, rows_[index].origin);
  return oldest;
}

int Grid::last_row_with_text() const {
  int row = size().rows - 1;
  while (row >= 0 && !(*this)[row].cells.has_text(columns_from(0, columns_))) --row;
  return row;
}

void Grid::touch(int first_row, int end_row) {
  first_changed_ = std::min(first_changed_, first_row);
  end_changed_ = std::max(end_changed_, end_row);
}

Rect Grid::take_changes() {
  const int first = std::exchange(first_changed_, std::numeric_limits<int>::max());
  const int end = std::min(std::exchange(end_changed_, 0), size().rows);
  return first < end ? Rect{0, first, columns_, end - first} : Rect{};
}

Row& Grid::change(const Change& change) {
  if (observer_ != nullptr) observer_->on_change(change);
  touch(change.row, change.row + 1);
  Row& row = at(change.row);
  if (width_of(row) > columns_) row.cells.erase_from(columns_);
  return row;
}

// The first `same` columns get the characters that they have.
Row& Grid::change_text(Point place, int width, int same) {
  const text::Line& cells = at(place.row).cells;
  const int first_new = place.column + same;
  const Effect effect = same == width
                            ? Effect::none
                            : (cells.has_text(columns_from(first_new, columns_)) ? Effect::replaces : Effect::adds);
  Row& row = change({place.row, first_new, place.column + width, effect, true});
  if (place.column + width == columns_) row.wraps = false;  // Until more text comes.
  if (width_of(row) > place.column) row.note.is_overdrawn = true;
  if (width_of(row) < place.column) row.extend(place.column);
  return row;
}

template <class Character>
void Grid::put(Point place, std::basic_string_view<Character> characters, const Pen& pen) {
  const auto width = static_cast<int>(characters.size());
  int same = 0;
  for (const text::Line& cells = at(place.row).cells;
       same < width && cells.has_at(place.column + same, characters[same]);)
    ++same;
  text::Line& cells = change_text(place, width, same).cells;
  std::ranges::copy(characters, cells.claim(columns_from(place.column, place.column + width), pen.style));
  if (pen.guards) cells.guard(columns_from(place.column, place.column + width));
}

template void Grid::put(Point, std::string_view, const Pen&);
template void Grid::put(Point, std::u32string_view, const Pen&);

void Grid::put_wide(Point place, char32_t character, const Pen& pen) {
  text::Line& cells = change_text(place, 2, at(place.row).cells.has_at(place.column, character) ? 2 : 0).cells;
  cells.put_wide(place.column, character, pen.style);
  if (pen.guards) cells.guard(columns_from(place.column, place.column + 2));
}

void Grid::put_mark(Point place, char32_t mark) {
  Row& row = change({place.row, std::max(place.column - 1, 0), place.column, Effect::adds, true});
  row.extend(place.column);
  row.cells.put_mark(place.column, mark);
}

void Grid::put_tab(Point from, int to_column) {
  const int width = width_of(at(from.row));
  if (width > to_column || (width == to_column && from.column < to_column)) return;
  Row& row = change({from.row, from.column, to_column, Effect::adds, true});
  if (from.column < to_column) row.extend(from.column);
  row.cells.put_tab(columns_from(from.column, to_column), row.rest);
}

void Grid::set_wraps(int row, bool wraps) {
  if (row >= first_row()) {
    at(row).wraps = wraps;
  } else if (observer_ != nullptr) {
    observer_->on_unwrap();
  }
}

void Grid::erase(int row, int begin, int end, text::Colour background) {
  if (begin >= end) return;
  const bool loses_text = at(row).cells.has_text(columns_from(begin, end));
  Row& erased = change({row, begin, end, loses_text ? Effect::replaces : Effect::none, false});
  const bool keeps_rest = erased.rest == background;
  if (end < columns_ && (end < width_of(erased) || !keeps_rest)) {
    erased.extend(begin);
    erased.cells.erase(columns_from(begin, end), background);
    return;
  }
  erased.cells.erase_from(begin);
  if (!keeps_rest) erased.extend(begin);
  erased.rest = background;
  if (end < columns_) return;
  erased.wraps = false;
  if (begin == 0) erased.origin = epoch_;
}

void Grid::erase_unguarded(int row, int begin, int end, text::Colour background) {
  for (int column = begin; column < std::min(end, width_of(at(row))); ++column) {
    const text::Line& cells = at(row).cells;
    const bool is_right_half = cells.width_at(column) == 0;
    if (!cells.is_guarded(is_right_half ? column - 1 : column)) continue;
    erase(row, std::exchange(begin, column + 1), column, background);
  }
  erase(row, begin, end, background);
}

// Makes `count` cells like those of `from`, which is not a row of the grid.
void Grid::replace(Point place, int count, const Row& from, int from_column) {
  if (count <= 0) return;
  const int used = std::clamp(width_of(from) - from_column, 0, count);
  const bool wraps = at(place.row).wraps;
  if (used > 0) {
    const bool is_within_text = at(place.row).cells.has_text(columns_from(place.column, columns_));
    Row& row =
        change({place.row, place.column, place.column + used, is_within_text ? Effect::replaces : Effect::adds, false});
    row.extend(place.column);
    row.cells.put_line(place.column, from.cells, columns_from(from_column, from_column + used));
  }
  erase(place.row, place.column + used, place.column + count, from.rest);
  at(place.row).wraps = wraps;
  at(place.row).origin = std::min(at(place.row).origin, from.origin);
}

void Grid::copy(Rect area, Point to) {
  const int rows = std::min(area.rows, size().rows - to.row);
  for (int i = 0; i < rows; ++i) {
    const int offset = to.row > area.row ? rows - 1 - i : i;  // So that no row is covered before it is read.
    const Row from = at(area.row + offset);
    replace({to.column, to.row + offset}, std::min(area.columns, columns_ - to.column), from, area.column);
  }
}

void Grid::shift(Rect area, Point by, text::Colour background) {
  const Size kept{std::max(area.columns - std::abs(by.column), 0), std::max(area.rows - std::abs(by.row), 0)};
  const Point to{area.column + std::clamp(by.column, 0, area.columns), area.row + std::clamp(by.row, 0, area.rows)};
  for (int row = area.row; row < area.row + area.rows; ++row) {
    const int end = std::min(area.column + area.columns, width_of(at(row)));
    if (at(row).cells.has_text(columns_from(area.column, end)))
      change({row, area.column, end, Effect::replaces, false});
  }
  if (kept.columns > 0 && kept.rows > 0) copy({to.column - by.column, to.row - by.row, kept.columns, kept.rows}, to);
  const Row blank{.rest = background, .origin = epoch_};
  for (int row = area.row; row < area.row + area.rows; ++row) {
    const int filled = row >= to.row && row < to.row + kept.rows ? kept.columns : 0;
    replace({by.column > 0 ? area.column : area.column + filled, row}, area.columns - filled, blank, 0);
  }
}

void Grid::renew(Row& row, text::Colour background) const {
  row.cells.clear();
  row.rest = background;
  row.wraps = false;
  row.origin = epoch_;
  row.note = {};
}

void Grid::scroll(int first_row, int end_row, int count, text::Colour background) {
  const int freed = std::min(std::abs(count), end_row - first_row);
  const int first_out = count > 0 ? first_row : end_row - freed;
  for (int row = first_out; observer_ != nullptr && row < first_out + freed; ++row) observer_->on_leave(row);
  set_wraps(first_row - 1, false);
  for (int row = first_out; row < first_out + freed; ++row) renew(at(row), background);
  rows_.rotate(above_ + first_row, above_ + (count > 0 ? first_row + freed : first_out), above_ + end_row);
  set_wraps(end_row - 1, false);
  touch(first_row, end_row);
}

void Grid::scroll_off(int end_row, text::Colour background) {
  touch(0, end_row);
  if (above_ > depth_) drop_first_row();  // A resize has left more.
  if (above_ < depth_) {
    ++above_;
    return renew(rows_.insert(above_ + end_row - 1), background);
  }
  if (observer_ != nullptr) observer_->on_departure();
  renew(rows_[0], background);
  rows_.rotate(0, 1, above_ + end_row);
}

void Grid::clear(text::Colour background) {
  const int rows = size().rows;
  at(rows - 1).wraps = false;
  while (rows_.size() > 0) drop_first_row();
  while (rows_.size() < rows) renew(rows_.insert(rows_.size()), background);
  touch(0, rows);
}

void Grid::add_unseen_row() {
  set_wraps(first_row() - 1, false);
  rows_.insert(0) = {.note = {.was_given = true}};
}

void Grid::drop_first_row() {
  if (observer_ != nullptr) observer_->on_departure();
  rows_.erase(0);
  if (above_ > 0) --above_;
}

}  // namespace perdix::terminal
