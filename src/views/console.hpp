#pragma once

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "output/tty.hpp"
#include "terminal/canvas.hpp"
#include "terminal/painter.hpp"
#include "text/modes.hpp"
#include "views/presence.hpp"

namespace perdix::views {

/// The whole terminal, for a view: raw keys and the alternate screen. It puts everything back however the view ends,
/// and for as long as SIGTSTP has stopped the process.
class Console {
 public:
  /// Throws unless standard input and output are a terminal, and the process is in its foreground.
  Console();
  ~Console();

  /// As of the last wait. Never empty.
  terminal::Size size() const { return size_; }
  /// The next `wait` returns these keys again, for the view that takes over.
  void unread(std::string_view typed) { typed_.insert(0, typed); }

  /// As Tty::wait. After a resize, the next frame is a whole one.
  output::Tty::Input wait(const std::vector<pollfd>& others, os::Timeout timeout);

  /// For the cells that are shown.
  terminal::Links& links() { return painter_.links(); }

  /// Whether somebody is looking now. After a no, the next `wait` returns when it is worth asking again.
  bool is_watched() { return presence_.is_watched(); }
  /// The same for a view that asks at every turn of its loop: see Presence.
  bool has_focus() { return presence_.has_focus(); }

  // These wait for a slow terminal, and throw Interrupted.

  /// As Painter::paint.
  void show(const terminal::Canvas& canvas, std::optional<terminal::Point> cursor = std::nullopt,
            std::optional<terminal::Rect> changed = std::nullopt);
  /// Sets those of the modes that change what keys, pastes and the mouse send. It also turns on focus events.
  void set_modes(const text::Modes& modes);
  void ring_bell();
  /// For escapes that draw nothing.
  void write(std::string_view escapes);

 private:
  void send();
  void leave();
  void suspend();
  void wait_for_terminal(std::vector<pollfd> others, os::Timeout timeout);

  terminal::Size size_;
  // Each puts back the signal mask that it found, so they go in the reverse order of their coming.
  std::optional<os::Signals> stops_{std::in_place, std::vector{SIGTSTP}};
  std::optional<output::Tty> tty_{std::in_place, output::Tty::Mode::raw};
  terminal::Painter painter_{output::wants_colour()};
  text::Modes modes_;
  Presence presence_;
  std::string unsent_;
  bool resized_ = false;  // With `typed_`, what has happened since `wait` last returned.
  std::string typed_;
  std::string returned_;
};

}  // namespace perdix::views
