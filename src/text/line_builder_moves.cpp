// The cursor is an offset in its line, but programs count the rows into which their terminal wrapped that line. With no
// width a line is one endless row.
#include <algorithm>
#include <utility>

#include "text/line_builder.hpp"
#include "text/modes.hpp"

namespace perdix::text {
namespace {

// Rows are counted one at a time, and no screen has more.
constexpr std::size_t kMaxMovedRows = 2 * kReachLines;

}  // namespace

Line::Range LineBuilder::row_at(std::size_t offset) const {
  if (columns_ == 0) return {};
  Line::Range row{0, draft_.line.next_row(0, columns_)};
  while (row.end <= offset) row = {row.end, draft_.line.next_row(row.end, columns_)};
  return row;
}

Line::Range LineBuilder::row() const { return row_at(after_text_ && cursor_ > 0 ? cursor_ - 1 : cursor_); }

std::size_t LineBuilder::column() const {
  const Line::Range here = row();
  return std::min(cursor_, here.end - 1) - here.begin;
}

void LineBuilder::move_to(Line::Range row, std::size_t column) {
  const std::size_t limit = std::max(draft_.line.columns(), row.begin + kMaxMoveColumn);
  cursor_ = std::min({row.begin + column, row.end - 1, limit, kMaxLineColumns});
  after_text_ = false;
  rows_end_ = 0;
}

// Text that runs past the line's last row goes over the line below, which so becomes part of this one.
void LineBuilder::wrap_for(std::size_t width) {
  if (cursor_ + width > rows_end_) {
    // While text flows on, its row is known, and a long line is not measured again for each of its rows.
    rows_end_ = after_text_ && rows_end_ >= cursor_ && rows_end_ != 0 ? rows_end_ : row().end;
    if (cursor_ + width > rows_end_) {
      const std::size_t begin = std::min(cursor_, rows_end_);
      if (draft_.line.columns() <= rows_end_) {
        Line below = sheet_->take_below();
        if (begin + below.columns() <= kMaxLineColumns) {
          draft_.line.put_line(begin, below);
        } else {
          sheet_->insert_below({std::move(below), draft_.level, false, draft_.stamp});
        }
      }
      rows_end_ = begin + columns_;
    }
  }
  after_text_ = true;
}

// As on a terminal, a row whose end is erased no longer wraps into the next.
void LineBuilder::end_line_at_row() {
  const std::size_t end = row().end;
  if (end < draft_.line.columns()) {
    sheet_->insert_below({draft_.line.split_off(end), draft_.level, draft_.overdrawn, draft_.stamp});
  }
  rows_end_ = 0;
}

// A last row that was erased still takes up a row when the cursor has left it.
void LineBuilder::detach_empty_row() {
  const std::size_t begin = row().begin;
  if (begin == 0 || begin < draft_.line.columns()) return;
  sheet_->insert_below({});
  sheet_->down(draft_, 1);
  cursor_ -= begin;
  went_down();
}

void LineBuilder::erase_in_row(std::size_t part) {
  const std::size_t begin = row().begin;
  if (part == 0 || part == 2) {
    end_line_at_row();
    draft_.line.erase_from(part == 0 ? cursor_ : begin);
  } else if (part == 1 && begin == 0) {
    draft_.line.erase_through(column());
  } else if (part == 1) {
    draft_.line.put_ascii(begin, std::string(std::min(column() + 1, kMaxLineColumns - begin), ' '), {});
  }
}

void LineBuilder::move_up(std::size_t count) {
  detach_empty_row();
  const std::size_t wanted = column();
  Line::Range here = row();
  for (count = std::min(count, kMaxMovedRows); count > 0; --count) {
    if (here.begin > 0) {
      here = row_at(here.begin - 1);
      continue;
    }
    if (!sheet_->up(draft_)) break;
    if (saved_) ++saved_->lines_up;
    here = row_at(std::max<std::size_t>(draft_.line.columns(), 1) - 1);
  }
  move_to(here, wanted);
}

void LineBuilder::move_down(std::size_t count) {
  detach_empty_row();
  const std::size_t wanted = column();
  Line::Range here = row();
  for (count = std::min(count, kMaxMovedRows); count > 0; --count) {
    if (here.end < draft_.line.columns()) {
      here = row_at(here.end);
      continue;
    }
    if (!sheet_->down(draft_, 1)) break;
    went_down();
    here = row_at(0);
  }
  move_to(here, wanted);
}

// Below the saved cursor the screen may have scrolled, and to go back might erase what the terminal kept.
void LineBuilder::went_down() {
  rows_end_ = 0;
  if (!saved_ || saved_->is_lost) return;
  if (saved_->lines_up == 0) {
    saved_.reset();
  } else {
    --saved_->lines_up;
  }
}

void LineBuilder::move_on_sheet(const ControlSequence& sequence) {
  const std::size_t number = leading_number(sequence.parameters);
  const std::size_t count = std::max<std::size_t>(number, 1);
  switch (sequence.command) {
    case 'A':
    case 'F': move_up(count); break;
    case 'B':
    case 'E': move_down(count); break;
    case 'J':
      // Clearing the whole screen redraws nothing, and a transcript keeps what was there.
      if (number == 2 && is_screen()) {
        sheet_->clear_screen(draft_);
        rows_end_ = 0;
        just_broken_ = false;
      }
      if (number != 0) return;
      draft_.line.erase_from(cursor_);
      sheet_->erase_below();
      rows_end_ = 0;
      return;
    default: return;
  }
  just_broken_ = false;
  if (sequence.command == 'E' || sequence.command == 'F') move_to(0);
}

// False if the sequence is neither a switch of screens nor a move to a row of one.
bool LineBuilder::move_on_screen(const ControlSequence& sequence) {
  const bool is_mode = sequence.marker == '?' && (sequence.command == 'h' || sequence.command == 'l');
  if (is_mode && Modes::switches_screen(sequence.number(0))) {
    draw_aside();
    saved_.reset();
    alternate_ = sequence.command == 'h';
    if (!is_screen()) return true;
    sheet_->switch_screen(draft_, alternate_);
    cursor_ = rows_end_ = 0;
    just_broken_ = false;
    return true;
  }
  if (!sequence.standard() || std::string_view("Hfd").find(sequence.command) == std::string_view::npos) return false;
  const std::size_t to_row = sequence.number(0, 1) - 1;
  if (aside_ && !aside_->text.empty()) draw_aside();
  const std::size_t to_column = sequence.command == 'd' ? column() : sequence.number(1, 1) - 1;
  if (saved_ && saved_->is_fresh && !saved_->is_lost) {
    aside_ = Aside{to_row, to_column};
  } else {
    go_to(to_row, to_column);
  }
  return true;
}

void LineBuilder::go_to(std::size_t row, std::size_t column) {
  if (!is_screen()) return;
  if (saved_) saved_->is_lost = true;
  sheet_->go_to_row(draft_, row);
  move_to(row_at(0), column);
  just_broken_ = false;
}

void LineBuilder::set_margins(const ControlSequence& sequence) {
  const bool had_margins = std::exchange(has_margins_, sequence.number(1) != 0);
  if (is_screen()) {
    sheet_->set_margins(sequence.number(0, 1) - 1, sequence.number(1));
  } else if (had_margins && !saved_ && !alternate_) {
    close_line();  // What was written between the margins is complete, and the next text is for another row.
  }
}

void LineBuilder::restore_cursor() {
  aside_.reset();
  if (!saved_) return;
  style_ = saved_->style;
  if (saved_->is_lost && !is_screen()) {
    break_line();
    return;
  }
  const std::size_t lines_up = std::exchange(saved_->lines_up, 0);
  if (std::exchange(saved_->is_lost, false)) {
    sheet_->go_to_row(draft_, saved_->row);
  } else if (lines_up > 0) {
    sheet_->down(draft_, lines_up);
  }
  // If nothing has moved the cursor, a row that it has just filled stays its row.
  after_text_ = after_text_ && cursor_ == saved_->cursor;
  cursor_ = saved_->cursor;
  rows_end_ = 0;
  saved_->is_fresh = false;
}

void LineBuilder::draw_aside() {
  if (!aside_) return;
  const Aside aside = std::move(*aside_);
  aside_.reset();
  if (saved_) saved_->is_lost = true;
  if (!is_screen()) close_line();
  go_to(aside.row, aside.column);
  if (aside.erases) erase_in_row(0);
  write(aside.text);
}

}  // namespace perdix::text
