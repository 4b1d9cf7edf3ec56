#include "cli/tty.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>

#include "cli/output.hpp"
#include "os/process.hpp"

namespace perdix::cli {
namespace {

constexpr std::string_view kLeavingKeys = "q\x1c\x03\x04";  // q, Ctrl-\, Ctrl-C and Ctrl-D.

bool is_in_foreground() {
  return tcgetpgrp(STDIN_FILENO) == getpgrp() || (isatty(STDIN_FILENO) != 0 && errno == ENOTTY);
}

}  // namespace

std::optional<terminal::Size> screen_size() {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return terminal::Size{size.ws_col, size.ws_row};
}

bool wants_colour() { return !os::variable("NO_COLOR"); }

Tty::Tty(Keys keys) : keys_(keys) {
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGCONT}) {
    // One that is ignored, as under nohup, stays so.
    struct sigaction action{};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&watched, signal);
  }
  signals_ = os::Fd::checked(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch for signals");
  sigprocmask(SIG_BLOCK, &watched, &blocked_before_);
  take_modes();
}

Tty::~Tty() {
  restore_modes();
  sigprocmask(SIG_SETMASK, &blocked_before_, nullptr);
}

void Tty::take_modes() {
  termios modes{};
  if (!is_in_foreground() || tcgetattr(STDIN_FILENO, &modes) != 0) return;
  if (!found_) found_ = modes;
  modes.c_lflag &= ~static_cast<tcflag_t>(keys_ == Keys::leave ? ECHO | ICANON | ISIG : ECHO);
  if (keys_ == Keys::leave) {
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
  }
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void Tty::restore_modes() {
  if (found_ && is_in_foreground()) tcsetattr(STDIN_FILENO, TCSANOW, &*found_);
}

Tty::Input Tty::take_signal() {
  signalfd_siginfo received{};
  if (read(signals_.get(), &received, sizeof received) <= 0) return Input::none;
  const auto signal = static_cast<int>(received.ssi_signo);
  if (signal == SIGCONT) take_modes();  // The shell has had the terminal meanwhile.
  if (signal == SIGCONT || signal == SIGWINCH) return Input::resized;
  throw Interrupted(signal);
}

Tty::Input Tty::take_keys() {
  std::array<char, 256> typed{};
  const ssize_t count = read(STDIN_FILENO, typed.data(), typed.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return Input::none;
  if (count <= 0) throw Interrupted(SIGHUP);
  has_left_ = std::string_view(typed.data(), count).find_first_of(kLeavingKeys) != std::string_view::npos;
  return has_left_ ? Input::leave : Input::none;
}

Tty::Input Tty::wait(int fd, os::Timeout timeout) {
  if (has_left_) return Input::leave;
  const int keyboard = keys_ == Keys::leave && found_ ? STDIN_FILENO : -1;
  std::array<pollfd, 3> events{{{signals_.get(), POLLIN, 0}, {keyboard, POLLIN, 0}, {fd, POLLIN, 0}}};
  os::wait_for_any(events, timeout);
  if (events[0].revents != 0) return take_signal();
  return events[1].revents != 0 ? take_keys() : Input::none;
}

}  // namespace perdix::cli
