#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "terminal/grid.hpp"
#include "terminal/links.hpp"
#include "text/escape_parser.hpp"
#include "text/modes.hpp"

namespace perdix::terminal {

/// The model of a terminal: what one would show for a program's output. Any bytes are safe, and no query is answered.
/// It does what xterm's manual says, and where that is silent, what tmux does.
class Screen : protected text::EscapeParser::Handler {
 public:
  /// Sizes are brought within these.
  static constexpr Size kSmallest{2, 1};
  static constexpr Size kLargest{1000, 500};
  static Size bounded(Size size);

  /// How many rows that have scrolled off come back when the screen grows.
  static constexpr int kRowsAbove = 100;
  /// Output that no terminal wrapped has lines of at most this many columns.
  static constexpr int kEndless = 65536;
  /// There, an escape moves the cursor no further than this or the line's end, so a few bytes cannot make a huge line.
  static constexpr int kMaxMoveColumn = 1024;

  explicit Screen(Size size);

  void feed(std::string_view bytes);
  /// Wraps the lines anew, except on the alternate screen. Not for an unsized screen.
  void resize(Size size);
  /// Forgets an unfinished character, sequence or frame, whose rest is missing.
  void interrupt();
  /// Forgets all but the cells, and takes its state from `escapes`, which are meant for a new terminal of this size.
  void restart(Size size, std::string_view escapes);
  /// Blanks the screen that is shown.
  void clear() { grid().clear({}); }
  /// From now on, cells that are drawn inside a hyperlink get its number in `links`, which outlives the screen.
  void keep_links_in(Links& links) { links_ = &links; }

  Size size() const { return grid().size(); }
  const Grid& grid() const { return alternate_ ? *alternate_ : primary_; }
  Grid& grid() { return alternate_ ? *alternate_ : primary_; }
  Rect take_changes() { return grid().take_changes(); }
  Point cursor() const { return {std::min(at_.column, size().columns - 1), at_.row}; }
  /// As a terminal reports it: from the margins in origin mode.
  Point reported_cursor() const;
  const text::Modes& modes() const { return modes_; }
  bool on_alternate_screen() const { return modes_.is_alternate(); }
  /// The program has begun a synchronized update, and would rather not be shown before its end.
  bool is_mid_frame() const { return mid_frame_; }
  /// A line for each row down to the last with text, without trailing spaces.
  std::string text() const;

  /// Escapes that bring a new terminal to this state, but for its cells.
  std::string setting() const;
  /// Escapes that take a terminal in this state back to its defaults. They leave its cursor where it is.
  std::string undoing() const;

  template <class Coder>
  void serialize(Coder& coder) {
    coder(primary_, alternate_, parser_, modes_, at_, pen_, charsets_, saved_, margins_, tabs_, last_, unsized_,
          mid_frame_, arrival_, adds_returns_, has_side_margins_, can_switch_columns_);
  }

 protected:
  /// For output whose screen is not known: that of a pipe, or of a job from the middle on. It has the rows that have
  /// been used, up to `reach` above the cursor. Numbers of rows mean something only from a move to one of them until
  /// the real screen could have scrolled. Any other such move starts on a blank screen, so it mixes no lines.
  struct Unsized {
    int reach = 0;
    int columns = 0;  // 0 if no terminal wrapped the lines, or put a return before each line feed.
    int rows = 0;     // The real screen has at least so many.
  };

  Screen(Unsized unsized, Grid::Observer* observer);

  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_escape(std::string_view intermediates, char command) override;
  void on_string(char introducer, std::string_view utf8) override;

  /// The cursor has been sent to a row by its number, for more than a status line.
  virtual void on_jump() {}
  /// The alternate screen is about to hide the primary one, or a screen to be cleared.
  virtual void on_cover() {}

  text::EscapeParser& parser() { return parser_; }
  const text::EscapeParser& parser() const { return parser_; }
  void observe(Grid::Observer* observer);
  /// The next character will start a new row, which no escape can say.
  bool is_about_to_wrap() const { return at_.column == size().columns; }
  /// Whether lines of plain text would now come out as they are, each below the last.
  bool is_plain() const;
  /// Takes a long run of plain text off the start, and returns the rest, for the parser. Most of a flood scrolls away
  /// unseen, so that text goes to no handler, and while it is all that comes, the cells and the cursor lag behind.
  std::string_view defer(std::string_view bytes);
  void catch_up();
  /// Catches up, and frees the room in which text was deferred.
  void rest();
  bool adds_returns() const { return adds_returns_; }
  bool is_sized() const { return !unsized_; }
  /// Lets all rows go, and goes on as a new unsized screen in the same colours.
  void forget_size(Unsized unsized);
  /// The rows above this one leave an unsized screen, unless its rows have numbers.
  void release_above(int row);
  /// All rows leave an unsized screen.
  void start_afresh();

 private:
  /// How the cursor came to its row. A jump is by the row's number.
  enum class Arrival : std::uint8_t { step, jump, wrap };

  struct Charsets {
    std::array<char, 4> sets{'B', 'B', 'B', 'B'};  // G0 to G3.
    std::uint8_t shift = 0;

    void append_change(const Charsets& to, std::string& out) const;

    template <class Coder>
    void serialize(Coder& coder) {
      coder(sets, shift);
    }
  };

  struct Saved {
    Point cursor;
    Grid::Pen pen;
    Charsets charsets;
    bool origin_mode = false;
    bool is_fresh = false;  // Nothing has been written since, so what is drawn elsewhere is a status line.
    bool is_lost = false;   // An unsized screen no longer knows which row it was.

    template <class Coder>
    void serialize(Coder& coder) {
      coder(cursor, pen, charsets, origin_mode, is_fresh, is_lost);
    }
  };

  /// Ends of 0 are the screen's.
  struct Margins {
    int top = 0;
    int bottom = 0;
    int left = 0;
    int right = 0;

    bool operator==(const Margins&) const = default;

    template <class Coder>
    void serialize(Coder& coder) {
      coder(top, bottom, left, right);
    }
  };

  struct Guess {
    int reach = 0;
    int least_rows = 0;
    int numbered_rows = 0;   // The rows have the real screen's numbers while the cursor stays within so many.
    bool has_aside = false;  // The last row holds what is a status line, if the cursor is restored next.

    template <class Coder>
    void serialize(Coder& coder) {
      coder(reach, least_rows, numbered_rows, has_aside);
    }
  };

  // screen.cpp: text, and the parts of the state.
  int bottom() const { return margins_.bottom != 0 ? margins_.bottom : size().rows; }
  int right() const { return margins_.right != 0 ? margins_.right : size().columns; }
  bool is_endless() const { return size().columns == kEndless; }
  text::Colour background() const { return pen_.style.background; }
  Saved& saved() { return saved_[alternate_ ? 1 : 0]; }
  int make_room(int width);
  template <class Character>
  void put_narrow(std::basic_string_view<Character> characters);
  void put(char32_t character, std::size_t width);
  void advance(int width, int edge);
  void reset_state();
  void reset();
  void soft_reset();

  // screen_moves.cpp
  bool move(const text::ControlSequence& sequence);
  void go_to_column(int column);
  void go_to(int row, int column);
  void move_down(int rows);
  void move_right(int columns);
  void carriage_return();
  void backspace();
  void line_feed();
  void reverse_index();
  int next_tab_stop(int column) const;
  void tab();
  void back_tab(int count);
  void set_tab_stop(bool on);
  void set_margins(int top, int bottom);
  void set_side_margins(int left, int right);
  void save_cursor();
  void restore_cursor();

  // screen_edits.cpp
  void edit(const text::ControlSequence& sequence);
  void edit_area(const text::ControlSequence& sequence);
  void erase(int row, int begin, int end, bool is_selective);
  void erase_in_row(unsigned part, bool is_selective);
  void erase_in_screen(unsigned part, bool is_selective);
  void clear_screen();
  void fill(Rect area, char32_t character);
  void scroll_up(int count);
  void insert_rows(int count);
  void insert_cells(int count);
  void insert_columns(int column, int count);
  Rect area_in(const text::ControlSequence& sequence, std::size_t first) const;
  Rect scrolling_area() const {
    return {margins_.left, margins_.top, right() - margins_.left, bottom() - margins_.top};
  }
  bool is_within_sides() const { return at_.column >= margins_.left && cursor().column < right(); }
  void set_private_mode(unsigned mode, bool on);
  void switch_screen(unsigned mode, bool to_alternate);

  // screen_unsized.cpp
  void unsized_line_feed();
  int unsized_row_above(int rows);
  int unsized_row_numbered(int row, bool is_aside);
  void unsized_restore();
  void end_aside();
  void drop_rows(int count);

  Grid primary_;
  std::optional<Grid> alternate_;  // While it is shown. An unsized screen has none.
  text::EscapeParser parser_;
  text::Modes modes_;
  Point at_;  // The column is one past the last while a wrap is pending.
  Grid::Pen pen_;
  Charsets charsets_;
  std::array<Saved, 3> saved_;  // For each screen, and the primary one's place while it is hidden.
  Margins margins_;
  std::vector<std::uint8_t> tabs_;  // Whether each column is a stop. Past its end, every eighth is.
  char32_t last_ = 0;               // The character that REP repeats.
  std::optional<Guess> unsized_;
  bool mid_frame_ = false;
  Arrival arrival_ = Arrival::step;
  bool adds_returns_ = false;
  bool has_side_margins_ = false;
  bool can_switch_columns_ = false;
  std::string deferred_;
  Links* links_ = nullptr;
  Grid::Observer* observer_ = nullptr;
};

}  // namespace perdix::terminal
