#pragma once

#include <termios.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "os/signals.hpp"
#include "terminal/keys.hpp"
#include "terminal/size.hpp"

namespace perdix::output {

/// Nothing unless it is a terminal.
std::optional<terminal::Size> screen_size(int fd = STDOUT_FILENO);

/// Whether the user has left colour allowed.
bool wants_colour();

/// `PERDIX_DETACH_KEY`, or Ctrl-\. Throws if the variable names no key.
terminal::Key detach_key();
/// `PERDIX_SCROLL_KEY`, or Alt-PageUp. Throws likewise, and if it is the detach key.
terminal::Key scroll_key();

/// Whether standard input is a terminal that this process may read.
bool is_in_foreground();

/// The terminal while a live view is on it. Echo is off, since it would land in the view, and signals arrive as events,
/// so that the terminal can be put back first.
class Tty {
 public:
  enum class Mode {
    untouched,
    quiet,  // Keys are left to the terminal.
    raw,    // Every key comes from `wait`, and output is not translated.
  };

  struct Input {
    bool resized = false;    // Or continued after a stop: the screen may show anything.
    std::string_view typed;  // Valid until the next wait.
  };

  /// `pass_on` gets the signals that are meant for a job, such as a scheduler's warning. Without it they end the view.
  explicit Tty(Mode mode, std::function<void(int)> pass_on = {});
  ~Tty();

  /// Waits until one of `others` is ready, the time has run out or the user has done something. Throws Interrupted.
  Input wait(const std::vector<pollfd>& others, os::Timeout timeout);

 private:
  void take_modes();
  void restore_modes();
  bool take_signal();
  std::string_view take_keys();

  Mode mode_;
  std::optional<termios> found_;
  std::function<void(int)> pass_on_;
  os::Signals signals_;
  std::array<char, 4096> typed_{};
};

}  // namespace perdix::output
