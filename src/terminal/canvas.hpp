#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "terminal/size.hpp"
#include "text/style.hpp"

namespace perdix::terminal {

struct Cell {
  std::string text = " ";  // One character and its marks. Empty in the right half of a wide one.
  int width = 1;           // 2 and 0 in the halves of a wide character.
  text::Style style;

  bool operator==(const Cell&) const = default;
};

/// A screen to be shown. Whatever is put on it, no cell holds a control or half a character.
class Canvas {
 public:
  explicit Canvas(Size size);

  Size size() const { return size_; }
  Rect bounds() const { return {0, 0, size_.columns, size_.rows}; }
  /// The cell must exist.
  const Cell& at(int column, int row) const { return cells_[index(column, row)]; }

  /// Puts one character with its marks; `width` is 1 or 2. What lies off the canvas is left out. Covering or cutting
  /// half of a wide character blanks the other half.
  void put(int column, int row, std::string_view character, int width, const text::Style& style);

  /// `other` has the same size.
  void copy_row(const Canvas& other, int row);

  /// A row's characters, without the blanks at its end.
  std::string text(int row) const;

 private:
  std::size_t index(int column, int row) const {
    return static_cast<std::size_t>((row * size_.columns) + column);  // NOLINT(bugprone-misplaced-widening-cast)
  }
  void split_at(int column, int row);

  Size size_;
  std::vector<Cell> cells_;
};

/// A part of a canvas, counted from its own top left. Nothing drawn through it lands outside it.
class Region {
 public:
  Region(Canvas& canvas, Rect rect);

  int columns() const { return rect_.columns; }
  int rows() const { return rect_.rows; }
  Canvas& canvas() const { return *canvas_; }
  /// Where it lies on the canvas.
  Rect rect() const { return rect_; }

  /// As much of `rect` as lies within this region.
  Region part(Rect rect) const;
  Region row(int row) const { return part({0, row, columns(), 1}); }
  Region from(int column) const { return part({column, 0, columns() - column, rows()}); }

  void put(int column, int row, std::string_view character, int width, const text::Style& style) const;
  /// Writes UTF-8 along the first row, leaving out controls. Returns the column after it, at most `columns()`.
  int write(int column, std::string_view utf8, const text::Style& style = {}) const;
  /// `character` is one column wide.
  void fill(std::string_view character, const text::Style& style = {}) const;

 private:
  Canvas* canvas_;
  Rect rect_;
};

/// Takes a character and the marks that follow it off `utf8`, which is not empty. Controls count as marks.
std::string_view take_cell(std::string_view& utf8, int& width);

}  // namespace perdix::terminal
