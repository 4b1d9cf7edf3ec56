#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <perdix/level.hpp>
#include "text/escape_parser.hpp"
#include "text/line.hpp"
#include "text/page.hpp"
#include "text/style.hpp"

namespace perdix::text {

/// A longer line is broken into several, with nothing lost.
inline constexpr std::size_t kMaxLineColumns = 65536;

/// An escape moves the cursor no further than this or the line's end, so a few bytes cannot make a huge line.
inline constexpr std::size_t kMaxMoveColumn = 1024;

/// Turns one stream's bytes into lines. Colours carry from line to line. `\r`, `\b`, `\t`, erase-in-line and
/// horizontal moves redraw the unfinished line; all other controls and escapes, and a leading BOM, are dropped.
/// So is a status line: one row that is drawn elsewhere on the screen between saving the cursor and restoring it.
class LineBuilder : private EscapeParser::Handler {
 public:
  /// Takes each finished line, with the highest level of the records in it.
  using Sink = std::function<void(const Line&, Level)>;

  explicit LineBuilder(Sink sink);
  /// Lines go to `sheet`, and vertical moves and erase-below count too. With a Page, that makes a transcript.
  explicit LineBuilder(Sheet& sheet);

  void feed(std::string_view bytes, Level level = Level::info);
  /// For the lines that the next bytes draw on.
  void set_stamp(const Stamp& stamp) { stamp_ = stamp; }

  /// The width of the terminal that the next bytes were written to, or 0 for none. With a sheet, moves and erasures
  /// then count the rows into which the terminal wrapped each line.
  void set_columns(int columns);

  /// Finishes the unfinished line early, if there is one. A newline that comes next adds no empty line.
  void break_line();

  /// For the end of the stream: also reads the bytes that were waiting for the rest of a character.
  void finish();

  const Line& unfinished() const { return draft_.line; }
  const Draft& draft() const { return draft_; }
  /// What it has been fed, and has not drawn yet.
  std::string undrawn() const { return (aside_ ? aside_->text : "") + parser_.unfinished(); }

  template <class Coder>
  void serialize(Coder& coder) {
    coder(parser_, draft_, style_, cursor_, columns_, rows_end_, after_text_, has_margins_, alternate_, saved_, aside_,
          record_level_, at_start_, just_broken_);
  }

 private:
  struct Saved {
    std::size_t cursor;
    Style style;
    std::size_t row;           // Of the screen, if there is one.
    std::size_t lines_up = 0;  // How far above it the cursor is now.
    bool is_fresh = true;      // Nothing has been written since.
    bool is_lost = false;      // The cursor has gone to a row of the screen, so `lines_up` is not known.

    template <class Coder>
    void serialize(Coder& coder) {
      coder(cursor, style, row, lines_up, is_fresh, is_lost);
    }
  };

  /// What may be a status line. It is drawn after all if anything but a restore comes next.
  struct Aside {
    std::size_t row;
    std::size_t column;
    std::string text;
    bool erases = false;

    template <class Coder>
    void serialize(Coder& coder) {
      coder(row, column, text, erases);
    }
  };

  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const ControlSequence& sequence) override;
  void on_escape(std::string_view intermediates, char command) override;

  void write(std::string_view utf8);
  void put(char32_t character);
  void prepare_for(std::size_t width);
  void line_feed();
  void end_line();
  void close_line();

  // In line_builder_moves.cpp.
  Line::Range row_at(std::size_t offset) const;
  Line::Range row() const;
  std::size_t column() const;
  void move_to(std::size_t column) { move_to(row(), column); }
  void move_to(Line::Range row, std::size_t column);
  void wrap_for(std::size_t width);
  void end_line_at_row();
  void detach_empty_row();
  void erase_in_row(std::size_t part);
  void move_up(std::size_t count);
  void move_down(std::size_t count);
  void went_down();
  void move_on_sheet(const ControlSequence& sequence);
  bool move_on_screen(const ControlSequence& sequence);
  void go_to(std::size_t row, std::size_t column);
  void set_margins(const ControlSequence& sequence);
  void restore_cursor();
  void draw_aside();
  bool is_screen() const { return sheet_ != nullptr && sheet_->is_screen(); }

  Sink sink_;
  Sheet* sheet_ = nullptr;  // In place of the sink.
  EscapeParser parser_;
  Draft draft_;
  Style style_;
  std::size_t cursor_ = 0;  // At most kMaxLineColumns.
  std::size_t columns_ = 0;
  std::size_t rows_end_ = 0;  // Text up to here is known to need no further row.
  bool after_text_ = false;   // If that filled its row, the cursor is still on that row.
  bool has_margins_ = false;
  bool alternate_ = false;
  std::optional<Saved> saved_;
  std::optional<Aside> aside_;
  Level record_level_ = Level::info;
  Stamp stamp_;
  bool at_start_ = true;
  bool just_broken_ = false;
};

}  // namespace perdix::text
