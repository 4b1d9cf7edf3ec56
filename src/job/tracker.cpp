#include "job/tracker.hpp"

#include <algorithm>

#include "text/line.hpp"
#include "text/width.hpp"
#include "utf8/ascii.hpp"

namespace perdix::job {
namespace {

using text::Modes;

constexpr char kShiftOut = 0x0e;
constexpr char kShiftIn = 0x0f;

std::string pair_sequence(int first, int second, char command) {
  return "\x1b[" + std::to_string(first + 1) + ";" + std::to_string(second + 1) + command;
}

}  // namespace

void Tracker::resize(terminal::Size size) {
  size_ = size;
  top_ = 0;
  bottom_ = size.rows - 1;
  move_to(at_.row, at_.column);
}

Tracker::Place Tracker::cursor() const {
  return {std::max(0, at_.row - first_row()), std::min(at_.column, size_.columns - 1)};
}

void Tracker::move_to(int row, int column) {
  at_ = {std::clamp(row, 0, size_.rows - 1), std::clamp(column, 0, size_.columns - 1)};
}

/// Relative moves stop at a margin.
void Tracker::move_down(int rows) {
  const int highest = at_.row >= top_ ? top_ : 0;
  const int lowest = at_.row <= bottom_ ? bottom_ : size_.rows - 1;
  move_to(std::clamp(at_.row + rows, highest, lowest), at_.column);
}

void Tracker::line_feed() {
  if (at_.row == bottom_ && !has_margins()) on_scrolled();
  if (at_.row != bottom_ && at_.row + 1 < size_.rows) ++at_.row;
}

void Tracker::advance(int columns) {
  at_.column += columns;
  if (at_.column <= size_.columns) return;
  if (!modes_.has(Modes::kAutowrap)) at_.column = size_.columns;
  for (; at_.column > size_.columns; at_.column -= size_.columns) line_feed();
}

void Tracker::on_text(std::string_view utf8) {
  for (;;) {
    const std::size_t plain = text::ascii_prefix(utf8);
    advance(static_cast<int>(plain));
    utf8.remove_prefix(plain);
    if (utf8.empty()) return;
    const auto width = static_cast<int>(text::character_width(text::take_character(utf8)));
    advance(width == 2 && at_.column == size_.columns - 1 ? 3 : width);  // A wide character is never split.
  }
}

void Tracker::on_control(char control) {
  switch (control) {
    case '\r': at_.column = 0; break;
    case '\n':
    case '\v':
    case '\f': line_feed(); break;
    case '\b': move_to(at_.row, std::min(at_.column, size_.columns - 1) - 1); break;
    case '\t':
      if (at_.column < size_.columns) move_to(at_.row, static_cast<int>(text::next_tab_stop(at_.column)));
      break;
    case kShiftOut:
    case kShiftIn: shifted_out_ = control == kShiftOut; break;
    default: break;
  }
}

void Tracker::set_margins(int top, int bottom) {
  bottom = std::min(bottom, size_.rows - 1);
  if (top >= bottom) return;
  top_ = top;
  bottom_ = bottom;
  move_to(first_row(), 0);
}

void Tracker::move(const text::ControlSequence& sequence) {
  const auto count = static_cast<int>(sequence.number(0, 1));
  const auto row = [&] { return modes_.has(Modes::kOrigin) ? std::min(top_ + count - 1, bottom_) : count - 1; };
  const int column = std::min(at_.column, size_.columns - 1);
  const int tab = text::kTabColumns;
  switch (sequence.command) {
    case 'A':
    case 'F': move_down(-count); break;
    case 'B':
    case 'E':
    case 'e': move_down(count); break;
    case 'C':
    case 'a': move_to(at_.row, column + count); break;
    case 'D': move_to(at_.row, column - count); break;
    case 'G':
    case '`': move_to(at_.row, count - 1); break;
    case 'H':
    case 'f': move_to(row(), static_cast<int>(sequence.number(1, 1)) - 1); break;
    case 'd': move_to(row(), column); break;
    case 'I': move_to(at_.row, ((column / tab) + count) * tab); break;
    case 'Z': move_to(at_.row, (((column + tab - 1) / tab) - count) * tab); break;
    case 'b': advance(std::min(count, size_.columns)); break;
    case 'r': set_margins(count - 1, static_cast<int>(sequence.number(1, size_.rows)) - 1); break;
    case 's': saved_ = at_; break;
    case 'u': move_to(saved_.row, saved_.column); break;
    default: break;
  }
  if (sequence.command == 'E' || sequence.command == 'F') at_.column = 0;
}

void Tracker::apply_modes(const text::ControlSequence& sequence) {
  const bool was_alternate = on_alternate_screen();
  const bool had_origin = modes_.has(Modes::kOrigin);
  modes_.apply(sequence);
  if (modes_.has(Modes::kOrigin) != had_origin && sequence.marker == '?') move_to(first_row(), 0);
  if (on_alternate_screen() == was_alternate) return;
  if (was_alternate) {
    move_to(before_alternate_.row, before_alternate_.column);
  } else {
    before_alternate_ = at_;
    on_cleared();
  }
}

void Tracker::on_sequence(const text::ControlSequence& sequence) {
  if (sequence.standard() && sequence.command == 'm') {
    style_.apply(sequence.parameters);
    return;
  }
  apply_modes(sequence);
  if (sequence.intermediates == "!" && sequence.command == 'p') {
    style_ = {};
    resize(size_);
  }
  if (!sequence.standard()) return;
  move(sequence);
  const bool is_home = at_.row == 0 && at_.column == 0;
  if (sequence.command == 'J' && (sequence.number(0) == 2 || (sequence.number(0) == 0 && is_home))) on_cleared();
}

void Tracker::on_escape(std::string_view intermediates, char command) {
  modes_.apply_escape(intermediates, command);
  if (intermediates == "(" || intermediates == ")") character_sets_[intermediates == ")" ? 1 : 0] = command;
  if (!intermediates.empty()) return;
  switch (command) {
    case '7': saved_ = at_; break;
    case '8': move_to(saved_.row, saved_.column); break;
    case 'E': at_.column = 0; [[fallthrough]];
    case 'D': line_feed(); break;
    case 'M': move_down(-1); break;
    case 'c':
      *this = Tracker(size_);
      on_cleared();
      break;
    default: break;
  }
}

std::string Tracker::setting() const {
  std::string out;
  Modes().append_change(modes_, Modes::Scope::all, out);
  out += pair_sequence(saved_.row, saved_.column, 'H') + "\x1b" + "7";
  if (has_margins()) out += pair_sequence(top_, bottom_, 'r');
  if (character_sets_[0] != 'B') out += {'\x1b', '(', character_sets_[0]};
  if (character_sets_[1] != 'B') out += {'\x1b', ')', character_sets_[1]};
  if (shifted_out_) out += kShiftOut;
  text::append_style_change({}, style_, out);
  return out + pair_sequence(cursor().row, cursor().column, 'H');
}

std::string Tracker::undoing() const {
  std::string out;
  // Resetting the margins sends the cursor home.
  if (has_margins()) out += std::string("\x1b") + "7\x1b[r\x1b" + "8";
  modes_.append_change({}, Modes::Scope::all, out);
  if (character_sets_[0] != 'B') out += "\x1b(B";
  if (character_sets_[1] != 'B') out += "\x1b)B";
  if (shifted_out_) out += kShiftIn;
  text::append_style_change(style_, {}, out);
  return out;
}

}  // namespace perdix::job
