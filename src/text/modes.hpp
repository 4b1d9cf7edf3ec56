#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/escape_parser.hpp"

namespace perdix::text {

/// The modes that a program sets on its terminal. A new one is a terminal's state after a reset.
class Modes {
 public:
  /// DEC private modes, by their numbers.
  static constexpr unsigned kCursorKeys = 1;
  static constexpr unsigned kOrigin = 6;
  static constexpr unsigned kAutowrap = 7;
  static constexpr unsigned kCursorVisible = 25;
  static constexpr unsigned kFocusEvents = 1004;
  static constexpr unsigned kAlternateScreen = 1049;  // Also stands for 47 and 1047.
  static constexpr unsigned kBracketedPaste = 2004;
  static constexpr unsigned kSynchronizedOutput = 2026;  // Not tracked.

  static constexpr std::size_t kAlternateBit = 0;
  static constexpr std::size_t kAutowrapBit = 3;

  /// modifyOtherKeys, among xterm's key modifier options.
  static constexpr unsigned kOtherKeys = 4;

  static bool switches_screen(unsigned mode) { return mode == 47 || mode == 1047 || mode == kAlternateScreen; }

  enum class Scope {
    input,  // What changes the bytes that keys, pastes and the mouse send, and the cursor's shape.
    all,    // Also what changes how output is drawn.
  };

  Modes();

  void apply(const ControlSequence& sequence);
  void apply_escape(std::string_view intermediates, char command);

  /// Nothing for a private mode that is not tracked.
  std::optional<bool> find(unsigned mode) const;
  bool has(unsigned mode) const { return find(mode).value_or(false); }
  // The same for two that are asked about for each piece of text.
  bool is_alternate() const { return private_[kAlternateBit]; }
  bool wraps() const { return private_[kAutowrapBit]; }
  bool inserts() const { return insert_; }
  /// Whether keys with modifiers are wanted as CSI u, or else as modifyOtherKeys.
  bool wants_csi_u() const { return keyboard_flags() != 0; }
  unsigned keyboard_flags() const { return keyboard().back(); }
  unsigned other_keys_level() const { return other_keys_; }

  /// What a viewer sets on its terminal for a job in these modes. tmux and xterm know modifyOtherKeys and not CSI u, so
  /// the one comes with the other. Focus events are the viewer's own affair: the job's come from its holder.
  Modes for_viewer(bool with_focus_events) const;

  /// Appends the escapes that take a terminal from these modes to `wanted`: nothing if they are the same.
  void append_change(const Modes& wanted, Scope scope, std::string& out) const;

  template <class Coder>
  void serialize(Coder& coder) {
    auto bits = static_cast<std::uint32_t>(private_.to_ulong());
    coder(bits, insert_, keypad_, cursor_shape_, other_keys_, keyboards_);
    private_ = bits;
  }

 private:
  void set_private(unsigned mode, bool on);
  void apply_keyboard(const ControlSequence& sequence);
  void soft_reset();
  const std::vector<unsigned>& keyboard() const { return keyboards_[has(kAlternateScreen) ? 1 : 0]; }

  std::bitset<32> private_;
  bool insert_ = false;
  bool keypad_ = false;
  unsigned cursor_shape_ = 0;
  unsigned other_keys_ = 0;
  std::array<std::vector<unsigned>, 2> keyboards_{
      {{0}, {0}}};  // The stack of CSI u flags, for each screen. Never empty.
};

}  // namespace perdix::text
