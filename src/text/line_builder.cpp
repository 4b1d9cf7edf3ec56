#include "text/line_builder.hpp"

#include <algorithm>
#include <utility>

#include "text/width.hpp"
#include "utf8/ascii.hpp"
#include "utf8/utf8.hpp"

namespace perdix::text {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::size_t kMaxAsideBytes = 4096;

static_assert(kMaxLineColumns % kTabColumns == 0, "a tab that starts within the limit must end within it");

}  // namespace

LineBuilder::LineBuilder(Sink sink) : sink_(std::move(sink)) {}

LineBuilder::LineBuilder(Sheet& sheet) : sheet_(&sheet) {}

void LineBuilder::feed(std::string_view bytes, Level level) {
  record_level_ = level;
  parser_.feed(bytes, *this);
}

void LineBuilder::set_columns(int columns) {
  columns_ = sheet_ != nullptr && columns >= 2 ? static_cast<std::size_t>(columns) : 0;
  rows_end_ = 0;
}

void LineBuilder::break_line() {
  draw_aside();
  saved_.reset();
  close_line();
}

void LineBuilder::close_line() {
  cursor_ = rows_end_ = 0;
  const bool in_line = !draft_.line.empty();
  if (sheet_ != nullptr) {
    sheet_->close(draft_);
  } else if (in_line) {
    end_line();
  }
  just_broken_ = just_broken_ || in_line;
}

void LineBuilder::finish() {
  parser_.finish(*this);
  break_line();
}

void LineBuilder::on_text(std::string_view utf8) {
  if (std::exchange(at_start_, false) && utf8.starts_with(kByteOrderMark)) utf8.remove_prefix(kByteOrderMark.size());
  if (!aside_) {
    write(utf8);
    return;
  }
  aside_->text += utf8;
  if (aside_->text.size() > kMaxAsideBytes) draw_aside();
}

void LineBuilder::write(std::string_view utf8) {
  if (saved_) saved_->is_fresh = false;
  while (!utf8.empty()) {
    if (static_cast<unsigned char>(utf8.front()) >= 0x80) {
      put(take_character(utf8));
      continue;
    }
    prepare_for(1);
    const std::size_t end = columns_ == 0 ? kMaxLineColumns : std::min(rows_end_, kMaxLineColumns);
    const std::size_t size = ascii_prefix(utf8.substr(0, end - cursor_));
    draft_.line.put_ascii(cursor_, utf8.substr(0, size), style_);
    cursor_ += size;
    utf8.remove_prefix(size);
  }
}

void LineBuilder::on_control(char control) {
  at_start_ = false;
  draw_aside();
  switch (control) {
    case '\n': line_feed(); break;
    case '\r': move_to(0); break;
    case '\b':
      // As in tmux, it goes back over a wrap, which is how a terminal's own line editing rubs out.
      cursor_ -= std::min<std::size_t>(cursor_, 1);
      after_text_ = false;
      break;
    case '\t':
      prepare_for(1);
      draft_.line.put_tab(cursor_, style_);
      cursor_ = next_tab_stop(cursor_);
      break;
    default: break;
  }
}

void LineBuilder::line_feed() {
  if (std::exchange(just_broken_, false)) {
    cursor_ = 0;
    return;
  }
  detach_empty_row();
  if (const std::size_t next = row().end; next < draft_.line.columns()) {
    move_to(row_at(next), 0);
    return;
  }
  prepare_for(0);
  end_line();
}

void LineBuilder::on_escape(std::string_view intermediates, char command) {
  if (!intermediates.empty()) return;
  if (command == '8') {
    restore_cursor();
    return;
  }
  draw_aside();
  if (command == '7' && !alternate_) saved_ = Saved{cursor_, style_, is_screen() ? sheet_->cursor_row() : 0};
  if (command == 'M' && is_screen()) sheet_->reverse_index(draft_);
}

void LineBuilder::on_sequence(const ControlSequence& sequence) {
  if (move_on_screen(sequence) || !sequence.standard()) return;
  const std::size_t number = leading_number(sequence.parameters);
  const std::size_t count = std::max<std::size_t>(number, 1);
  if (std::string_view("mKu").find(sequence.command) == std::string_view::npos) draw_aside();
  switch (sequence.command) {
    case 'm':
      if (sheet_ == nullptr || sheet_->is_screen()) style_.apply(sequence.parameters);
      break;
    case 'C':
    case 'a': move_to(column() + count); break;
    case 'D': move_to(column() - std::min(column(), count)); break;
    case 'G':
    case '`': move_to(count - 1); break;
    case 'K':
      if (aside_) {
        aside_->erases = true;
      } else {
        erase_in_row(number);
      }
      break;
    case 'r': set_margins(sequence); break;
    case 's':
    case 'u':
      if (sequence.parameters.empty()) on_escape({}, sequence.command == 's' ? '7' : '8');
      break;
    default:
      if (sheet_ != nullptr) move_on_sheet(sequence);
  }
}

void LineBuilder::put(char32_t character) {
  const std::size_t width = character_width(character);
  prepare_for(width);
  if (width == 0) {
    draft_.line.put_mark(cursor_, character);
  } else {
    draft_.line.put(cursor_, character, width, style_);
  }
  cursor_ += width;
}

// Makes sure that `width` more columns fit, and counts the present record as part of the line.
void LineBuilder::prepare_for(std::size_t width) {
  const bool full = cursor_ + width > kMaxLineColumns;
  if (full && sheet_ != nullptr) {
    sheet_->overflow(draft_);
    cursor_ = rows_end_ = 0;
    saved_.reset();
  } else if (full) {
    end_line();
  }
  if (width > 0 && columns_ != 0) wrap_for(width);
  if (width > 0 && cursor_ < draft_.line.columns()) draft_.overdrawn = true;
  draft_.level = draft_.line.empty() ? record_level_ : std::max(draft_.level, record_level_);
  // A line feed draws nothing, so it stamps only an empty line.
  if (width > 0 || draft_.line.empty()) draft_.stamp = {stamp_.time, stamp_.step ? stamp_.step : draft_.stamp.step};
  just_broken_ = false;
}

void LineBuilder::end_line() {
  if (sheet_ != nullptr) {
    sheet_->newline(draft_);
  } else {
    sink_(draft_.line, draft_.level);
    draft_.line.clear();
  }
  cursor_ = 0;
  went_down();
}

}  // namespace perdix::text
