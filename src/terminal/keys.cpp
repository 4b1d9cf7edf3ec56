#include "terminal/keys.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "utf8/utf8.hpp"

namespace perdix::terminal {
namespace {

using namespace std::chrono_literals;

constexpr char kEscape = 0x1b;
constexpr unsigned kFunctionKeys = 12;
constexpr unsigned kLockModifiers = 64 | 128;  // Caps Lock and Num Lock, which CSI u reports.
constexpr unsigned kRelease = 3;
constexpr unsigned kOtherKeys = 27;
constexpr std::size_t kLongestStringStart = 7;  // As in `ESC ] 1337 ;`.

/// A key that terminals send as `CSI letter`, or as `CSI number ~`.
struct Special {
  char32_t code;
  char letter;
  unsigned number;
};

constexpr std::array<Special, 22> kSpecials{
    {{Key::up, 'A', 0},      {Key::down, 'B', 0},    {Key::right, 'C', 0}, {Key::left, 'D', 0},
     {Key::home, 'H', 1},    {Key::end, 'F', 4},     {Key::insert, 0, 2},  {Key::del, 0, 3},
     {Key::page_up, 0, 5},   {Key::page_down, 0, 6}, {Key::f1, 'P', 11},   {Key::f1 + 1, 'Q', 12},
     {Key::f1 + 2, 'R', 13}, {Key::f1 + 3, 'S', 14}, {Key::f1 + 4, 0, 15}, {Key::f1 + 5, 0, 17},
     {Key::f1 + 6, 0, 18},   {Key::f1 + 7, 0, 19},   {Key::f1 + 8, 0, 20}, {Key::f1 + 9, 0, 21},
     {Key::f1 + 10, 0, 23},  {Key::f1 + 11, 0, 24}}};

struct Named {
  std::string_view name;
  char32_t code;
};

// A key's first name is the one that is shown.
constexpr std::array<Named, 25> kNames{{{"Enter", Key::enter},
                                        {"Return", Key::enter},
                                        {"Tab", Key::tab},
                                        {"Escape", Key::escape},
                                        {"Esc", Key::escape},
                                        {"Space", ' '},
                                        {"BSpace", Key::backspace},
                                        {"Backspace", Key::backspace},
                                        {"Up", Key::up},
                                        {"Down", Key::down},
                                        {"Right", Key::right},
                                        {"Left", Key::left},
                                        {"Home", Key::home},
                                        {"End", Key::end},
                                        {"Insert", Key::insert},
                                        {"IC", Key::insert},
                                        {"Delete", Key::del},
                                        {"DC", Key::del},
                                        {"Del", Key::del},
                                        {"PageUp", Key::page_up},
                                        {"PgUp", Key::page_up},
                                        {"PPage", Key::page_up},
                                        {"PageDown", Key::page_down},
                                        {"PgDn", Key::page_down},
                                        {"NPage", Key::page_down}}};

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool same_name(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, lower, lower); }

Key normal(char32_t code, unsigned modifiers) {
  const bool is_letter = code < 0x80 && std::isalpha(static_cast<int>(code)) != 0;
  if (is_letter && (modifiers & Key::ctrl) != 0) return {code | 0x20U, modifiers};
  if (is_letter && (modifiers & Key::shift) != 0) return {code & ~0x20U, modifiers & ~Key::shift};
  return {code, modifiers};
}

Key from_character(char32_t character) {
  if (character >= ' ' || character == Key::tab || character == Key::enter || character == Key::escape) {
    return {character};
  }
  return normal(character == 0 ? ' ' : character + '@', Key::ctrl);
}

/// The byte that Ctrl gives with this character, if any.
std::optional<char32_t> control_byte(char32_t code) {
  if (code == ' ' || code == '?' || code == '/') return code == ' ' ? 0 : (code == '?' ? 0x7f : 0x1f);
  if (code < '@' || code > 'z' || code == '`') return std::nullopt;
  return code & 0x1fU;
}

std::string encode_special(const Special& special, unsigned modifiers, const text::Modes& modes) {
  const std::string tail = modifiers == 0 ? "" : ";" + std::to_string(modifiers + 1);
  if (special.letter == 0) return "\x1b[" + std::to_string(special.number) + tail + "~";
  if (modifiers != 0) return "\x1b[1" + tail + special.letter;
  const bool application = special.code >= Key::f1 || modes.has(text::Modes::kCursorKeys);
  return std::string(application ? "\x1bO" : "\x1b[") + special.letter;
}

/// The kind of event follows a colon in the second parameter.
bool is_release(std::string_view parameters) {
  const std::string_view rest = text::skip_fields(parameters, ';', 1);
  return text::leading_number(text::skip_fields(rest.substr(0, rest.find(';')), ':', 1)) == kRelease;
}

/// Nothing for half of a surrogate pair, which is no character.
std::optional<Key> from_number(char32_t code, unsigned modifiers) {
  return code >= 0xD800 && code <= 0xDFFF ? std::nullopt : std::optional(normal(code, modifiers));
}

/// `body` is what follows `CSI` or `SS3`.
std::optional<Key> from_sequence(std::string_view body) {
  const text::ControlSequence sequence{.parameters = body.substr(0, body.size() - 1), .command = body.back()};
  if (sequence.parameters.find_first_not_of("0123456789:;") != std::string_view::npos) return std::nullopt;
  if (is_release(sequence.parameters)) return std::nullopt;
  const unsigned modifiers = (sequence.number(1, 1) - 1) & ~kLockModifiers;
  const unsigned first = sequence.number(0);
  if (sequence.command == 'u') return from_number(first, modifiers);
  if (sequence.command == 'Z') return Key{Key::tab, Key::shift};
  if (sequence.command == '~' && first == kOtherKeys) return from_number(sequence.number(2), modifiers);
  const auto* special = std::ranges::find_if(kSpecials, [&](const Special& each) {
    return sequence.command == '~' ? first != 0 && each.number == first : each.letter == sequence.command;
  });
  return special == kSpecials.end() ? std::nullopt : std::optional(Key{special->code, modifiers});
}

struct Taken {
  std::size_t size;  // 0 if the key is not whole yet.
  std::optional<Key> key;
};

Taken take_character(std::string_view bytes, bool is_all) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  const std::size_t wanted = 1 + (lead >= 0xc2 ? 1 : 0) + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
  if (bytes.size() < wanted && !is_all && std::ranges::all_of(bytes.substr(1), text::is_continuation)) return {0};
  std::string_view rest = bytes;
  const char32_t character = text::take_character(rest);
  return {bytes.size() - rest.size(), from_character(character)};
}

Taken take_key(std::string_view bytes, bool is_all) {
  if (bytes.front() != kEscape) return take_character(bytes, is_all);
  if (bytes.size() == 1) return is_all ? Taken{1, Key{Key::escape}} : Taken{0};
  if (bytes[1] == '[' || bytes[1] == 'O') {
    const std::string_view body = bytes.substr(2, text::kMaxSequenceBytes);
    const auto* last = std::ranges::find_if(body, [](char byte) { return byte < ' ' || byte > '?'; });
    const auto size = static_cast<std::size_t>(last - body.begin()) + 1;
    if (last != body.end() && *last >= '@' && *last <= '~') return {2 + size, from_sequence(body.substr(0, size))};
    if (last == body.end() && !is_all && body.size() < text::kMaxSequenceBytes) return {0};
  }
  if (bytes[1] == ']') {
    const std::string_view start = bytes.substr(0, kLongestStringStart);
    const std::size_t end = start.find_first_not_of("0123456789", 2);
    if (end != std::string_view::npos && end > 2 && start[end] == ';') return {end + 1};
    if (end == std::string_view::npos && !is_all && start.size() < kLongestStringStart) return {0};
  }
  // A control after Escape is a key of its own, so that a quick Escape cannot hide the detach key.
  if (static_cast<unsigned char>(bytes[1]) < ' ' && bytes[1] != Key::enter) return {1, Key{Key::escape}};
  const Taken next = take_character(bytes.substr(1), is_all);
  return next.size == 0 ? next : Taken{1 + next.size, Key{next.key->code, Key::alt}};
}

}  // namespace

std::optional<Key> parse_key(std::string_view name) {
  unsigned modifiers = 0;
  for (bool found = true; found;) {
    found = false;
    for (const auto& [prefix, modifier] : {std::pair<std::string_view, unsigned>{"c-", Key::ctrl},
                                           {"ctrl-", Key::ctrl},
                                           {"^", Key::ctrl},
                                           {"m-", Key::alt},
                                           {"alt-", Key::alt},
                                           {"s-", Key::shift},
                                           {"shift-", Key::shift}}) {
      if (name.size() <= prefix.size() || !same_name(name.substr(0, prefix.size()), prefix)) continue;
      name.remove_prefix(prefix.size());
      modifiers |= modifier;
      found = true;
    }
  }
  if (same_name(name, "BTab")) return Key{Key::tab, modifiers | Key::shift};
  for (const Named& named : kNames) {
    if (same_name(name, named.name)) return Key{named.code, modifiers};
  }
  for (unsigned i = 0; i < kFunctionKeys; ++i) {
    if (same_name(name, "F" + std::to_string(i + 1))) return Key{Key::f1 + i, modifiers};
  }
  if (name.empty()) return std::nullopt;
  const Key key = from_character(text::take_character(name));
  if (!name.empty() || key.code == U'\uFFFD') return std::nullopt;
  return normal(key.code, key.modifiers | modifiers);
}

std::string key_name(Key key) {
  std::string name;
  if ((key.modifiers & Key::ctrl) != 0) name += "Ctrl-";
  if ((key.modifiers & Key::alt) != 0) name += "Alt-";
  if ((key.modifiers & Key::shift) != 0) name += "Shift-";
  if (key.code >= Key::f1) return name + "F" + std::to_string(key.code - Key::f1 + 1);
  const auto* named = std::ranges::find(kNames, key.code, &Named::code);
  if (named != kNames.end()) return name.append(named->name);
  text::append_utf8(key.code, name);
  return name;
}

std::string encode_key(Key key, const text::Modes& modes) {
  const auto* special = std::ranges::find(kSpecials, key.code, &Special::code);
  if (special != kSpecials.end()) return encode_special(*special, key.modifiers, modes);

  const std::string code = std::to_string(key.code);
  const std::string modifiers = std::to_string(key.modifiers + 1);
  if (modes.wants_csi_u() && key.modifiers != 0) return "\x1b[" + code + ";" + modifiers + "u";
  if (modes.wants_csi_u() && key.code == Key::escape) return "\x1b[" + code + "u";
  if (key == Key{Key::tab, Key::shift}) return "\x1b[Z";
  const std::optional<char32_t> control = (key.modifiers & Key::ctrl) != 0 ? control_byte(key.code) : std::nullopt;
  const bool has_plain_form = (key.modifiers & Key::shift) == 0 && (control || (key.modifiers & Key::ctrl) == 0);
  if (key.modifiers != 0 && modes.other_keys_level() >= (has_plain_form ? 2U : 1U)) {
    return "\x1b[27;" + modifiers + ";" + code + "~";
  }
  std::string bytes((key.modifiers & Key::alt) != 0 ? "\x1b" : "");
  text::append_utf8(control.value_or(key.code), bytes);
  return bytes;
}

void KeyReader::feed(std::string_view bytes, const Sink& sink) {
  held_ += bytes;
  split(false, sink);
}

std::optional<std::chrono::milliseconds> KeyReader::timeout() const {
  if (pasting_ || in_string_) return 1s;  // One that never ends must not take the keyboard with it.
  return held_.empty() ? std::nullopt : std::optional(25ms);
}

void KeyReader::give_up(const Sink& sink) {
  split(true, sink);
  pasting_ = in_string_ = false;
}

/// Whether these bytes, of one key, are a report or part of one.
bool KeyReader::follow_reports(std::string_view bytes) {
  if (std::exchange(in_string_, false)) {
    if (bytes == "\a" || bytes == "\x1b\\") return true;
    // Any other control is the user's, who must be able to leave.
    in_string_ = static_cast<unsigned char>(bytes.front()) >= ' ' || bytes == "\r" || bytes == "\n";
  }
  in_string_ = in_string_ || (bytes.starts_with("\x1b]") && bytes.ends_with(';'));
  return in_string_ || bytes == kFocusIn || bytes == kFocusOut || (bytes.starts_with("\x1b[?") && bytes.ends_with('c'));
}

void KeyReader::split(bool is_all, const Sink& sink) {
  const std::string all = std::exchange(held_, {});
  for (std::string_view rest = all; !rest.empty();) {
    const Taken taken = take_key(rest, is_all);
    if (taken.size == 0) {
      held_ = rest;
      return;
    }
    const std::string_view bytes = rest.substr(0, taken.size);
    rest.remove_prefix(taken.size);
    if (bytes == kPasteStart || bytes == kPasteEnd) pasting_ = bytes == kPasteStart;
    const bool is_report = !pasting_ && follow_reports(bytes);
    sink({is_report ? std::nullopt : taken.key, bytes, pasting_, is_report});
  }
}

}  // namespace perdix::terminal
