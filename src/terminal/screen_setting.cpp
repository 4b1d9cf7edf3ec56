// A screen's state, as escapes.
#include "terminal/screen.hpp"

namespace perdix::terminal {
namespace {

std::string sequence_of(int first, int second, char command) {
  return "\x1b[" + std::to_string(first) + ";" + std::to_string(second) + command;
}

std::string move_to(Point place) { return sequence_of(place.row + 1, place.column + 1, 'H'); }

void append_pen_change(const Grid::Pen& from, const Grid::Pen& to, std::string& out) {
  text::append_style_change(from.style, to.style, out);
  if (from.guards != to.guards) out += to.guards ? "\x1b[1\"q" : "\x1b[0\"q";
}

}  // namespace

void Screen::Charsets::append_change(const Charsets& to, std::string& out) const {
  constexpr std::array<std::string_view, 4> kShifts{"\x0f", "\x0e", "\x1bn", "\x1bo"};
  for (std::size_t set = 0; set < sets.size(); ++set) {
    if (sets[set] != to.sets[set]) out += {'\x1b', static_cast<char>('(' + set), to.sets[set]};
  }
  if (shift != to.shift) out += kShifts.at(to.shift);
}

std::string Screen::setting() const {
  std::string out;
  Saved reached;
  const auto reach = [&](const Saved& wanted) {
    append_pen_change(reached.pen, wanted.pen, out);
    reached.charsets.append_change(wanted.charsets, out);
    out += move_to(wanted.cursor);
    reached = wanted;
  };
  if (!tabs_.empty()) out += "\x1b[3g";
  for (int stop = 0; !tabs_.empty() && (stop = next_tab_stop(stop)) < size().columns;) {
    out += move_to({stop, 0}) + "\x1bH";
  }
  if (alternate_) reach(saved_[2]);
  text::Modes().append_change(modes_, text::Modes::Scope::all, out);
  const Saved& kept = saved_[alternate_ ? 1 : 0];
  const bool has_origin = modes_.has(text::Modes::kOrigin);
  if (kept.origin_mode != has_origin) out += kept.origin_mode ? "\x1b[?6h" : "\x1b[?6l";
  reach(kept);
  out += {'\x1b', '7', '\x1b', '8'};  // Restored, so that what is drawn next is not taken for a status line.
  if (kept.origin_mode != has_origin) out += has_origin ? "\x1b[?6h" : "\x1b[?6l";
  if (adds_returns_) out += "\x1b[20h";
  if (can_switch_columns_) out += "\x1b[?40h";
  if (has_side_margins_) out += "\x1b[?69h" + sequence_of(margins_.left + 1, right(), 's');
  if (margins_.bottom != 0) out += sequence_of(margins_.top + 1, margins_.bottom, 'r');
  reach({reported_cursor(), pen_, charsets_});
  return out;
}

std::string Screen::undoing() const {
  std::string out;
  if (has_side_margins_) out += "\x1b[?69l";
  // Resetting the margins sends the cursor home.
  if (margins_.bottom != 0) out += std::string("\x1b") + "7\x1b[r\x1b" + "8";
  modes_.append_change({}, text::Modes::Scope::all, out);
  charsets_.append_change({}, out);
  append_pen_change(pen_, {}, out);
  return out;
}

}  // namespace perdix::terminal
