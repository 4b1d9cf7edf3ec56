#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/style.hpp"

namespace perdix::text {

/// Combining marks past this many bytes on one character are dropped. The longest emoji flag needs 24.
inline constexpr std::size_t kMaxMarkBytes = 32;

/// UTF-8 with no controls, and its styles: a line in little room.
struct StyledText {
  /// A style, from a byte up to the next span. What lies before the first has the default style.
  struct Span {
    std::size_t begin;
    Style style;

    bool operator==(const Span&) const = default;
  };

  std::string text;
  std::vector<Span> spans;

  bool operator==(const StyledText&) const = default;
};

/// A row of styled cells, one a column. Writing past its end fills the gap with blanks, and overwriting or erasing
/// half of a wide character blanks the other half.
class Line {
 public:
  struct Format {
    bool styled = false;     // Write SGR, starting from the default style and ending in it.
    bool keep_tabs = false;  // Write a tab that was not drawn over as a tab, not as spaces.
    Colour fallback;         // The foreground of cells that have no colour of their own.
  };

  /// The columns from `begin` up to `end`.
  struct Range {
    std::size_t begin = 0;
    std::size_t end = std::numeric_limits<std::size_t>::max();
  };

  std::size_t columns() const { return cells_.size(); }
  bool empty() const { return cells_.empty() && leading_marks_.empty(); }
  /// The columns up to the last that was written and not erased, or with `spaces` off, the last that shows.
  std::size_t written_columns(bool spaces = true) const;

  // Each of these takes a column that exists.

  /// 2 and 0 in the halves of a wide character.
  std::size_t width_at(std::size_t column) const;
  Style style_at(std::size_t column) const { return column < styles_.size() ? styles_[column] : Style{}; }
  bool is_guarded(std::size_t column) const { return (cells_[column] & kGuarded) != 0; }
  /// Appends its character and marks.
  void append_cell(std::string& out, bool keep_tabs, std::size_t column) const;

  /// Whether any cell in `range` shows a character.
  bool has_text(Range range) const;
  bool has_at(std::size_t column, char32_t character) const {
    return column < cells_.size() && (cells_[column] == character || (character == U' ' && is_space(cells_[column])));
  }

  /// Returns the first of the cells, each of which the caller gives a character of one column.
  char32_t* claim(Range range, const Style& style);
  void put_wide(std::size_t column, char32_t character, const Style& style);
  /// Adds a character of no width to the one that ends at `column`.
  void put_mark(std::size_t column, char32_t mark);
  /// Extends the line with a tab that moves from one column to another. As on a terminal, a tab erases nothing.
  void put_tab(Range range, Colour background);
  /// Writes some cells of another line at `column`.
  void put_line(std::size_t column, const Line& other, Range range);
  /// Marks cells that exist as ones that a selective erase spares.
  void guard(Range range);

  /// Blanks the cells, and extends the line to the end of them.
  void erase(Range range, Colour background);
  void erase_from(std::size_t column);
  void clear();

  /// Cuts the line into rows of at most `width` columns, between characters. `width` is at least 2.
  std::vector<Range> wrap(std::size_t width) const;

  void append_to(std::string& out, const Format& format, Range range) const;
  /// Its first columns. Tabs become spaces.
  StyledText styled_text(std::size_t columns) const;

  template <class Coder>
  void serialize(Coder& coder) {
    coder(cells_, styles_, marks_, leading_marks_);
  }

 private:
  // A cell is a character, or one of these, which lie past Unicode. So a cell below 0x80 is plain ASCII.
  static constexpr char32_t kInTab = 0x110000;      // Skipped by a tab.
  static constexpr char32_t kRightHalf = 0x110001;  // The second column of a wide character.
  static constexpr char32_t kBlank = 0x110002;      // Erased, or never written.
  static constexpr char32_t kTabEnd = 0x110003;     // The last that a tab skipped.
  // And it can have these bits.
  static constexpr char32_t kMarked = 0x200000;  // It has combining marks.
  static constexpr char32_t kGuarded = 0x400000;

  static constexpr bool is_space(char32_t cell) {
    return cell == U' ' || cell == kInTab || cell == kBlank || cell == kTabEnd;
  }

  void set_style(Range range, const Style& style);
  void split_at(std::size_t column);
  std::size_t end_of_style(Range range) const;
  void append_text(std::string& out, bool keep_tabs, Range range) const;

  std::vector<char32_t> cells_;
  std::vector<Style> styles_;  // By column. Cells past its end have the default style, so plain text pays nothing.
  std::map<std::size_t, std::string> marks_;  // By column. An entry counts only while its cell has kMarked.
  std::string leading_marks_;                 // Marks with no character before them.
};

}  // namespace perdix::text
