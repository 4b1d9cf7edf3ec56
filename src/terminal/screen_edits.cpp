// What erases, inserts and scrolls, and the modes that change a screen.
#include <algorithm>
#include <cstdlib>
#include <utility>

#include "terminal/screen.hpp"

namespace perdix::terminal {
namespace {

constexpr unsigned kColumnMode = 3;
constexpr unsigned kNewLineMode = 20;
constexpr unsigned kAllowColumnMode = 40;
constexpr unsigned kSideMarginMode = 69;
constexpr unsigned kSavedCursorMode = 1048;

// The parts of a row or a screen to erase, and of a screen the rows that have scrolled off.
constexpr unsigned kAfterCursor = 0;
constexpr unsigned kBeforeCursor = 1;
constexpr unsigned kAll = 2;
constexpr unsigned kScrolledOff = 3;

}  // namespace

void Screen::edit(const text::ControlSequence& sequence) {
  const auto is = [&sequence](char marker, std::string_view intermediates, std::string_view commands) {
    return sequence.marker == marker && sequence.intermediates == intermediates &&
           commands.find(sequence.command) != std::string_view::npos;
  };
  const char command = sequence.command;
  const auto count = static_cast<int>(sequence.number(0, 1));
  if (is(0, "", "JK") || is('?', "", "JK")) {
    const bool is_selective = sequence.marker == '?';
    command == 'J' ? erase_in_screen(sequence.number(0), is_selective) : erase_in_row(sequence.number(0), is_selective);
  } else if (is(0, "", "X")) {
    erase(at_.row, at_.column, std::min(at_.column + count, size().columns), false);
  } else if (is(0, "", "@P")) {
    insert_cells(command == '@' ? count : -count);
  } else if (is(0, "", "LM")) {
    insert_rows(command == 'L' ? count : -count);
  } else if (is(0, "", "S") || (is(0, "", "T^") && sequence.count() == 1)) {
    scroll_up(command == 'S' ? count : -count);
  } else if (is(0, " ", "@A")) {
    insert_columns(margins_.left, command == 'A' ? count : -count);
  } else if (is(0, "'", "}~")) {
    insert_columns(cursor().column, command == '}' ? count : -count);
  } else if (is(0, "$", "vxz{")) {
    edit_area(sequence);
  } else if (is(0, "\"", "q")) {
    pen_.guards = sequence.number(0) == 1;
  } else if (is('?', "", "hl") || is(0, "", "hl")) {
    for (std::size_t i = 0; i < sequence.count(); ++i) {
      const std::string_view mode = text::skip_fields(sequence.parameters, ';', i);
      const bool was_alternate = on_alternate_screen();
      modes_.apply({.marker = sequence.marker, .parameters = mode.substr(0, mode.find(';')), .command = command});
      if (was_alternate != on_alternate_screen()) switch_screen(sequence.number(i), !was_alternate);
      if (sequence.marker == '?') set_private_mode(sequence.number(i), command == 'h');
      if (sequence.marker == 0 && sequence.number(i) == kNewLineMode) adds_returns_ = command == 'h' || is_endless();
    }
  } else {
    modes_.apply(sequence);
    if (is(0, "!", "p")) soft_reset();
  }
}

void Screen::erase(int row, int begin, int end, bool is_selective) {
  // An endless row gets no cells only to be coloured.
  if (end < size().columns)
    end = std::min(end, std::max(static_cast<int>(grid()[row].cells.columns()), kMaxMoveColumn));
  is_selective ? grid().erase_unguarded(row, begin, end, background()) : grid().erase(row, begin, end, background());
}

// Behind a full row there is nothing to erase, so its last character stays.
void Screen::erase_in_row(unsigned part, bool is_selective) {
  if (part > kAll) return;
  const int begin = part == kAfterCursor ? at_.column : 0;
  const int end = part == kBeforeCursor ? cursor().column + 1 : size().columns;
  erase(at_.row, begin, end, is_selective);
  // A line editor makes the terminal wrap with a space, which it then erases. That row still belongs to the line.
  if (begin == 0 && end == size().columns && arrival_ != Arrival::wrap) grid().set_wraps(at_.row - 1, false);
}

void Screen::erase_in_screen(unsigned part, bool is_selective) {
  const bool is_all = part == kAll || (part == kAfterCursor && at_ == Point{} && arrival_ == Arrival::jump);
  if (is_all && !is_selective) return clear_screen();
  while (part == kScrolledOff && grid().first_row() < 0) grid().drop_first_row();
  if (part > kAll) return;
  const int first = part == kAfterCursor ? at_.row : 0;
  const int last = part == kBeforeCursor ? at_.row : size().rows - 1;
  for (int row = first; row <= last; ++row) {
    row == at_.row ? erase_in_row(part, is_selective) : erase(row, 0, size().columns, is_selective);
  }
  if (part != kAfterCursor || at_.column == 0) grid().set_wraps(first - 1, false);
}

// What was on the primary screen leaves it, as if it had scrolled off. The alternate one is painted over.
void Screen::clear_screen() {
  on_cover();
  if (unsized_ && unsized_->numbered_rows == 0) {
    start_afresh();
  } else if (!on_alternate_screen()) {
    grid().clear(background());
  } else {
    for (int row = 0; row < size().rows; ++row) erase(row, 0, size().columns, false);
  }
}

void Screen::fill(Rect area, char32_t character) {
  const std::u32string run(area.columns, character);
  for (int row = area.row; row < area.row + area.rows; ++row)
    grid().put({area.column, row}, std::u32string_view(run), pen_);
}

/// Down for a negative count.
void Screen::scroll_up(int count) {
  const Rect area = scrolling_area();
  if (unsized_ && unsized_->numbered_rows == 0) {
    start_afresh();
  } else if (area.columns != size().columns) {
    grid().shift(area, {0, -count}, background());
  } else if (count < 0 || area.row != 0) {
    grid().scroll(area.row, area.row + area.rows, count, background());
  } else {
    for (count = std::min(count, area.rows); count > 0; --count) grid().scroll_off(area.rows, background());
  }
}

/// A negative count deletes, here and in the next two.
void Screen::insert_rows(int count) {
  end_aside();
  if (at_.row < margins_.top || at_.row >= bottom() || !is_within_sides()) return;
  // Below the rows that have been used there is room.
  for (int i = 0; unsized_ && margins_.bottom == 0 && i < count && size().rows <= 2 * unsized_->reach; ++i)
    grid().add_row();
  const Rect area{margins_.left, at_.row, right() - margins_.left, bottom() - at_.row};
  at_.column = margins_.left;
  if (area.columns != size().columns) return grid().shift(area, {0, count}, background());
  for (int i = 0; i < std::min(-count, area.rows); ++i) erase(at_.row + i, 0, size().columns, false);
  grid().scroll(area.row, area.row + area.rows, -count, background());
}

void Screen::insert_cells(int count) {
  if (at_.column < margins_.left || at_.column >= right()) return;
  if (is_endless()) count = std::min(count, kMaxMoveColumn);
  const text::Colour colour = is_endless() ? grid()[at_.row].rest : background();
  grid().shift({at_.column, at_.row, right() - at_.column, 1}, {count, 0}, colour);
}

void Screen::insert_columns(int column, int count) {
  if (unsized_ || column < margins_.left || column >= right() || at_.row < margins_.top || at_.row >= bottom()) return;
  grid().shift({column, margins_.top, right() - column, bottom() - margins_.top}, {count, 0}, background());
}

/// The area that four parameters name: its top, left, bottom and right.
Rect Screen::area_in(const text::ControlSequence& sequence, std::size_t first) const {
  const Rect all = modes_.has(text::Modes::kOrigin) ? scrolling_area() : Rect{0, 0, size().columns, size().rows};
  const auto number = [&](std::size_t index, int otherwise, int most) {
    return std::min(static_cast<int>(sequence.number(first + index, otherwise)), most);
  };
  const Point corner{number(1, 1, all.columns) - 1, number(0, 1, all.rows) - 1};
  return {all.column + corner.column, all.row + corner.row, number(3, all.columns, all.columns) - corner.column,
          number(2, all.rows, all.rows) - corner.row};
}

void Screen::edit_area(const text::ControlSequence& sequence) {
  const Rect area = area_in(sequence, sequence.command == 'x' ? 1 : 0);
  if (unsized_ || area.columns <= 0 || area.rows <= 0) return;
  on_jump();
  if (sequence.command == 'v') {
    const Rect to = area_in(sequence, 5);
    grid().copy(area, {to.column, to.row});
  } else if (sequence.command == 'x') {
    const unsigned code = sequence.number(0);
    if ((code >= ' ' && code <= '~') || (code >= 0xA0 && code <= 0xFF && code != 0xAD)) fill(area, code);
  } else {
    for (int row = area.row; row < area.row + area.rows; ++row) {
      erase(row, area.column, area.column + area.columns, sequence.command == '{');
    }
  }
}

void Screen::set_private_mode(unsigned mode, bool on) {
  switch (mode) {
    case kAllowColumnMode: can_switch_columns_ = on; break;
    case kColumnMode:
      // The size is the viewer's to choose, but the rest of the switch happens.
      if (!can_switch_columns_) break;
      margins_ = {};
      go_to(0, 0);
      clear_screen();
      break;
    case text::Modes::kOrigin:
      if (!unsized_ || unsized_->numbered_rows != 0) go_to(0, 0);
      break;
    case kSideMarginMode:
      has_side_margins_ = on;
      if (!on) margins_.left = margins_.right = 0;
      break;
    case kSavedCursorMode: on ? save_cursor() : restore_cursor(); break;
    case text::Modes::kSynchronizedOutput: mid_frame_ = on; break;
    default: break;
  }
}

void Screen::switch_screen(unsigned mode, bool to_alternate) {
  if (unsized_) return start_afresh();
  const bool with_cursor = mode == text::Modes::kAlternateScreen;
  Saved& hidden = saved_[2];
  if (to_alternate) {
    on_cover();
    hidden = {at_, pen_, charsets_};
    saved_[1] = {};
    alternate_.emplace(size(), 0, primary_.epoch(), observer_);
    return;
  }
  alternate_->clear({});
  primary_.set_epoch(alternate_->epoch());
  const Size wanted = std::exchange(alternate_, std::nullopt)->size();
  const Point before = std::exchange(at_, hidden.cursor);
  at_ = primary_.resize(wanted, at_);
  if (!with_cursor) {
    at_ = before;
    return;
  }
  pen_ = hidden.pen;
  pen_.style.link = 0;
  charsets_ = hidden.charsets;
  arrival_ = Arrival::step;
}

}  // namespace perdix::terminal
