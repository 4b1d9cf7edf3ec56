#include "job/input_queue.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "streams/name.hpp"
#include "terminal/keys.hpp"

namespace perdix::job {

using namespace std::chrono_literals;

namespace {

// Agents take an Enter that comes sooner for part of the paste, and most programs a key after Escape for Alt.
constexpr auto kPauseBeforeEnter = 200ms;
constexpr auto kPauseAfterEscape = 100ms;
// Nothing tells when a terminal has been read.
constexpr auto kReadingInterval = 10ms;
constexpr auto kSlowReadingInterval = 100ms;
// After so long, `send` returns and leaves the rest to be typed once the job reads again.
constexpr auto kTimeToRead = 3s;
constexpr std::size_t kMaxUnattendedBytes = std::size_t{64} << 10;
constexpr auto kTimeToSuspend = 2s;
constexpr char kSuspend = 0x1a;
// In canonical mode the system drops the rest of a line after 4,095 bytes, and says nothing. The end-of-file character
// hands an unfinished line to its reader, and adds nothing to it.
constexpr std::size_t kMaxCanonicalLine = 4000;
constexpr std::string_view kLineEndsAndEdits = "\r\n\x03\x04\b\x15\x17\x1a\x1c\x7f";

/// Also a step that types nothing takes memory.
std::size_t weight_of(const InputQueue::Step& step) { return std::max<std::size_t>(step.bytes.size(), 1); }

bool has_unread_input(const os::Fd& slave) {
  os::wait_for(slave.get(), POLLIN, 0ms);  // What has been typed reaches the job's side a moment later, or at a poll.
  int unread = 0;
  return ioctl(slave.get(), FIONREAD, &unread) == 0 && unread > 0;
}

}  // namespace

void InputQueue::add(Step step) {
  backlogs_[step.peer] += weight_of(step);
  steps_.push_back(std::move(step));
}

void InputQueue::remove_from_backlog(const Step& step) {
  backlogs_[step.peer] -= weight_of(step);
  if (backlogs_[step.peer] == 0) backlogs_.erase(step.peer);
}

void InputQueue::give_up(PeerId peer) {
  const auto is_abandoned = [peer](const Step& step) { return step.is_sent && step.peer == peer; };
  if (std::ranges::none_of(steps_, is_abandoned)) return;
  std::string closing;
  if (const Step& first = steps_.front(); is_abandoned(first) && typed_ != 0) {
    // A paste or a key that has begun is brought to its end.
    const std::size_t end = first.bytes.size() - std::min(first.bytes.size(), terminal::kPasteEnd.size());
    if (first.bytes.starts_with(terminal::kPasteStart) && typed_ < terminal::kPasteStart.size()) {
      closing = terminal::kPasteStart.substr(typed_);
    }
    if (first.bytes.ends_with(terminal::kPasteEnd) || typed_ >= end)
      closing += first.bytes.substr(std::max(typed_, end));
    typed_ = 0;
  }
  std::erase_if(steps_, is_abandoned);
  backlogs_.erase(peer);
  if (closing.empty()) return;
  backlogs_[0] += weight_of(steps_.emplace_front(Step{.bytes = std::move(closing)}));
}

bool InputQueue::has_just_suspended() const {
  return suspended_at_ && os::Clock::now() - *suspended_at_ < kTimeToSuspend;
}

/// False if the terminal has no room.
bool InputQueue::type_piece(const os::Fd& terminal, std::string_view bytes) {
  bytes = line_push_ ? std::string_view(&*line_push_, 1) : bytes.substr(0, kMaxCanonicalLine - line_bytes_);
  const ssize_t count = os::retry([&] { return write(terminal.get(), bytes.begin(), bytes.size()); });
  if (count < 0 && errno == EAGAIN) return false;
  if (std::exchange(line_push_, std::nullopt)) return true;
  if (count >= 0) bytes = bytes.substr(0, count);  // A terminal that has been hung up takes all, and keeps nothing.
  typed_ += bytes.size();
  typed_at_ = os::Clock::now();
  read_at_.reset();
  if (bytes.find(kSuspend) != std::string_view::npos) suspended_at_ = typed_at_;

  const std::size_t edit = bytes.find_last_of(kLineEndsAndEdits);
  line_bytes_ = edit == std::string_view::npos ? line_bytes_ + bytes.size() : bytes.size() - edit - 1;
  if (line_bytes_ < kMaxCanonicalLine) return true;
  line_bytes_ = 0;
  if (termios modes{};
      tcgetattr(terminal.get(), &modes) == 0 && (modes.c_lflag & ICANON) != 0 && modes.c_cc[VEOF] != _POSIX_VDISABLE) {
    line_push_ = static_cast<char>(modes.c_cc[VEOF]);
  }
  return true;
}

/// One that the terminal acts on by itself, such as Ctrl-C, and that must not wait for a job which is not reading.
bool InputQueue::has_urgent_key(const termios& modes) const {
  std::string keys;
  for (const int key : {VINTR, VQUIT, VSUSP, VSTART}) {
    const bool is_on = key == VSTART ? (modes.c_iflag & IXON) != 0 : (modes.c_lflag & ISIG) != 0;
    if (is_on && modes.c_cc[key] != _POSIX_VDISABLE) keys += static_cast<char>(modes.c_cc[key]);
  }
  return std::ranges::any_of(steps_,
                             [&](const Step& step) { return step.bytes.find_first_of(keys) != std::string::npos; });
}

/// Lets each `send` return, as it would once the terminal had taken its input, as long as not much waits here.
void InputQueue::release_senders() {
  std::size_t held = 0;
  PeerId released = 0;
  for (Step& step : steps_) {
    if (step.is_sent) {
      if (std::exchange(released, step.peer) != step.peer && held + backlog(step.peer) > kMaxUnattendedBytes) return;
      if (step.first && !step.first()) return;
      step.first = nullptr;
      step.is_sent = false;
    }
    held += weight_of(step);
  }
}

/// Nothing if the step may be typed now.
os::Timeout InputQueue::time_to_hold(const Step& step, const os::Pty& terminal) {
  const std::optional<std::chrono::milliseconds> quiet = std::max(step.pause, rest_);
  if (!quiet || typed_ != 0 || step.bytes.empty()) return std::nullopt;
  const os::Clock::time_point now = os::Clock::now();
  // In canonical mode a job can read nothing before the Enter, and each read gives one line.
  termios modes{};
  if (!read_at_ && tcgetattr(terminal.slave.get(), &modes) == 0 && (modes.c_lflag & ICANON) == 0 &&
      has_unread_input(terminal.slave)) {
    if (has_urgent_key(modes)) return std::nullopt;
    was_unread_ = true;
    if (now - typed_at_ < kTimeToRead) return kReadingInterval;
    release_senders();
    return kSlowReadingInterval;
  }
  if (!read_at_) read_at_ = std::exchange(was_unread_, false) ? now : typed_at_;
  const os::Clock::duration left = *read_at_ + *quiet - now;
  return left > 0ms ? os::Timeout(left) : std::nullopt;
}

InputQueue::Wait InputQueue::type(const os::Pty& terminal) {
  for (; !steps_.empty(); steps_.pop_front()) {
    Step& step = steps_.front();
    if (const os::Timeout left = time_to_hold(step, terminal)) return {.timeout = left};
    if (step.first && !step.first()) return {};
    step.first = nullptr;
    while (typed_ < step.bytes.size()) {
      if (!type_piece(terminal.master, std::string_view(step.bytes).substr(typed_))) return {.for_room = true};
    }
    remove_from_backlog(step);
    if (std::exchange(typed_, 0) != 0) rest_ = step.rest;
  }
  return {};
}

std::vector<InputQueue::Step> plan_send(std::string_view text, const protocol::Send& request,
                                        const text::Modes& modes) {
  using terminal::Key;
  std::vector<InputQueue::Step> steps;
  if (!text.empty()) steps.push_back({.bytes = std::string(text)});
  if (!text.empty() && !request.is_typed && modes.has(text::Modes::kBracketedPaste)) {
    if (text.find(terminal::kPasteEnd) != std::string_view::npos) {
      throw Error("the text holds the escape that ends a paste, so its rest would act as keys; nothing was sent");
    }
    steps.back().bytes.insert(0, terminal::kPasteStart).append(terminal::kPasteEnd);
  }

  for (const std::string& name : request.keys) {
    const std::optional<Key> key = terminal::parse_key(name);
    if (!key) throw Error(streams::quoted(name) + " is no key");
    steps.push_back({.bytes = terminal::encode_key(*key, modes)});
    if (*key == Key{Key::escape}) steps.back().rest = kPauseAfterEscape;
  }
  if (request.enter) steps.push_back({.bytes = "\r", .pause = kPauseBeforeEnter, .rest = 0ms});
  return steps;
}

}  // namespace perdix::job
