#include "views/console.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "os/clock.hpp"
#include "output/output.hpp"
#include "terminal/screen.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

constexpr std::string_view kEnter = "\x1b[?1049h";
// The rest undoes what a frame leaves set, or would if it were cut short.
constexpr std::string_view kLeave = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?2026l\x1b[?1049l";

// A terminal that takes nothing for this long is left as it is.
constexpr auto kLeavingTime = 2s;

// A serial line, or a PTY that nobody gave a size, says 0.
constexpr terminal::Size kAssumedSize{80, 24};

terminal::Size usable_size() {
  const terminal::Size size = output::screen_size().value_or(kAssumedSize);
  if (size.columns <= 0 || size.rows <= 0) return kAssumedSize;
  return {std::min(size.columns, terminal::Screen::kLargest.columns),
          std::min(size.rows, terminal::Screen::kLargest.rows)};
}

// From the background it would paint over the shell, and get no keys.
void require_foreground() {
  if (output::is_in_foreground()) return;
  throw Error("this view cannot run in the background; start it without '&', or with 'timeout --foreground'");
}

terminal::Size first_size() {
  if (!output::screen_size() || isatty(STDIN_FILENO) == 0) {
    throw Error("this view needs a terminal as its input and output; 'perdix tail -F PATTERN' needs none");
  }
  require_foreground();
  return usable_size();
}

// Takes what the terminal has room for off `bytes`. False if it has hung up. The shell shares the descriptor's flags,
// so they are changed for no longer than the call.
bool write_some(std::string& bytes) {
  const int flags = fcntl(STDOUT_FILENO, F_GETFL);
  fcntl(STDOUT_FILENO, F_SETFL, flags | O_NONBLOCK);
  const ssize_t count = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
  const bool is_open = count >= 0 || errno == EAGAIN || errno == EINTR;
  fcntl(STDOUT_FILENO, F_SETFL, flags);
  if (count > 0) bytes.erase(0, count);
  return is_open;
}

}  // namespace

// It goes out with the first frame, so that a view which fails at once does not flash.
Console::Console() : size_(first_size()), unsent_(kEnter) {}

Console::~Console() { leave(); }

void Console::leave() {
  if (unsent_ == kEnter) return;
  modes_.append_change({}, text::Modes::Scope::input, unsent_);
  unsent_ += kLeave;
  const auto deadline = os::Clock::now() + kLeavingTime;
  while (write_some(unsent_) && !unsent_.empty() && os::Clock::now() < deadline) {
    pollfd terminal{STDOUT_FILENO, POLLOUT, 0};
    poll(&terminal, 1, static_cast<int>(std::chrono::milliseconds(kLeavingTime).count() / 10));
  }
}

void Console::suspend() {
  leave();
  unsent_ = kEnter;
  tty_.reset();
  stops_.reset();
  std::raise(SIGTSTP);
  require_foreground();
  stops_.emplace(std::vector{SIGTSTP});
  tty_.emplace(output::Tty::Mode::raw);
  text::Modes().append_change(modes_, text::Modes::Scope::input, unsent_);
  resized_ = true;
}

void Console::wait_for_terminal(std::vector<pollfd> others, os::Timeout timeout) {
  others.push_back({stops_->fd(), POLLIN, 0});
  const output::Tty::Input input = tty_->wait(others, timeout);
  resized_ = resized_ || input.resized;
  typed_ += input.typed;
  if (stops_->take()) suspend();
}

output::Tty::Input Console::wait(const std::vector<pollfd>& others, os::Timeout timeout) {
  if (!resized_ && typed_.empty()) wait_for_terminal(others, os::sooner(timeout, presence_.timeout()));
  presence_.observe(typed_);
  if (resized_) {
    size_ = usable_size();
    painter_.forget();
  }
  returned_ = std::exchange(typed_, {});
  return {.resized = std::exchange(resized_, false), .typed = returned_};
}

// A blocking write would keep signals waiting for as long as the terminal is stalled.
void Console::send() {
  while (!unsent_.empty()) {
    if (!write_some(unsent_)) throw output::Interrupted(SIGHUP);
    if (!unsent_.empty()) wait_for_terminal({{STDOUT_FILENO, POLLOUT, 0}}, std::nullopt);
  }
}

void Console::show(const terminal::Canvas& canvas, std::optional<terminal::Point> cursor,
                   std::optional<terminal::Rect> changed) {
  painter_.paint(canvas, cursor, unsent_, changed);
  send();
}

void Console::set_modes(const text::Modes& modes) {
  text::Modes wanted = modes.for_viewer(true);
  modes_.append_change(wanted, text::Modes::Scope::input, unsent_);
  modes_ = std::move(wanted);
  send();
}

void Console::ring_bell() { write("\a"); }

void Console::write(std::string_view escapes) {
  unsent_ += escapes;
  send();
}

}  // namespace perdix::views
