#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "terminal/canvas.hpp"
#include "text/style.hpp"

namespace perdix::terminal {

/// The cells of one screen. Scrolling moves rows and not their cells, and a row stores nothing past its last use.
/// Whatever lies outside the grid is ignored, and no operation leaves half of a wide character.
class Grid {
 public:
  struct Cell {
    text::Style style;
    std::uint8_t width = 1;  // 0 for the right half of a wide character.
    std::uint8_t size = 1;
    char bytes[14] = {' '};  // A character and as many of its marks as fit.

    std::string_view text() const { return {bytes, size}; }
    bool is_space() const { return size == 1 && bytes[0] == ' '; }
  };

  explicit Grid(Size size) : columns_(size.columns), rows_(size.rows), end_changed_(size.rows) {}

  /// The cells past its end are blank.
  std::span<const Cell> row(int index) const { return rows_.at(index); }
  /// -1 if there is no text.
  int last_row_with_text() const;
  /// Whole rows that include all that have changed since the last call.
  Rect take_changes();
  void touch(int first_row, int end_row);

  void put(Point place, std::string_view character, int width, const text::Style& style);
  void put_ascii(Point place, std::string_view ascii, const text::Style& style);
  void add_mark(Point place, std::string_view mark);

  // Ranges exclude their ends. The cells that these three free get the background colour.
  void erase(int row, int first_column, int end_column, text::Colour background);
  /// Down for a negative count.
  void scroll_up(int first_row, int end_row, int count, text::Colour background);
  /// Moves the rest of the row, to the left for a negative count.
  void shift_right(Point from, int count, text::Colour background);

  /// Keeps the cells from row `first_kept` on, as far as they fit.
  void resize(Size size, int first_kept);

 private:
  using Row = std::vector<Cell>;

  bool holds(Point place) const;
  /// The cells that are about to be overwritten, which lie within the grid.
  std::span<Cell> claim(Point place, int count);

  int columns_;
  std::vector<Row> rows_;
  int first_changed_ = 0;
  int end_changed_;
};

}  // namespace perdix::terminal
