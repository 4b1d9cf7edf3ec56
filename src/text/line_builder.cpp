#include "text/line_builder.hpp"

#include <algorithm>
#include <utility>

#include "text/ascii.hpp"
#include "text/utf8.hpp"
#include "text/width.hpp"

namespace perdix::text {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

static_assert(kMaxLineColumns % kTabColumns == 0, "a tab that starts within the limit must end within it");

}  // namespace

LineBuilder::LineBuilder(Sink sink) : sink_(std::move(sink)) {}

LineBuilder::LineBuilder(Sheet& sheet) : sheet_(&sheet) {}

void LineBuilder::feed(std::string_view bytes, Level level) {
  record_level_ = level;
  parser_.feed(bytes, *this);
}

void LineBuilder::break_line() {
  cursor_ = 0;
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
  while (!utf8.empty()) {
    if (static_cast<unsigned char>(utf8.front()) >= 0x80) {
      put(take_character(utf8));
      continue;
    }
    prepare_for(1);
    const std::size_t size = ascii_prefix(utf8.substr(0, kMaxLineColumns - cursor_));
    draft_.line.put_ascii(cursor_, utf8.substr(0, size), style_);
    cursor_ += size;
    utf8.remove_prefix(size);
  }
}

void LineBuilder::on_control(char control) {
  at_start_ = false;
  switch (control) {
    case '\n':
      if (!just_broken_) {
        prepare_for(0);
        end_line();
      }
      just_broken_ = false;
      cursor_ = 0;
      break;
    case '\r': cursor_ = 0; break;
    case '\b': cursor_ -= std::min<std::size_t>(cursor_, 1); break;
    case '\t':
      prepare_for(1);
      draft_.line.put_tab(cursor_, style_);
      cursor_ = next_tab_stop(cursor_);
      break;
    default: break;
  }
}

void LineBuilder::on_sequence(const ControlSequence& sequence) {
  if (sheet_ != nullptr && sheet_->is_screen() && move_on_screen(sequence)) return;
  if (!sequence.standard()) return;
  const std::size_t number = leading_number(sequence.parameters);
  const std::size_t count = std::max<std::size_t>(number, 1);
  switch (sequence.command) {
    case 'm':
      if (sheet_ == nullptr || sheet_->is_screen()) style_.apply(sequence.parameters);
      break;
    case 'C':
    case 'a': move_to(cursor_ + count); break;
    case 'D': cursor_ -= std::min(cursor_, count); break;
    case 'G':
    case '`': move_to(count - 1); break;
    case 'K':
      if (number == 0) draft_.line.erase_from(cursor_);
      if (number == 1) draft_.line.erase_through(cursor_);
      if (number == 2) draft_.line.erase_from(0);
      break;
    default:
      if (sheet_ != nullptr) move_on_sheet(sequence);
  }
}

void LineBuilder::move_on_sheet(const ControlSequence& sequence) {
  const std::size_t number = leading_number(sequence.parameters);
  const std::size_t count = std::max<std::size_t>(number, 1);
  switch (sequence.command) {
    case 'A':
    case 'F': sheet_->up(draft_, count); break;
    case 'B':
    case 'E': sheet_->down(draft_, count); break;
    case 'J':
      // Clearing the whole screen redraws nothing, and a transcript keeps what was there.
      if (number != 0) return;
      draft_.line.erase_from(cursor_);
      sheet_->erase_below();
      return;
    default: return;
  }
  just_broken_ = false;
  move_to(sequence.command == 'E' || sequence.command == 'F' ? 0 : cursor_);
}

// False if the sequence is not one that needs a screen.
bool LineBuilder::move_on_screen(const ControlSequence& sequence) {
  const unsigned first = sequence.number(0);
  const bool is_mode = sequence.marker == '?' && (sequence.command == 'h' || sequence.command == 'l');
  if (is_mode && (first == 47 || first == 1047 || first == 1049)) {
    sheet_->switch_screen(draft_, sequence.command == 'h');
    cursor_ = 0;
  } else if (sequence.standard() && (sequence.command == 'H' || sequence.command == 'f' || sequence.command == 'd')) {
    sheet_->go_to_row(draft_, sequence.number(0, 1) - 1);
    move_to(sequence.command == 'd' ? cursor_ : sequence.number(1, 1) - 1);
  } else if (sequence.standard() && sequence.command == 'J' && first == 2) {
    sheet_->clear_screen(draft_);
  } else {
    return false;
  }
  just_broken_ = false;
  return true;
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
    cursor_ = 0;
  } else if (full) {
    end_line();
  }
  if (width > 0 && cursor_ < draft_.line.columns()) draft_.overdrawn = true;
  draft_.level = draft_.line.empty() ? record_level_ : std::max(draft_.level, record_level_);
  just_broken_ = false;
}

void LineBuilder::move_to(std::size_t column) {
  cursor_ = std::min(column, std::max(draft_.line.columns(), kMaxMoveColumn));
}

void LineBuilder::end_line() {
  if (sheet_ != nullptr) {
    sheet_->newline(draft_);
  } else {
    sink_(draft_.line, draft_.level);
    draft_.line.clear();
  }
  cursor_ = 0;
}

}  // namespace perdix::text
