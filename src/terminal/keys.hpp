// Keys: by their names in tmux, and as terminals send them.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "text/modes.hpp"

namespace perdix::terminal {

/// A character or a named key. Shift is part of a character: `A` has no modifier, and Ctrl-C is {'c', ctrl}.
struct Key {
  enum Modifier : unsigned { shift = 1, alt = 2, ctrl = 4 };
  enum Code : char32_t {
    tab = 9,
    enter = 13,
    escape = 27,
    backspace = 127,
    up = 0x110000,  // Past Unicode.
    down,
    right,
    left,
    home,
    end,
    insert,
    del,
    page_up,
    page_down,
    f1,  // And so on to F12.
  };

  char32_t code = 0;
  unsigned modifiers = 0;

  bool operator==(const Key&) const = default;
  /// Whether it types `code`, as into a search box.
  bool is_text() const { return modifiers == 0 && code >= ' ' && code != backspace && code < up; }
};

/// `a`, `Escape`, `C-c`, `^C`, `M-Enter`, `S-Up`, `F5`. Names and modifiers may be in any case.
std::optional<Key> parse_key(std::string_view name);
std::string key_name(Key key);

/// What a terminal in these modes sends for the key.
std::string encode_key(Key key, const text::Modes& modes);

inline constexpr std::string_view kPasteStart = "\x1b[200~";
inline constexpr std::string_view kPasteEnd = "\x1b[201~";
inline constexpr std::string_view kFocusIn = "\x1b[I";
inline constexpr std::string_view kFocusOut = "\x1b[O";

/// Splits what a terminal sends into keys. A key is the same in its plain, CSI u and modifyOtherKeys forms.
class KeyReader {
 public:
  struct Typed {
    std::optional<Key> key;  // Nothing for a mouse report, a key's release, a paste's brackets and the like.
    std::string_view bytes;
    bool pasted = false;  // It is text in a bracketed paste, and no command.
    /// The terminal says it, and not the user: a focus event, its identity, or a piece of an OSC. That comes as its
    /// start, such as `ESC ] 11 ;`, each of its characters, and its terminator.
    bool is_report = false;
  };
  using Sink = std::function<void(const Typed&)>;

  void feed(std::string_view bytes, const Sink& sink);

  /// How long to wait for more before calling `give_up`: only silence tells Escape from the start of a sequence.
  std::optional<std::chrono::milliseconds> timeout() const;
  void give_up(const Sink& sink);

 private:
  void split(bool is_all, const Sink& sink);
  bool follow_reports(std::string_view bytes);

  std::string held_;
  bool pasting_ = false;
  bool in_string_ = false;
};

}  // namespace perdix::terminal
