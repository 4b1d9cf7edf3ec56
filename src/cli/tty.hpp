#pragma once

#include <termios.h>

#include <csignal>
#include <optional>

#include "os/fd.hpp"
#include "terminal/size.hpp"

namespace perdix::cli {

/// Nothing unless standard output is a terminal.
std::optional<terminal::Size> screen_size();

/// Whether the user has left colour allowed.
bool wants_colour();

/// The terminal while a live view is on it. Echo is off, since it would land in the view, and signals arrive as events,
/// so that the terminal can be put back first.
class Tty {
 public:
  enum class Keys { ignored, leave };
  enum class Input { none, resized, leave };

  explicit Tty(Keys keys);
  Tty(const Tty&) = delete;
  Tty& operator=(const Tty&) = delete;
  ~Tty();

  /// Waits until `fd` is readable, the time has run out or the user has done something. Throws Interrupted.
  Input wait(int fd, os::Timeout timeout);

 private:
  void take_modes();
  void restore_modes();
  Input take_signal();
  Input take_keys();

  Keys keys_;
  bool has_left_ = false;
  std::optional<termios> found_;
  sigset_t blocked_before_{};
  os::Fd signals_;
};

}  // namespace perdix::cli
