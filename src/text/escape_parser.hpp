#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "utf8/utf8.hpp"

namespace perdix::text {

/// A sequence is abandoned at these lengths, and at a newline, so that one cut short cannot swallow a log.
/// What follows is text.
inline constexpr std::size_t kMaxSequenceBytes = 256;
inline constexpr std::size_t kMaxControlStringBytes = std::size_t{32} << 20;  // Images are that long.

/// A control string is reported cut to about this length. One that is shorter is whole.
inline constexpr std::size_t kMaxKeptStringBytes = 16384;
/// The same for a yank, which is a write to the clipboard (OSC 52), if the handler wants those.
inline constexpr std::size_t kMaxYankBytes = std::size_t{2} << 20;
inline constexpr std::string_view kYankCommand = "52;";

/// Larger numbers in a sequence are read as this.
inline constexpr unsigned kMaxParameter = 65535;

/// One of its digits, or its padding.
bool is_base64(char byte);

/// The number at the start of `parameters`, or 0 if there is none.
unsigned leading_number(std::string_view parameters);

/// What follows the first `count` separators. Empty if there are fewer.
std::string_view skip_fields(std::string_view parameters, char separator, std::size_t count);

/// A well-formed control sequence. In `ESC [ ? 1 $ p` the four fields are `?`, `1`, `$` and `p`.
struct ControlSequence {
  char marker = 0;
  std::string_view parameters;  // Only digits, ':' and ';'.
  std::string_view intermediates;
  char command = 0;

  /// Whether `command` has its ECMA-48 meaning: `ESC [ > 4 m` sets a keyboard mode, not a colour.
  bool standard() const { return marker == 0 && intermediates.empty(); }

  std::size_t count() const;
  /// One of the parameters, or `otherwise` if it is missing or 0.
  unsigned number(std::size_t index, unsigned otherwise = 0) const;
};

/// Splits a stream's bytes as ECMA-48 does, in bounded memory, and the same way however they are cut into feeds.
class EscapeParser {
 public:
  class Handler {
   public:
    virtual ~Handler() = default;
    /// Whole characters, none of them a control. Only where one call ends and the next begins depends on the feeds.
    virtual void on_text(std::string_view utf8) = 0;
    /// A C0 control other than ESC, CAN and SUB.
    virtual void on_control(char control) = 0;
    virtual void on_sequence(const ControlSequence& sequence) = 0;
    /// Any other escape: `ESC ( B` has the intermediates `(` and the command `B`.
    virtual void on_escape(std::string_view /*intermediates*/, char /*command*/) {}
    /// A control string that was not abandoned. The introducer is `]` for OSC, `P` for DCS, and `X`, `^` or `_` for the
    /// others.
    virtual void on_string(char /*introducer*/, std::string_view /*utf8*/) {}
    virtual bool wants_yanks() const { return false; }
  };

  void feed(std::string_view bytes, Handler& handler);

  /// Reports bytes that were waiting for the rest of a character, and forgets an unfinished sequence.
  void finish(Handler& handler);

  bool in_escape() const { return state_ != State::ground; }
  bool is_idle() const { return !in_escape() && !repair_.in_character(); }
  /// During `on_string`. An answer ends as its query did.
  bool string_ended_at_bell() const { return ended_at_bell_; }
  /// The start of the escape or character that it is in.
  std::string unfinished() const;
  /// Bytes that make a new parser pass over the rest of the control string that this one is in, if any.
  std::string string_to_skip() const;

  template <class Coder>
  void serialize(Coder& coder) {
    coder(repair_, state_, collected_, introducer_, string_bytes_);
  }

 private:
  /// A wrapped string has gone on past a newline.
  enum class State : unsigned char { ground, escape, sequence, string, wrapped_string };

  void parse(std::string_view utf8, Handler& handler);
  void step(char32_t character, std::string_view utf8, Handler& handler);
  void control(char byte, Handler& handler);
  void begin(char introducer, Handler& handler);
  void add_to_string(std::string_view utf8, const Handler& handler);
  bool in_base64() const;
  void end_string(Handler& handler);
  void dispatch(char command, Handler& handler);
  bool in_string() const { return state_ == State::string || state_ == State::wrapped_string; }

  Utf8Repair repair_;
  State state_ = State::ground;
  std::string collected_;  // What lies between an escape's introducer and its last byte.
  char introducer_ = 0;
  std::size_t string_bytes_ = 0;
  bool ended_at_bell_ = false;
};

}  // namespace perdix::text
