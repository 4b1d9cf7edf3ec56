#include "views/presence.hpp"

#include <unistd.h>

#include <algorithm>

#include "os/process.hpp"
#include "shell/tmux.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

// Each question to tmux starts a process.
constexpr auto kTmuxPollTime = 1s;

}  // namespace

std::optional<std::string> Presence::own_pane() {
  return os::variable("TMUX") ? os::variable("TMUX_PANE") : std::nullopt;
}

void Presence::ask_tmux() try {
  const std::string said =
      shell::tmux({"display-message", "-p", "-t", *pane_,
                   "#{?focus-events,1,0}#{?#{&&:#{window_active_clients},#{pane_active}},1,0}#{pane_tty}"});
  // A terminal that was opened from a pane inherits the pane's variables.
  const char* terminal = ttyname(STDOUT_FILENO);
  if (terminal == nullptr || said.size() < 2 || said.substr(2) != terminal) return pane_.reset();
  tmux_sends_events_ = said[0] == '1';
  is_current_pane_ = said[1] == '1';
  asked_at_ = os::Clock::now();
} catch (const Error&) {
  pane_.reset();  // That server has gone, or tmux is not on the path.
}

void Presence::observe(std::string_view typed) {
  is_asked_ = false;
  keys_.feed(typed, [this](const terminal::KeyReader::Typed& each) {
    const bool is_event = each.is_report && (each.bytes == terminal::kFocusIn || each.bytes == terminal::kFocusOut);
    if (is_event || (each.key && !is_current_pane_)) asked_at_.reset();
    if (is_event || each.key) is_focused_ = each.bytes != terminal::kFocusOut;
  });
  // While keys come, the pane has not been left, and a question would hold up their echo.
  if (!typed.empty() && asked_at_) asked_at_ = os::Clock::now();
}

bool Presence::has_focus() {
  is_asked_ = true;
  if (pane_ && (!asked_at_ || timeout() == 0ns)) ask_tmux();
  return pane_ ? is_current_pane_ && (is_focused_ || !tmux_sends_events_) : is_focused_;
}

bool Presence::is_watched() {
  if (is_current_pane_ && (is_focused_ || !tmux_sends_events_)) asked_at_.reset();
  return has_focus();
}

os::Timeout Presence::timeout() const {
  if (!pane_ || !is_asked_ || !asked_at_ || tmux_sends_events_) return std::nullopt;
  return std::max(*asked_at_ + kTmuxPollTime - os::Clock::now(), 0ns);
}

}  // namespace perdix::views
