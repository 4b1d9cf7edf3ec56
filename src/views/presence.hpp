#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "os/fd.hpp"
#include "terminal/keys.hpp"

namespace perdix::views {

/// Whether somebody is looking at the terminal. It goes by the terminal's focus events, which its owner must turn on.
/// tmux sends none by default, and none for a pane that was out of sight from the start, so it also asks tmux.
///
/// The two questions are for a view's loop, which waits no longer than `timeout` before it asks again.
class Presence {
 public:
  /// Call it after each wait, with what the terminal has sent.
  void observe(std::string_view typed);

  /// A yes is true of this very moment.
  bool is_watched();
  /// The same, but either answer may be a second old, so it is cheap to ask at every turn.
  bool has_focus();

  os::Timeout timeout() const;

 private:
  void ask_tmux();

  terminal::KeyReader keys_;
  bool is_focused_ = true;  // By the terminal's last event. The user has just started the view.
  std::optional<std::string> pane_ = own_pane();
  bool is_current_pane_ = false;
  bool tmux_sends_events_ = false;
  std::optional<os::Clock::time_point> asked_at_;  // Nothing if the answer is out of date.
  bool is_asked_ = false;                          // Since the last wait.

  static std::optional<std::string> own_pane();
};

}  // namespace perdix::views
