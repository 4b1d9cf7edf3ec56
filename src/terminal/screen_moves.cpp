// What moves a screen's cursor.
#include <algorithm>
#include <utility>

#include "terminal/screen.hpp"

namespace perdix::terminal {
namespace {

constexpr int kTabColumns = 8;
constexpr unsigned kAllTabStops = 3;

}  // namespace

Point Screen::reported_cursor() const {
  if (!modes_.has(text::Modes::kOrigin)) return cursor();
  return {std::max(cursor().column - margins_.left, 0), std::max(at_.row - margins_.top, 0)};
}

/// False if the sequence is about something else.
bool Screen::move(const text::ControlSequence& sequence) {
  const auto count = static_cast<int>(sequence.number(0, 1));
  const int left = modes_.has(text::Modes::kOrigin) ? margins_.left : 0;
  switch (sequence.command) {
    case 'A': move_down(-count); break;
    case 'B':
    case 'e': move_down(count); break;
    case 'E':
    case 'F':
      move_down(sequence.command == 'E' ? count : -count);
      carriage_return();
      break;
    case 'C':
    case 'a': move_right(count); break;
    case 'D': move_right(-count); break;
    case 'G':
    case '`': go_to_column(left + count - 1); break;
    case 'H':
    case 'f': go_to(count - 1, static_cast<int>(sequence.number(1, 1)) - 1); break;
    case 'd': go_to(count - 1, cursor().column - left); break;
    case 'I':
      for (int i = 0; i < std::min(count, kLargest.columns); ++i) go_to_column(next_tab_stop(at_.column));
      break;
    case 'Z': back_tab(count); break;
    case 'g':
      if (sequence.number(0) == 0) set_tab_stop(false);
      if (sequence.number(0) == kAllTabStops) tabs_.assign(std::min(size().columns, kLargest.columns), 0);
      break;
    case 'r': set_margins(count - 1, static_cast<int>(sequence.number(1))); break;
    case 's':
      has_side_margins_ ? set_side_margins(count - 1, static_cast<int>(sequence.number(1))) : save_cursor();
      break;
    case 'u': restore_cursor(); break;
    default: return false;
  }
  return true;
}

void Screen::go_to_column(int column) {
  const int edge = modes_.has(text::Modes::kOrigin) ? right() : size().columns;
  const int limit = std::max(static_cast<int>(grid()[at_.row].cells.columns()), kMaxMoveColumn);
  at_.column = std::clamp(column, 0, std::min(edge - 1, limit));
}

/// In origin mode, the place is counted from the margins.
void Screen::go_to(int row, int column) {
  const bool is_aside = saved().is_fresh && !on_alternate_screen();
  const bool from_margins = modes_.has(text::Modes::kOrigin);
  if (from_margins) row = margins_.bottom != 0 ? std::min(margins_.top + row, bottom() - 1) : margins_.top + row;
  at_.row = unsized_ ? unsized_row_numbered(row, is_aside) : std::min(row, size().rows - 1);
  go_to_column(column + (from_margins ? margins_.left : 0));
  arrival_ = Arrival::jump;
  if (!is_aside) on_jump();
}

// A margin stops the cursor.
void Screen::move_down(int rows) {
  end_aside();
  if (unsized_ && at_.row + rows < 0) {
    at_.row = unsized_row_above(-rows);
  } else {
    const int highest = at_.row >= margins_.top ? margins_.top : 0;
    const int end = at_.row < bottom() ? bottom() : size().rows;
    at_.row = std::clamp(at_.row + rows, highest, end - 1);
  }
  go_to_column(at_.column);
  arrival_ = Arrival::step;
}

void Screen::move_right(int columns) {
  const int first = at_.column >= margins_.left ? margins_.left : 0;
  const int end = at_.column <= right() ? right() : size().columns;
  go_to_column(std::clamp(at_.column + columns, first, end - 1));
}

void Screen::carriage_return() { at_.column = at_.column >= margins_.left ? margins_.left : 0; }

// As in tmux, it goes back over a wrap, which is how a terminal's own line editing rubs out.
void Screen::backspace() {
  if (at_.column == 0 && at_.row > 0 && grid()[at_.row - 1].wraps) {
    at_ = {size().columns - 1, at_.row - 1};
  } else {
    move_right(-1);
  }
}

void Screen::line_feed() {
  arrival_ = Arrival::step;
  end_aside();
  if (unsized_ && margins_.bottom == 0) {
    unsized_line_feed();
  } else if (at_.row + 1 != bottom()) {
    at_.row = std::min(at_.row + 1, size().rows - 1);
  } else if (is_within_sides()) {
    scroll_up(1);
  }
}

void Screen::reverse_index() {
  const bool can_scroll = !unsized_ || unsized_->numbered_rows != 0;
  if (at_.row != margins_.top || !can_scroll) {
    const int column = at_.column;
    move_down(-1);
    if (!unsized_) at_.column = column;
  } else if (is_within_sides()) {
    scroll_up(-1);
  }
}

int Screen::next_tab_stop(int column) const {
  for (++column; column < std::ssize(tabs_); ++column) {
    if (tabs_[column] != 0) return column;
  }
  return (column + kTabColumns - 1) / kTabColumns * kTabColumns;
}

void Screen::tab() {
  if (is_endless()) make_room(1);
  const int last = is_endless() ? kEndless : (at_.column <= right() ? right() : size().columns) - 1;
  const int stop = std::max(std::min(next_tab_stop(at_.column), last), at_.column);
  grid().put_tab(at_, stop);
  at_.column = stop;
}

void Screen::back_tab(int count) {
  const auto is_stop = [this](int column) {
    return column < std::ssize(tabs_) ? tabs_[column] != 0 : column % kTabColumns == 0;
  };
  for (at_.column = cursor().column; at_.column > 0 && count > 0;) {
    if (is_stop(--at_.column)) --count;
  }
}

void Screen::set_tab_stop(bool on) {
  if (at_.column >= std::min(size().columns, kLargest.columns)) return;
  while (std::ssize(tabs_) <= at_.column) tabs_.push_back(tabs_.size() % kTabColumns == 0 ? 1 : 0);
  tabs_[at_.column] = on ? 1 : 0;
}

void Screen::set_margins(int top, int bottom) {
  if (unsized_) {
    if (bottom != 0 && top + 1 >= bottom) return;
    margins_ = {};
    if (bottom != 0) go_to(bottom - 1, 0);  // So that the row exists.
    if (unsized_->numbered_rows == 0) return;
  }
  bottom = std::min(bottom, size().rows);
  if (top + 1 >= (bottom != 0 ? bottom : size().rows)) return;
  margins_.top = top;
  margins_.bottom = top == 0 && bottom == size().rows && !unsized_ ? 0 : bottom;
  if (top != 0 && bottom == 0) margins_.bottom = size().rows;
  const bool was_fresh = std::exchange(saved().is_fresh, true);  // Going home like this paints nothing.
  go_to(0, 0);
  saved().is_fresh = was_fresh;
}

void Screen::set_side_margins(int left, int right) {
  if (right == 0 || right > size().columns) right = size().columns;
  if (left + 1 >= right || unsized_) return;
  margins_.left = left;
  margins_.right = right == size().columns ? 0 : right;
  go_to(0, 0);
}

void Screen::save_cursor() {
  end_aside();
  saved() = {at_, pen_, charsets_, modes_.has(text::Modes::kOrigin), true};
}

void Screen::restore_cursor() {
  Saved& saved = this->saved();
  const std::uint16_t link = pen_.style.link;
  pen_ = saved.pen;
  pen_.style.link = link;
  charsets_ = saved.charsets;
  modes_.apply({.marker = '?', .parameters = "6", .command = saved.origin_mode ? 'h' : 'l'});
  arrival_ = Arrival::step;
  saved.is_fresh = false;
  if (unsized_) return unsized_restore();
  at_ = {std::min(saved.cursor.column, size().columns), std::min(saved.cursor.row, size().rows - 1)};
}

}  // namespace perdix::terminal
