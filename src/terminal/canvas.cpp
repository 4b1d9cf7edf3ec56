#include "terminal/canvas.hpp"

#include <algorithm>

#include "text/line.hpp"
#include "text/width.hpp"
#include "utf8/utf8.hpp"

namespace perdix::terminal {
namespace {

// Controls, and the characters of no width that act on other cells: a joiner makes some terminals swallow the next
// character, and the marks of direction reorder a row.
bool reaches_out(char32_t character) {
  return text::is_control(character) || character == 0x61C || (character >= 0x200D && character <= 0x200F);
}

void assign_safely(std::string_view character, std::string& cell) {
  if (character.size() == 1 && character[0] >= ' ' && character[0] <= '~') {
    cell.assign(1, character[0]);
    return;
  }
  cell.clear();
  while (!character.empty() && cell.size() <= text::kMaxMarkBytes) {
    const char32_t next = text::take_character(character);
    if (reaches_out(next)) continue;
    const bool is_mark = text::character_width(next) == 0;
    if (cell.empty() && is_mark) cell = " ";
    if (cell.empty() || is_mark) text::append_utf8(next, cell);
  }
  if (cell.empty()) cell = " ";
}

Rect overlap(Rect a, Rect b) {
  const int column = std::max(a.column, b.column);
  const int row = std::max(a.row, b.row);
  return {column, row, std::max(0, std::min(a.column + a.columns, b.column + b.columns) - column),
          std::max(0, std::min(a.row + a.rows, b.row + b.rows) - row)};
}

}  // namespace

Canvas::Canvas(Size size) : size_{std::max(size.columns, 0), std::max(size.rows, 0)}, cells_(index(0, size_.rows)) {}

void Canvas::put(int column, int row, std::string_view character, int width, const text::Style& style) {
  if (row < 0 || row >= size_.rows || column < 0 || column >= size_.columns) return;
  // Most of a row that is drawn again is as it was.
  if (const Cell& old = at(column, row); width == 1 && old.width == 1 && character.size() == 1 &&
                                         old.text.size() == 1 && old.text[0] == character[0] && old.style == style)
    return;
  const bool cut = width > 1 && column + 1 == size_.columns;
  width = width > 1 && !cut ? 2 : 1;
  split_at(column, row);
  split_at(column + width, row);
  Cell& cell = cells_[index(column, row)];
  assign_safely(cut ? " " : character, cell.text);
  cell.width = width;
  cell.style = style;
  if (width == 2) cells_[index(column + 1, row)] = {"", 0, style};
}

void Canvas::copy_row(const Canvas& other, int row) {
  std::copy_n(other.cells_.data() + index(0, row), size_.columns, cells_.data() + index(0, row));
}

std::string Canvas::text(int row) const {
  std::string out;
  for (int column = 0; column < size_.columns; ++column) out += at(column, row).text;
  out.erase(out.find_last_not_of(' ') + 1);
  return out;
}

// Blanks a wide character that lies across the left edge of `column`.
void Canvas::split_at(int column, int row) {
  if (column >= size_.columns || at(column, row).width != 0) return;
  cells_[index(column - 1, row)] = cells_[index(column, row)] = {.style = at(column, row).style};
}

Region::Region(Canvas& canvas, Rect rect) : canvas_(&canvas), rect_(overlap(rect, canvas.bounds())) {}

Region Region::part(Rect rect) const {
  return {*canvas_, overlap({rect_.column + rect.column, rect_.row + rect.row, rect.columns, rect.rows}, rect_)};
}

void Region::put(int column, int row, std::string_view character, int width, const text::Style& style) const {
  if (row < 0 || row >= rows()) return;
  const int begin = std::max(column, 0);
  const int end = std::min(column + std::clamp(width, 1, 2), columns());
  if (begin >= end) return;
  canvas_->put(rect_.column + begin, rect_.row + row, end - begin < width ? " " : character, end - begin, style);
}

int Region::write(int column, std::string_view utf8, const text::Style& style) const {
  while (!utf8.empty() && column < columns()) {
    int width = 0;
    const std::string_view character = take_cell(utf8, width);
    if (width > 0) put(column, 0, character, width, style);
    column += width;
  }
  return std::min(column, columns());
}

void Region::fill(std::string_view character, const text::Style& style) const {
  for (int row = 0; row < rows(); ++row) {
    for (int column = 0; column < columns(); ++column) put(column, row, character, 1, style);
  }
}

std::string_view take_cell(std::string_view& utf8, int& width) {
  const std::string_view all = utf8;
  width = static_cast<int>(text::character_width(text::take_character(utf8)));
  for (std::string_view rest = utf8; !rest.empty() && text::character_width(text::take_character(rest)) == 0;) {
    utf8 = rest;
  }
  return all.substr(0, all.size() - utf8.size());
}

}  // namespace perdix::terminal
