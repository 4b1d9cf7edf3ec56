#include "output/tty.hpp"

#include <poll.h>
#include <sys/ioctl.h>

#include "os/process.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"

namespace perdix::output {
namespace {

terminal::Key key_from(const std::string& variable, const char* usual) {
  const std::string name = os::variable(variable.c_str()).value_or(usual);
  const std::optional<terminal::Key> key = terminal::parse_key(name);
  if (!key) throw Error(variable + " is " + streams::quoted(name) + ", which is no key; try C-] or F12");
  // As the terminal will send it: Ctrl-I is Tab, for one.
  terminal::Key sent = *key;
  terminal::KeyReader reader;
  const auto take = [&sent](const terminal::KeyReader::Typed& typed) { sent = typed.key.value_or(sent); };
  reader.feed(terminal::encode_key(*key, {}), take);
  reader.give_up(take);
  if (sent != *key) {
    throw Error(variable + " is " + streams::quoted(name) + ", which terminals send as " + terminal::key_name(sent) +
                "; try C-] or F12");
  }
  return sent;
}

bool ends_a_view(int signal) { return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT; }

/// Not those of faults, nor those by which a shell stops it.
std::vector<int> signals_of_a_view() {
  std::vector<int> signals{SIGINT,  SIGTERM, SIGHUP,    SIGQUIT, SIGWINCH, SIGCONT, SIGUSR1,
                           SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGXCPU,  SIGPWR,  SIGIO};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) signals.push_back(signal);
  return signals;
}

}  // namespace

bool is_in_foreground() {
  return tcgetpgrp(STDIN_FILENO) == getpgrp() || (isatty(STDIN_FILENO) != 0 && errno == ENOTTY);
}

terminal::Key detach_key() { return key_from("PERDIX_DETACH_KEY", "C-\\"); }

terminal::Key scroll_key() {
  const terminal::Key key = key_from("PERDIX_SCROLL_KEY", "M-PageUp");
  if (key != detach_key()) return key;
  throw Error(terminal::key_name(key) + " cannot both scroll back and detach; set PERDIX_SCROLL_KEY to another key");
}

std::optional<terminal::Size> screen_size(int fd) {
  winsize size{};
  if (ioctl(fd, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return terminal::Size{size.ws_col, size.ws_row};
}

bool wants_colour() { return !os::variable("NO_COLOR"); }

Tty::Tty(Mode mode, std::function<void(int)> pass_on)
    : mode_(mode), pass_on_(std::move(pass_on)), signals_(signals_of_a_view()) {
  take_modes();
}

Tty::~Tty() { restore_modes(); }

void Tty::take_modes() {
  termios modes{};
  if (mode_ == Mode::untouched || !is_in_foreground() || tcgetattr(STDIN_FILENO, &modes) != 0) return;
  if (!found_) found_ = modes;
  modes.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  if (mode_ == Mode::raw) cfmakeraw(&modes);
  tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void Tty::restore_modes() {
  if (found_ && is_in_foreground()) tcsetattr(STDIN_FILENO, TCSANOW, &*found_);
}

/// True for a resize.
bool Tty::take_signal() {
  const int signal = signals_.take().value_or(0);
  if (signal == 0) return false;
  if (signal == SIGCONT) take_modes();  // The shell has had the terminal meanwhile.
  if (signal == SIGCONT || signal == SIGWINCH) return true;
  if (!pass_on_ || ends_a_view(signal)) throw Interrupted(signal);
  pass_on_(signal);
  return false;
}

std::string_view Tty::take_keys() {
  const ssize_t count = ::read(STDIN_FILENO, typed_.data(), typed_.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return {};
  if (count <= 0) throw Interrupted(SIGHUP);
  return {typed_.data(), static_cast<std::size_t>(count)};
}

Tty::Input Tty::wait(const std::vector<pollfd>& others, os::Timeout timeout) {
  const int keyboard = mode_ == Mode::raw && found_ ? STDIN_FILENO : -1;
  std::vector<pollfd> events{{signals_.fd(), POLLIN, 0}, {keyboard, POLLIN, 0}};
  events.insert(events.end(), others.begin(), others.end());
  os::wait_for_any(events, timeout);
  if (events[0].revents != 0) return {.resized = take_signal()};
  return {.typed = events[1].revents != 0 ? take_keys() : std::string_view()};
}

}  // namespace perdix::output
