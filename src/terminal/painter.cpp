#include "terminal/painter.hpp"

#include <algorithm>

#include "utf8/utf8.hpp"

namespace perdix::terminal {
namespace {

// A frame up to this size, such as the echo of a key, cannot flicker and goes without a wrapping.
constexpr std::size_t kSmallFrameBytes = 32;

// Erasing to the row's end is shorter than this many spaces.
constexpr int kShortestErase = 4;

// Whether all terminals give it one column: Latin letters, and the lines and blocks that boxes and bars are made of.
bool has_sure_width(const Cell& cell) {
  std::string_view rest = cell.text;
  const char32_t character = text::take_character(rest);
  const bool known = (character < 0x250 && character != 0xAD) || (character >= 0x2500 && character < 0x25A0);
  return known && rest.empty() && cell.width == 1;
}

}  // namespace

void Painter::paint(const Canvas& canvas, std::optional<Point> cursor, std::string& out, std::optional<Rect> changed) {
  std::string cells;
  const bool whole = !shown_ || shown_->size() != canvas.size();
  if (whole) {
    cells = "\x1b[0m\x1b[H\x1b[2J";
    shown_.emplace(canvas.size());
    cursor_ = {0, 0};
  }
  const Rect rows = whole ? canvas.bounds() : changed.value_or(canvas.bounds());
  for (int row = std::max(rows.row, 0); row < std::min(rows.row + rows.rows, canvas.size().rows); ++row) {
    const std::size_t before = cells.size();
    paint_row(canvas, row, cells);
    if (cells.size() != before) shown_->copy_row(canvas, row);
  }
  set_style({}, cells);
  if (!wraps_) cells += "\x1b[?7h";
  wraps_ = true;

  const bool large = whole || cells.size() > kSmallFrameBytes;
  if (large) out += kBeginFrame;
  if ((large || !cursor) && cursor_visible_ != false) {
    out += "\x1b[?25l";
    cursor_visible_ = false;
  }
  out += cells;
  if (cursor) move_to(*cursor, out);
  if (cursor && cursor_visible_ != true) out += "\x1b[?25h";
  cursor_visible_ = cursor.has_value();
  if (large) out += kEndFrame;
}

void Painter::forget() {
  shown_.reset();
  cursor_visible_.reset();
}

void Painter::paint_row(const Canvas& canvas, int row, std::string& out) {
  const int columns = canvas.size().columns;
  const Cell blank;
  int end = columns;  // Of what is not blank.
  while (end > 0 && !differs(canvas.at(end - 1, row), blank)) --end;
  bool spilled = false;  // The terminal may have taken the last character for wider, and covered this cell.
  for (int column = 0; column < columns; ++column) {
    const Cell& cell = canvas.at(column, row);
    if (cell.width == 0 || (!spilled && !differs(cell, shown_->at(column, row)))) continue;
    if (column >= end && columns - column >= kShortestErase) {
      move_to({column, row}, out);
      set_style({}, out);
      out += "\x1b[K";
      return;
    }
    // One unchanged cell, such as the space between two words, is shorter to write than to pass.
    if (column > 0 && cursor_ == Point{column - 1, row}) {
      const Cell& before = canvas.at(column - 1, row);
      if (before.text.size() == 1 && visible(before.style) == style_) paint_cell(before, cursor_, out);
    }
    paint_cell(cell, {column, row}, out);
    spilled = !has_sure_width(cell);
  }
}

void Painter::paint_cell(const Cell& cell, Point place, std::string& out) {
  const int end = place.column + cell.width;
  const bool at_edge = end >= shown_->size().columns;
  const bool sure = has_sure_width(cell);
  if (at_edge && wraps_) {
    out += "\x1b[?7l";
    wraps_ = false;
  }
  move_to(place, out);
  set_style(visible(cell.style), out);
  // Where the terminal takes it for narrower, what was there must not show through.
  if (!sure) out += cell.width == 2 ? "\x1b[2X" : "\x1b[X";
  out += cell.text;
  cursor_.column = sure && !at_edge ? end : -1;
}

bool Painter::differs(const Cell& a, const Cell& b) const {
  return a.width != b.width || a.text != b.text || (a.style != b.style && visible(a.style) != visible(b.style));
}

text::Style Painter::visible(text::Style style) const {
  if (!colour_) style.foreground = style.background = style.underline_colour = {};
  return style;
}

void Painter::set_style(const text::Style& style, std::string& out) {
  text::append_style_change(style_, style, out);
  if (style.link != style_.link) links_.append_escape(style.link, out);
  style_ = style;
}

void Painter::move_to(Point place, std::string& out) {
  if (place == cursor_) return;
  out += "\x1b[";
  if (place.row != cursor_.row) out += std::to_string(place.row + 1) + ';';
  out += std::to_string(place.column + 1);
  out += place.row == cursor_.row ? 'G' : 'H';
  cursor_ = place;
}

}  // namespace perdix::terminal
