// The rows of a screen whose size is not known.
#include <algorithm>
#include <utility>

#include "terminal/screen.hpp"

namespace perdix::terminal {
namespace {

constexpr int kLeastRows = 24;

}  // namespace

Screen::Screen(Unsized unsized, Grid::Observer* observer)
    : primary_({unsized.columns > 0 ? bounded({unsized.columns, 1}).columns : kEndless, 1}, 0, 0, observer),
      unsized_(Guess{unsized.reach, unsized.rows > 0 ? unsized.rows : kLeastRows}),
      adds_returns_(unsized.columns <= 0),
      observer_(observer) {
  saved().is_lost = true;
}

void Screen::forget_size(Unsized unsized) {
  if (alternate_) alternate_->clear({});
  alternate_.reset();
  primary_.clear({});
  Screen next(unsized, observer_);
  next.pen_ = pen_;
  next.parser_ = parser_;
  *this = std::move(next);
}

void Screen::drop_rows(int count) {
  for (int i = 0; i < count; ++i) grid().drop_first_row();
  at_.row -= count;
  saved().cursor.row -= count;
  if (saved().cursor.row < 0) saved() = {.pen = saved().pen, .charsets = saved().charsets, .is_lost = true};
}

void Screen::release_above(int row) {
  if (!unsized_ || unsized_->numbered_rows != 0 || unsized_->has_aside) return;
  drop_rows(std::min(row, at_.row));
  grid().shrink();
}

void Screen::start_afresh() {
  on_cover();
  grid().set_wraps(size().rows - 1, false);
  grid().add_row();
  at_ = {0, size().rows - 1};
  drop_rows(at_.row);
  margins_ = {};
  unsized_->numbered_rows = 0;
  unsized_->has_aside = false;
}

void Screen::unsized_line_feed() {
  Guess& guess = *unsized_;
  const int next = at_.row + 1;
  if (next >= guess.numbered_rows || next > guess.reach) guess.numbered_rows = 0;
  // Below the saved cursor the real screen could have scrolled, and to go back might erase what it kept.
  if (guess.numbered_rows == 0 && next > saved().cursor.row) saved().is_lost = true;
  if (next == size().rows && at_.row == guess.reach) return grid().scroll_off(next, {});
  if (next == size().rows) grid().add_row();
  at_.row = next;
  if (next > guess.reach) drop_rows(next - guess.reach);
}

/// Rows that were never seen, or have left, come back blank.
int Screen::unsized_row_above(int rows) {
  if (unsized_->numbered_rows != 0) return at_.row >= margins_.top ? margins_.top : 0;
  int row = at_.row - rows;
  for (; row < 0 && size().rows <= 2 * unsized_->reach; ++row) {
    grid().add_unseen_row();
    ++saved().cursor.row;
  }
  if (row < 0 && unsized_->reach == 0) start_afresh();
  return std::max(row, 0);
}

int Screen::unsized_row_numbered(int row, bool is_aside) {
  Guess& guess = *unsized_;
  if (guess.numbered_rows == 0 && is_aside && !saved().is_lost) {
    if (!guess.has_aside) grid().add_row();
    guess.has_aside = true;
    return size().rows - 1;
  }
  if (guess.numbered_rows == 0 || row > guess.reach) start_afresh();
  if (row > guess.reach) return 0;
  guess.numbered_rows = std::max({guess.numbered_rows, guess.least_rows, row + 1});
  while (size().rows <= row) grid().add_row();
  return row;
}

void Screen::unsized_restore() {
  if (std::exchange(unsized_->has_aside, false)) grid().discard_last_row();
  if (!saved().is_lost) {
    at_ = {saved().cursor.column, std::min(saved().cursor.row, size().rows - 1)};
  } else if (at_.column != 0 || !grid()[at_.row].cells.empty()) {
    start_afresh();
  }
}

// What was drawn elsewhere is more than a status line, and so comes after all that was before it.
void Screen::end_aside() {
  if (unsized_ && std::exchange(unsized_->has_aside, false)) drop_rows(at_.row);
}

}  // namespace perdix::terminal
