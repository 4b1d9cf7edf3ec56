#include "terminal/screen_vterm.hpp"

#include <vterm.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

namespace perdix::terminal {
namespace {

// libvterm sees one of these in place of each character, so that its table of widths plays no part.
constexpr std::string_view kNarrowStandIn = "x";
constexpr std::string_view kWideStandIn = "一";

constexpr std::string_view kControls = "\b\t\n\v\f\r";
constexpr std::string_view kEscapes = "DEHM";            // Index, next line, set a tab stop, reverse index.
constexpr std::string_view kCounted = "CDGILMSTXZ`ade";  // Their one parameter is a count or a place.
constexpr unsigned kLargestParameter = 9999;
constexpr int kEraseAll = 2;
constexpr int kClearAllTabs = 3;

}  // namespace

struct Vterm::Callbacks {
  static int put(VTermGlyphInfo* glyph, VTermPos at, void* user) {
    Vterm& self = *static_cast<Vterm*>(user);
    const Surface& surface = self.surface_;
    if (surface.inserts) surface.grid->shift_right({at.col, at.row}, glyph->width, {});
    surface.grid->put({at.col, at.row}, self.character_, glyph->width, surface.pen);
    self.at_edge_ = at.col + glyph->width >= self.size_.columns;
    return 1;
  }

  // There are no left and right margins, so only whole rows scroll.
  static int scroll(VTermRect area, int rows, int /*columns*/, void* user) {
    const Surface& surface = static_cast<Vterm*>(user)->surface_;
    surface.grid->scroll_up(area.start_row, area.end_row, rows, surface.pen.background);
    return 1;
  }

  static int erase(VTermRect area, int /*selective*/, void* user) {
    const Vterm& self = *static_cast<Vterm*>(user);
    for (int row = area.start_row; row < area.end_row; ++row) {
      if (self.spares_cursor_ && row == self.cursor().row) continue;
      self.surface_.grid->erase(row, area.start_col, area.end_col, self.surface_.pen.background);
    }
    return 1;
  }
};

Vterm::Vterm(Size size, Surface& surface)
    : size_(size),
      surface_(surface),
      vterm_(vterm_new(size.rows, size.columns), vterm_free),
      state_(vterm_obtain_state(vterm_.get())),
      bottom_(size.rows - 1) {
  static constexpr VTermStateCallbacks kCallbacks{
      .putglyph = Callbacks::put, .scrollrect = Callbacks::scroll, .erase = Callbacks::erase};
  vterm_set_utf8(vterm_.get(), 1);
  vterm_state_reset(state_, 1);  // Before it has callbacks, so that the grid keeps its cells.
  vterm_state_set_callbacks(state_, &kCallbacks, this);
}

Point Vterm::cursor() const {
  VTermPos at{};
  vterm_state_get_cursorpos(state_, &at);
  return {at.col, at.row};
}

void Vterm::write(std::string_view bytes) {
  at_edge_ = false;
  vterm_input_write(vterm_.get(), bytes.data(), bytes.size());
}

void Vterm::write_sequence(char command, int first, int second) {
  constexpr int kMaxDigits = 11;
  std::array<char, 32> bytes{'\x1b', '['};
  char* end = std::to_chars(&bytes[2], &bytes[2 + kMaxDigits], first).ptr;
  if (second != 0) {
    *end++ = ';';
    end = std::to_chars(end, end + kMaxDigits, second).ptr;
  }
  *end++ = command;
  write({bytes.data(), end});
}

void Vterm::put(std::string_view character, int width) {
  if (width == 0) {
    const Point at = cursor();
    surface_.grid->add_mark({at_edge_ ? at.column : at.column - 1, at.row}, character);
    return;
  }
  character_ = character;
  write(width == 1 ? kNarrowStandIn : kWideStandIn);
}

// Only the last two columns can hold a cursor that is about to wrap. Before them, a run is one store and one move.
void Vterm::put_ascii(std::string_view ascii) {
  while (!ascii.empty()) {
    const Point at = cursor();
    const int room = surface_.inserts ? 0 : size_.columns - 2 - at.column;
    const std::string_view run = ascii.substr(0, std::max(room, 1));
    ascii.remove_prefix(run.size());
    if (run.size() == 1) {
      put(run, 1);
    } else {
      surface_.grid->put_ascii(at, run, surface_.pen);
      write_sequence('C', static_cast<int>(run.size()));
    }
  }
}

void Vterm::control(char control) {
  if (kControls.find(control) != std::string_view::npos) write({&control, 1});
}

void Vterm::escape(char command) {
  const std::array bytes{'\x1b', command};
  if (kEscapes.find(command) != std::string_view::npos) write({bytes.data(), bytes.size()});
}

void Vterm::sequence(char command, unsigned first, unsigned second) {
  const int number = static_cast<int>(std::min(first, kLargestParameter));
  const int other = static_cast<int>(std::min(second, kLargestParameter));
  const int count = std::max(number, 1);
  switch (command) {
    case 'A':
    case 'F': move_down(-count, command == 'F'); break;
    case 'B':
    case 'E': move_down(count, command == 'E'); break;
    case 'H':
    case 'f': write_sequence('H', count, other); break;
    // libvterm would ignore these two outside the margins.
    case '@': surface_.grid->shift_right(cursor(), count, surface_.pen.background); break;
    case 'P': surface_.grid->shift_right(cursor(), -count, surface_.pen.background); break;
    case 'J':
    case 'K':
      spares_cursor_ = at_edge_ && number == 0;
      if (number <= kEraseAll) write_sequence(command, number);
      at_edge_ = std::exchange(spares_cursor_, false);
      break;
    case 'g':
      if (number == 0 || number == kClearAllTabs) write_sequence(command, number);
      break;
    case 'r': set_margins(count - 1, (other == 0 ? size_.rows : std::min(other, size_.rows)) - 1); break;
    default:
      if (kCounted.find(command) != std::string_view::npos) write_sequence(command, count);
  }
}

void Vterm::set_margins(int top, int bottom) {
  if (top >= bottom) return;
  top_ = top;
  bottom_ = bottom;
  write_sequence('r', top + 1, bottom + 1);
}

// A margin stops the cursor, which libvterm would let through.
void Vterm::move_down(int rows, bool to_first_column) {
  const Point at = cursor();
  const int highest = at.row >= top_ ? top_ : 0;
  const int lowest = at.row <= bottom_ ? bottom_ : size_.rows - 1;
  move_to({to_first_column ? 0 : at.column, std::clamp(at.row + rows, highest, lowest)});
}

void Vterm::move_to(Point place) {
  write_sequence('H', std::max(place.row - (origin_mode_ ? top_ : 0), 0) + 1, std::max(place.column, 0) + 1);
}

void Vterm::set_autowrap(bool on) { write(on ? "\x1b[?7h" : "\x1b[?7l"); }

void Vterm::set_origin_mode(bool on) {
  origin_mode_ = on;
  write(on ? "\x1b[?6h" : "\x1b[?6l");
}

}  // namespace perdix::terminal
