#pragma once

#include <algorithm>
#include <compare>
#include <optional>
#include <string>

#include "overview/line_filter.hpp"
#include "overview/line_view.hpp"

namespace perdix::overview {

/// Shows a timeline: its end as it grows, or a place that the user has scrolled to. Moves go by the size at which it
/// was last drawn.
class Pager {
 public:
  using Number = std::int64_t;  // Of a line in the timeline. The preface comes before 0.

  /// Lines as plain text, each whole however it was wrapped.
  struct Excerpt {
    std::string text;
    std::size_t lines = 0;
  };

  struct Labels {
    int columns = 0;  // Of the widest.
    bool hosts = false;
  };

  Pager(Timeline& timeline, const LineFilter& line_filter) : timeline_(timeline), line_filter_(line_filter) {}

  /// A line of ours before the first. Empty for none.
  void set_preface(std::string words) { preface_.styled.text = std::move(words); }
  /// False if there is no line to show.
  bool draw(const terminal::Region& region, const Highlighter& highlighter, Labels labels);

  bool is_following() const { return !top_; }
  int page() const { return std::max(rows_ - 1, 1); }
  /// The marked line, or else the last on screen.
  const Entry* current() const;

  void follow();
  void go_to_start();
  /// Upwards if negative.
  void scroll(int rows);
  void move_mark(int direction);
  /// Marks the nearest match of the search, earlier if `direction` is negative, going round at the ends.
  bool find(int direction);

  // For a timeline that is only a window on its stream.

  void take_size_of(const Pager& other);
  Number top_line() const { return std::max(top().number, first()); }
  void put_on_top(Number line) { stay_at({line, 0}); }
  /// How many of these rows it can scroll before it meets the first line or the last.
  int reach(int rows) const;
  /// As `scroll`, but it never begins to follow.
  void shift(int rows);
  /// Where the next line that is shown lies, before or after `from`.
  std::optional<Number> next(Number from, int direction) const;
  bool is_marked(Number line) const { return mark_ == line; }
  Number search_start(int direction, bool takes_mark) const;
  /// Marks the nearest match from this line on, without going round.
  bool find_from(Number from, int direction);

  /// A selection runs from the line that is marked now, or else the last on screen, to wherever the mark goes.
  void begin_selection();
  /// False if it met the first line or the last.
  bool extend_selection(int lines);
  void end_selection();
  bool is_selecting() const { return selection_.has_value(); }
  /// The selection, or else the marked line, or else the lines on screen.
  Excerpt excerpt() const;

 private:
  struct Position {
    Number number;
    int row;

    auto operator<=>(const Position&) const = default;
  };

  struct Layout {
    Item item;
    std::string label;
    std::vector<std::size_t> label_rows;  // Only for a fold whose label is too long to stand beside it.
    std::vector<std::size_t> rows;

    int height() const { return static_cast<int>(label_rows.size() + rows.size()); }
  };

  Number first() const { return static_cast<Number>(timeline_.begin()); }
  Number begin() const { return first() - (preface_.text().empty() ? 0 : 1); }
  Number end() const { return static_cast<Number>(timeline_.end()); }
  std::optional<Item> item(Number number) const;
  Layout lay_out(Item item) const;
  int height(Number number) const;
  Position back(Position from, int rows) const;
  Position forward(Position from, int rows) const;
  Position last_top() const { return back({end(), 0}, rows_); }
  Position top() const { return top_ ? std::max(*top_, Position{begin(), 0}) : last_top(); }
  std::optional<Number> last_on_screen() const;
  void stay_at(Position top);
  void reveal(Position first, int rows);
  bool mark_if_found(Number number);
  bool is_selected(Number line) const;

  std::vector<Layout> lay_out_growing(int room, std::size_t& left_out) const;
  /// Returns how many rows it drew.
  int draw_rows(const terminal::Region& region, const Layout& layout, int first, const Look& look, bool marked) const;

  Timeline& timeline_;
  const LineFilter& line_filter_;
  Entry preface_{.is_note = true};
  std::optional<Position> top_;
  std::optional<Number> mark_;
  std::optional<Number> selection_;  // Its fixed end. The other is the mark.
  Labels labels_;
  int columns_ = 80;
  int margin_ = 0;
  int rows_ = 24;
};

}  // namespace perdix::overview
