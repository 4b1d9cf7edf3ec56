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

void LineBuilder::feed(std::string_view bytes, Level level) {
  record_level_ = level;
  parser_.feed(bytes, *this);
}

void LineBuilder::break_line() {
  cursor_ = 0;
  if (line_.empty()) return;
  end_line();
  just_broken_ = true;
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
    line_.put_ascii(cursor_, utf8.substr(0, size), style_);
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
      line_.put_tab(cursor_, style_);
      cursor_ = next_tab_stop(cursor_);
      break;
    default: break;
  }
}

void LineBuilder::on_sequence(const ControlSequence& sequence) {
  if (!sequence.standard()) return;
  const std::size_t number = leading_number(sequence.parameters);
  const std::size_t count = std::max<std::size_t>(number, 1);
  switch (sequence.command) {
    case 'm': style_.apply(sequence.parameters); break;
    case 'C':
    case 'a': move_to(cursor_ + count); break;
    case 'D': cursor_ -= std::min(cursor_, count); break;
    case 'G':
    case '`': move_to(count - 1); break;
    case 'K':
      if (number == 0) line_.erase_from(cursor_);
      if (number == 1) line_.erase_through(cursor_);
      if (number == 2) line_.erase_from(0);
      break;
    default: break;
  }
}

void LineBuilder::put(char32_t character) {
  const std::size_t width = character_width(character);
  prepare_for(width);
  if (width == 0) {
    line_.put_mark(cursor_, character);
  } else {
    line_.put(cursor_, character, width, style_);
  }
  cursor_ += width;
}

// Makes sure that `width` more columns fit, and counts the present record as part of the line.
void LineBuilder::prepare_for(std::size_t width) {
  if (cursor_ + width > kMaxLineColumns) end_line();
  line_level_ = line_.empty() ? record_level_ : std::max(line_level_, record_level_);
  just_broken_ = false;
}

void LineBuilder::move_to(std::size_t column) { cursor_ = std::min(column, std::max(line_.columns(), kMaxMoveColumn)); }

void LineBuilder::end_line() {
  sink_(line_, line_level_);
  line_.clear();
  cursor_ = 0;
}

}  // namespace perdix::text
