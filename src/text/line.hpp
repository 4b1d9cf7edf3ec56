#pragma once

#include <cstddef>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/style.hpp"

namespace perdix::text {

inline constexpr std::size_t kTabColumns = 8;

/// Combining marks past this many bytes on one character are dropped. The longest emoji flag needs 24.
inline constexpr std::size_t kMaxMarkBytes = 32;

constexpr std::size_t next_tab_stop(std::size_t column) { return ((column / kTabColumns) + 1) * kTabColumns; }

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

/// A row of styled cells, one a column. Writing past its end fills the gap with spaces, and overwriting or erasing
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

  void put_ascii(std::size_t column, std::string_view printable_ascii, const Style& style);
  /// `width` is 1 or 2.
  void put(std::size_t column, char32_t character, std::size_t width, const Style& style);
  /// Adds a character of no width to the one that ends at `column`.
  void put_mark(std::size_t column, char32_t mark);
  /// Extends the line to the tab stop after `column`. As on a terminal, a tab erases nothing.
  void put_tab(std::size_t column, const Style& style);

  void erase_from(std::size_t column);
  void erase_through(std::size_t column);
  void clear();

  /// Cuts the line into rows of at most `width` columns, between characters. `width` is at least 2.
  std::vector<Range> wrap(std::size_t width) const;
  /// Where the row after the one at `begin` starts, on a terminal of that width. It may lie past the line's end.
  std::size_t next_row(std::size_t begin, std::size_t width) const;
  /// Takes away the columns from `column` on, as a line of their own. Tabs in them become spaces.
  Line split_off(std::size_t column);
  /// Writes the cells of `other`, starting with its column `from`, at `column`.
  void put_line(std::size_t column, const Line& other, std::size_t from = 0);

  void append_to(std::string& out, const Format& format, Range range) const;

  /// Tabs become spaces.
  StyledText styled_text() const;
  void assign(const StyledText& styled);

  template <class Coder>
  void serialize(Coder& coder) {
    coder(cells_, styles_, marks_, leading_marks_);
  }

 private:
  // A cell is a character, or one of these, which lie past Unicode. So a cell below 0x80 is plain ASCII.
  static constexpr char32_t kTab = 0x110000;        // A space that a tab skipped.
  static constexpr char32_t kRightHalf = 0x110001;  // The second column of a wide character.
  static constexpr char32_t kMarked = 0x200000;     // A bit, set in a cell that has combining marks.

  void make_room(Range range, const Style& style);
  void set_style(Range range, const Style& style);
  void split_at(std::size_t column);
  std::size_t end_of_style(Range range) const;
  bool is_whole_tab(Range range) const;
  void append_text(std::string& out, bool keep_tabs, Range range) const;

  std::vector<char32_t> cells_;
  std::vector<Style> styles_;  // By column. Cells past its end have the default style, so plain text pays nothing.
  std::map<std::size_t, std::string> marks_;  // By column. An entry counts only while its cell has kMarked.
  std::string leading_marks_;                 // Marks with no character before them.
};

}  // namespace perdix::text
