#pragma once

#include <cstdint>
#include <string_view>

#include "terminal/row_list.hpp"
#include "terminal/size.hpp"

namespace perdix::terminal {

/// The rows of one screen, and above them some that have scrolled off it, which a resize can bring back. Those have
/// negative numbers. Ranges exclude their ends, and every place that is passed in lies on the grid.
class Grid {
 public:
  /// What is about to happen to some cells of a row.
  struct Change {
    enum class Effect : std::uint8_t {
      none,      // The text stays as it is.
      adds,      // To the end of the row's text.
      replaces,  // Anything else.
    };

    int row;
    int begin;
    int end;
    Effect effect;
    bool is_text;  // Characters are written, and the cursor moves past them.
  };

  class Observer {
   public:
    virtual ~Observer() = default;
    virtual void on_change(const Change& change) = 0;
    /// The first row is about to go for good.
    virtual void on_departure() = 0;
    /// The first row no longer goes on from the one that went before it.
    virtual void on_unwrap() = 0;
    /// The row is about to be pushed out from among others.
    virtual void on_leave(int row) = 0;
  };

  struct Pen {
    text::Style style;
    bool guards = false;  // Against a selective erase.

    template <class Coder>
    void serialize(Coder& coder) {
      coder(style, guards);
    }
  };

  Grid() = default;
  /// It keeps `depth` rows that have scrolled off.
  Grid(Size size, int depth, std::uint64_t epoch, Observer* observer);

  void set_observer(Observer* observer) { observer_ = observer; }
  /// Rows that are blank from now on get this as their origin.
  void set_epoch(std::uint64_t epoch) { epoch_ = epoch; }
  std::uint64_t epoch() const { return epoch_; }
  std::uint64_t oldest_origin() const;

  Size size() const { return {columns_, rows_.size() - above_}; }
  int first_row() const { return -above_; }
  int depth() const { return depth_; }
  const Row& operator[](int row) const { return rows_[above_ + row]; }
  /// Whether its line goes on in the next row. An edit can leave a row too short to have wrapped.
  bool joins_next(int row) const {
    return (*this)[row].wraps && (*this)[row].cells.columns() + 1 >= static_cast<std::size_t>(columns_);
  }
  RowNote& note(int row) { return at(row).note; }
  /// -1 if there is no text.
  int last_row_with_text() const;
  /// Whole rows that include all that have changed since the last call.
  Rect take_changes();
  void touch(int first_row, int end_row);

  /// Characters of one column each: printable ASCII as `char`, or any as `char32_t`.
  template <class Character>
  void put(Point place, std::basic_string_view<Character> characters, const Pen& pen);
  void put_wide(Point place, char32_t character, const Pen& pen);
  /// Adds it to the character that ends at `place`.
  void put_mark(Point place, char32_t mark);
  void put_tab(Point from, int to_column);
  void set_wraps(int row, bool wraps);

  // The cells that these free get the background colour.
  void erase(int row, int begin, int end, text::Colour background);
  void erase_unguarded(int row, int begin, int end, text::Colour background);
  /// Moves what is in `area` right and down, or left and up. What leaves the area is erased.
  void shift(Rect area, Point by, text::Colour background);
  /// Moves whole rows up, or down for a negative count. Those that are pushed out leave.
  void scroll(int first_row, int end_row, int count, text::Colour background);
  /// Scrolls the rows above `end_row` up by one, and keeps the first.
  void scroll_off(int end_row, text::Colour background);
  /// Every row leaves.
  void clear(text::Colour background);

  /// As much of `area` as fits at `to`.
  void copy(Rect area, Point to);

  /// Wraps the lines anew as tmux does, and returns where the cursor then is. A grid that keeps no rows above the
  /// screen wraps nothing, and what lies past its new edge stays there until its row changes.
  Point resize(Size size, Point cursor);

  // For a screen whose height is not known, and which has only the rows that it has used.
  void add_row() { renew(rows_.insert(rows_.size()), {}); }
  /// Adds a row at the top, in place of one that has not been seen.
  void add_unseen_row();
  void drop_first_row();
  /// It does not count as leaving.
  void discard_last_row() { rows_.erase(rows_.size() - 1); }
  void shrink() { rows_.shrink(); }
  /// Gives the grid its true size, at which the row `from` is the row `to`.
  void align(Size size, int depth, int from, int to);

  template <class Coder>
  void serialize(Coder& coder) {
    coder(rows_, columns_, above_, depth_, epoch_);
  }

 private:
  Row& at(int row) { return rows_[above_ + row]; }
  /// Announces a change, and returns its row.
  Row& change(const Change& change);
  Row& change_text(Point place, int width, int same);
  void replace(Point place, int count, const Row& from, int from_column);
  void renew(Row& row, text::Colour background) const;
  void set_height(int rows, Point& cursor);
  void reflow(Point& cursor);

  RowList rows_;
  int columns_ = 0;
  int above_ = 0;
  int depth_ = 0;
  std::uint64_t epoch_ = 0;
  Observer* observer_ = nullptr;
  int first_changed_ = 0;
  int end_changed_ = 0;
};

}  // namespace perdix::terminal
