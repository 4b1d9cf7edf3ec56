#include "text/modes.hpp"

#include <algorithm>
#include <array>

namespace perdix::text {
namespace {

// Of the modes in one of the mouse's groups, a terminal has one at a time.
enum class Group { drawing, input, mouse_events, mouse_encoding };

struct Tracked {
  unsigned mode;
  Group group;
};

constexpr std::array<Tracked, 17> kTracked{{{Modes::kAlternateScreen, Group::drawing},
                                            {5, Group::drawing},  // Reverse video.
                                            {Modes::kOrigin, Group::drawing},
                                            {Modes::kAutowrap, Group::drawing},
                                            {Modes::kCursorVisible, Group::drawing},
                                            {Modes::kCursorKeys, Group::input},
                                            {12, Group::input},  // A blinking cursor.
                                            {Modes::kFocusEvents, Group::input},
                                            {Modes::kBracketedPaste, Group::input},
                                            {9, Group::mouse_events},
                                            {1000, Group::mouse_events},
                                            {1002, Group::mouse_events},
                                            {1003, Group::mouse_events},
                                            {1005, Group::mouse_encoding},
                                            {1006, Group::mouse_encoding},
                                            {1015, Group::mouse_encoding},
                                            {1016, Group::mouse_encoding}}};

static_assert(kTracked[Modes::kAlternateBit].mode == Modes::kAlternateScreen &&
              kTracked[Modes::kAutowrapBit].mode == Modes::kAutowrap);

constexpr unsigned kInsert = 4;
constexpr std::size_t kMaxKeyboardStack = 16;
constexpr unsigned kKeyboardFlags = 31;

std::size_t index_of(unsigned mode) {
  if (Modes::switches_screen(mode)) mode = Modes::kAlternateScreen;
  return std::ranges::find(kTracked, mode, &Tracked::mode) - kTracked.begin();
}

void append_sequence(std::string& out, std::string_view before, std::size_t number, std::string_view after) {
  out.append("\x1b[").append(before).append(std::to_string(number)).append(after);
}

void append_stack_change(const std::vector<unsigned>& from, const std::vector<unsigned>& to, std::string& out) {
  if (from == to) return;
  if (from.size() > 1) append_sequence(out, "<", from.size() - 1, "u");
  if (from.front() != to.front()) append_sequence(out, "=", to.front(), "u");
  for (std::size_t i = 1; i < to.size(); ++i) append_sequence(out, ">", to[i], "u");
}

}  // namespace

Modes::Modes() { soft_reset(); }

std::optional<bool> Modes::find(unsigned mode) const {
  const std::size_t index = index_of(mode);
  return index < kTracked.size() ? std::optional(private_[index]) : std::nullopt;
}

void Modes::set_private(unsigned mode, bool on) {
  const std::size_t index = index_of(mode);
  if (index == kTracked.size()) return;
  const Group group = kTracked[index].group;
  if (group == Group::mouse_events || (group == Group::mouse_encoding && on)) {
    for (std::size_t i = 0; i < kTracked.size(); ++i) private_[i] = private_[i] && kTracked[i].group != group;
  }
  private_[index] = on;
}

void Modes::soft_reset() {
  set_private(kCursorKeys, false);
  set_private(kOrigin, false);
  set_private(kAutowrap, true);
  set_private(kCursorVisible, true);
  insert_ = keypad_ = false;
}

void Modes::apply_keyboard(const ControlSequence& sequence) {
  std::vector<unsigned>& stack = keyboards_[has(kAlternateScreen) ? 1 : 0];
  const unsigned flags = sequence.number(0) & kKeyboardFlags;
  if (sequence.marker == '>') {
    if (stack.size() == kMaxKeyboardStack) stack.erase(stack.begin() + 1);
    stack.push_back(flags);
  } else if (sequence.marker == '<' && sequence.number(0, 1) >= stack.size()) {
    stack.assign(1, 0);
  } else if (sequence.marker == '<') {
    stack.resize(stack.size() - sequence.number(0, 1));
  } else if (sequence.marker == '=') {
    const unsigned how = sequence.number(1, 1);
    stack.back() = how == 3 ? stack.back() & ~flags : flags | (how == 2 ? stack.back() : 0);
  }
}

void Modes::apply(const ControlSequence& sequence) {
  const char command = sequence.command;
  if (!sequence.intermediates.empty()) {
    if (sequence.marker != 0) return;
    if (sequence.intermediates == " " && command == 'q') cursor_shape_ = std::min(sequence.number(0), 6U);
    if (sequence.intermediates == "!" && command == 'p') soft_reset();
  } else if (command == 'h' || command == 'l') {
    for (std::size_t i = 0, count = sequence.count(); i < count; ++i) {
      if (sequence.marker == '?') set_private(sequence.number(i), command == 'h');
      if (sequence.marker == 0 && sequence.number(i) == kInsert) insert_ = command == 'h';
    }
  } else if (command == 'u') {
    apply_keyboard(sequence);
  } else if (sequence.marker == '>' && (command == 'm' || command == 'n') &&
             sequence.number(0, sequence.parameters.empty() ? kOtherKeys : 0) == kOtherKeys) {
    other_keys_ = command == 'm' ? std::min(sequence.number(1), 3U) : 0;
  }
}

void Modes::apply_escape(std::string_view intermediates, char command) {
  if (!intermediates.empty()) return;
  if (command == 'c') *this = {};
  if (command == '=' || command == '>') keypad_ = command == '=';
}

Modes Modes::for_viewer(bool with_focus_events) const {
  Modes modes = *this;
  modes.set_private(kFocusEvents, with_focus_events);
  if (wants_csi_u()) modes.other_keys_ = std::max(other_keys_, 1U);
  return modes;
}

void Modes::append_change(const Modes& wanted, Scope scope, std::string& out) const {
  // Each screen has its own stack, so that of the screen which is left is put right first.
  const bool switches = scope == Scope::all && has(kAlternateScreen) != wanted.has(kAlternateScreen);
  const std::size_t shown = has(kAlternateScreen) ? 1 : 0;
  if (switches) append_stack_change(keyboards_[shown], wanted.keyboards_[shown], out);

  // Resets go first: resetting any of the mouse's modes turns the mouse off.
  for (const bool on : {false, true}) {
    for (std::size_t i = 0; i < kTracked.size(); ++i) {
      if (scope == Scope::input && kTracked[i].group == Group::drawing) continue;
      if (private_[i] != on && wanted.private_[i] == on) append_sequence(out, "?", kTracked[i].mode, on ? "h" : "l");
    }
  }
  if (scope == Scope::all && insert_ != wanted.insert_) append_sequence(out, "", kInsert, wanted.insert_ ? "h" : "l");
  if (keypad_ != wanted.keypad_) out += wanted.keypad_ ? "\x1b=" : "\x1b>";
  if (cursor_shape_ != wanted.cursor_shape_) append_sequence(out, "", wanted.cursor_shape_, " q");
  if (other_keys_ != wanted.other_keys_) append_sequence(out, ">4;", wanted.other_keys_, "m");
  append_stack_change(switches ? keyboards_[1 - shown] : keyboard(), wanted.keyboard(), out);
}

}  // namespace perdix::text
