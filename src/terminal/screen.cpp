#include "terminal/screen.hpp"

#include <algorithm>

#include "text/scrolling.hpp"
#include "text/width.hpp"
#include "utf8/ascii.hpp"

namespace perdix::terminal {
namespace {

using text::Modes;

constexpr char kShiftOut = 0x0E;
constexpr char kShiftIn = 0x0F;
constexpr unsigned kSavedCursor = 1048;

// DEC's special graphics, from '`' to '~'.
constexpr std::u32string_view kLineDrawing = U"◆▒␉␌␍␊°±␤␋┘┐┌└┼⎺⎻─⎼⎽├┤┴┬│≤≥π≠£·";
static_assert(kLineDrawing.size() == '~' - '`' + 1);

Size bounded(Size size) {
  return {std::clamp(size.columns, Screen::kSmallest.columns, Screen::kLargest.columns),
          std::clamp(size.rows, Screen::kSmallest.rows, Screen::kLargest.rows)};
}

}  // namespace

Screen::Screen(Size size) : size_(bounded(size)) { renew_vterm({}); }

void Screen::feed(std::string_view bytes) {
  if (parser_.is_idle() && !vterm_->has_margins()) bytes.remove_prefix(text::scrolled_away(bytes, size_.rows));
  parser_.feed(bytes, *this);
}

void Screen::renew_vterm(Point cursor) {
  vterm_.emplace(size_, surface_);
  vterm_->set_autowrap(modes_.has(Modes::kAutowrap));
  vterm_->set_origin_mode(modes_.has(Modes::kOrigin));
  vterm_->move_to(cursor);
}

void Screen::resize(Size size) {
  if (bounded(size) == size_) return;
  size_ = bounded(size);
  Point at = cursor();
  const auto resize_around = [this](Grid& grid, Point& kept) {
    const int first_kept = std::max(kept.row + 1 - size_.rows, 0);
    grid.resize(size_, first_kept);
    kept.row -= first_kept;
  };
  resize_around(*surface_.grid, at);
  resize_around(on_alternate() ? primary_ : alternate_, saved_[on_alternate() ? 0 : 1].cursor);
  renew_vterm(at);
}

void Screen::reset() {
  surface_ = {&primary_};
  primary_.touch(0, size_.rows);
  modes_ = {};
  charsets_ = {};
  saved_ = {};
  last_.clear();
  mid_frame_ = false;
  renew_vterm({});
}

void Screen::interrupt() {
  parser_ = {};
  mid_frame_ = false;
}

void Screen::restart(std::string_view escapes) {
  keeps_alternate_ = on_alternate();
  interrupt();
  reset();
  feed(escapes);
  keeps_alternate_ = false;
}

void Screen::soft_reset() {
  surface_ = {surface_.grid};
  charsets_ = {};
  saved_[on_alternate() ? 1 : 0] = {};
  renew_vterm(cursor());
}

std::string Screen::text() const {
  std::string out;
  for (int row = 0, last = grid().last_row_with_text(); row <= last; ++row) {
    for (const Grid::Cell& cell : grid().row(row)) out += cell.text();
    while (out.ends_with(' ')) out.pop_back();
    out += '\n';
  }
  return out;
}

void Screen::put(std::string_view character, int width) {
  vterm_->put(character, width);
  if (width > 0) last_ = character;
}

void Screen::on_text(std::string_view utf8) {
  const bool draws_lines = charsets_.draws_lines[charsets_.shifted ? 1 : 0];
  while (!utf8.empty()) {
    if (const std::size_t ascii = draws_lines ? 0 : text::ascii_prefix(utf8); ascii > 0) {
      vterm_->put_ascii(utf8.substr(0, ascii));
      last_.assign(1, utf8[ascii - 1]);
      utf8.remove_prefix(ascii);
      continue;
    }
    const std::string_view before = utf8;
    const char32_t character = text::take_character(utf8);
    if (character >= U'`' && character <= U'~') {
      std::string line;
      text::append_utf8(kLineDrawing[character - U'`'], line);
      put(line, 1);
    } else if (!text::is_control(character)) {  // Separators and changes of direction act beyond their own cell.
      put(before.substr(0, before.size() - utf8.size()), static_cast<int>(text::character_width(character)));
    }
  }
}

// It stops at the end of the row, so that a few bytes cannot ask for much work.
void Screen::repeat(unsigned count) {
  if (last_.empty()) return;
  const auto width = static_cast<int>(text::display_width(last_));
  const auto room = static_cast<unsigned>((size_.columns - cursor().column) / width);
  for (count = std::min(count, room); count > 0; --count) vterm_->put(last_, width);
}

void Screen::on_control(char control) {
  if (control == kShiftOut || control == kShiftIn) charsets_.shifted = control == kShiftOut;
  vterm_->control(control);
}

void Screen::on_escape(std::string_view intermediates, char command) {
  modes_.apply_escape(intermediates, command);
  if (intermediates == "(" || intermediates == ")")
    charsets_.draws_lines[intermediates == ")" ? 1 : 0] = command == '0';
  if (!intermediates.empty()) return;
  switch (command) {
    case '7': save_cursor(); break;
    case '8': restore_cursor(); break;
    case 'c':
      reset();
      primary_ = alternate_ = Grid(size_);
      break;
    default: vterm_->escape(command);
  }
}

void Screen::on_string(char introducer, std::string_view utf8) {
  if (links_ != nullptr && introducer == ']' && utf8.starts_with(Links::kCommand))
    surface_.pen.link = links_->add(utf8.substr(Links::kCommand.size()));
}

void Screen::on_sequence(const text::ControlSequence& sequence) {
  const char command = sequence.command;
  if (sequence.standard() && command == 'm') {
    surface_.pen.apply(sequence.parameters);
    return;
  }
  modes_.apply(sequence);
  surface_.inserts = modes_.inserts();
  if (sequence.marker == 0 && sequence.intermediates == "!" && command == 'p') soft_reset();
  if (sequence.marker == '?' && sequence.intermediates.empty()) {
    if (command == 'J' || command == 'K') vterm_->sequence(command, sequence.number(0));
    if (command != 'h' && command != 'l') return;
    for (std::size_t i = 0, count = sequence.count(); i < count; ++i)
      set_private_mode(sequence.number(i), command == 'h');
  }
  if (!sequence.standard()) return;
  switch (command) {
    case 'b': repeat(sequence.number(0, 1)); break;
    case 's': save_cursor(); break;
    case 'u': restore_cursor(); break;
    default: vterm_->sequence(command, sequence.number(0), sequence.number(1));
  }
}

void Screen::set_private_mode(unsigned mode, bool on) {
  switch (mode) {
    case Modes::kOrigin: vterm_->set_origin_mode(on); break;
    case Modes::kAutowrap: vterm_->set_autowrap(on); break;
    case kSavedCursor: on ? save_cursor() : restore_cursor(); break;
    case Modes::kSynchronizedOutput: mid_frame_ = on; break;
    default:
      if (Modes::switches_screen(mode)) switch_screen(mode, on);
  }
}

void Screen::switch_screen(unsigned mode, bool to_alternate) {
  if (to_alternate == on_alternate()) return;
  const bool with_cursor = mode == Modes::kAlternateScreen;
  if (to_alternate && with_cursor) save_cursor();
  surface_.grid = to_alternate ? &alternate_ : &primary_;
  surface_.grid->touch(0, size_.rows);
  if (to_alternate && !keeps_alternate_) clear();
  if (!to_alternate && with_cursor) restore_cursor();
}

// libvterm's own saved cursor can come back outside the screen.
void Screen::save_cursor() {
  saved_[on_alternate() ? 1 : 0] = {cursor(), surface_.pen, charsets_, vterm_->has_origin_mode()};
}

void Screen::restore_cursor() {
  const Saved& saved = saved_[on_alternate() ? 1 : 0];
  surface_.pen = saved.pen;
  charsets_ = saved.charsets;
  vterm_->set_origin_mode(saved.origin_mode);
  vterm_->move_to(saved.cursor);
}

}  // namespace perdix::terminal
