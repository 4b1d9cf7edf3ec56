#include "job/holder.hpp"

#include <malloc.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "job/child.hpp"
#include "job/control.hpp"
#include "job/environment.hpp"
#include "job/input_queue.hpp"
#include "job/viewers.hpp"
#include "os/bytes.hpp"
#include "os/pty.hpp"
#include "os/signals.hpp"

namespace perdix::job {

using namespace std::chrono_literals;
using terminal::Size;

namespace {

constexpr Size kDefaultSize{120, 40};
constexpr std::size_t kMaxBacklog = std::size_t{64} << 10;
// A terminal gives 4 KiB at most for each read. In a flood they are gathered into one record, since the drain's and the
// viewers' costs go by records. Anything shorter goes at once.
constexpr std::size_t kFloodBytes = 1024;
constexpr ssize_t kFullRead = 4095;
constexpr auto kGatheringTime = 1ms;
constexpr auto kRestAfter = 250ms;  // The last of a flood.
using ReadBuffer = std::array<char, Recorder::kRecordBytes>;
// The drain does not say when it has made room.
constexpr os::Clock::duration kMinBackoff = 100us;
constexpr os::Clock::duration kMaxBackoff = 100ms;

/// The holder leads the terminal's session, and the job is its foreground group. If the job led it, its exit would hang
/// up a `tee` that has yet to write its last lines, or a program that is saving while its launch script has died.
os::Command command_on(const os::Pty& pty, const Order& order) {
  const int slave = pty.slave.get();
  if (ioctl(slave, TIOCSCTTY, 0) != 0) os::fail("cannot take control of", pty.path.native());
  return {.arguments = order.command,
          .variables = {"TERM=xterm-256color"},
          .input = slave,
          .output = slave,
          .errors = slave,
          .has_own_group = true,
          .takes_foreground = true};
}

class Holder final : Control::Handler {
 public:
  Holder(const Order& order, Size size, const std::optional<termios>& modes, const Viewers::Launcher& launcher)
      : pty_(os::open_pty(size.columns, size.rows, modes)),
        recorder_(order, size),
        control_(recorder_.listener(), *this),
        job_(command_on(pty_, order), order.preload, recorder_),
        viewers_(control_, recorder_.scanner(), launcher) {}

  HeldJob held() const { return {recorder_.key(), recorder_.name()}; }

  void run() {
    std::optional<int> status;
    while (!status) status = step();
    if (read_tail()) linger(*status);
    const bool is_cut_short = job_.lingers() && !has_closed_;
    hang_up();
    viewers_.finish();
    recorder_.finish({.reason = is_cut_short ? kCutShort : "", .exit = status, .killed = job_.was_killed()});
  }

 private:
  /// Records the processes that the job has left behind, until they close the terminal or it is hung up.
  void linger(int status) {
    job_.linger();
    recorder_.note_exit(status, job_.was_killed());
    while ((pty_.master && !has_closed_) || job_.is_being_ended()) step();
  }

  std::optional<int> step() {
    if (recorder_.has_room()) recorder_.record({});
    std::string answers = viewers_.serve();
    // A job that asks and never reads must not fill the holder.
    if (!answers.empty() && input_queue_.backlog(0) < kMaxBacklog) input_queue_.add({.bytes = std::move(answers)});
    const InputQueue::Wait typing = input_queue_.type(pty_);
    const bool has_room = recorder_.has_room();
    backoff_ = has_room ? kMinBackoff : std::min(2 * backoff_, kMaxBackoff);
    const auto wanted = static_cast<short>((has_room ? POLLIN : 0) | (typing.for_room ? POLLOUT : 0));
    // Once nobody has the terminal open, it is reported whatever is asked for.
    const int terminal = (has_room && !has_closed_) || pty_.slave ? pty_.master.get() : -1;
    std::array<pollfd, 2> events{{{terminal, wanted, 0}, {signals_.fd(), POLLIN, 0}}};
    os::Timeout timeout = os::sooner(typing.timeout, rest_when_due());
    for (const os::Timeout other : {viewers_.timeout(), job_.timeout(), recorder_.timeout()}) {
      timeout = os::sooner(timeout, other);
    }
    control_.serve(events, has_room ? timeout : os::sooner(timeout, backoff_));

    if (has_room && pty_.master && (events[0].revents & (POLLIN | POLLHUP)) != 0) has_closed_ = !read_output();
    if (events[1].revents == 0 && !job_.timeout()) return std::nullopt;
    while (const std::optional<int> signal = signals_.take()) {
      if (signal != SIGCHLD) job_.signal_all(*signal);
    }
    const std::optional<int> status = job_.poll();
    // There is no shell to bring a job back after Ctrl-Z. Some programs answer that key with SIGSTOP.
    const std::optional<int> stop = job_.take_stop();
    const bool is_by_key = input_queue_.has_just_suspended() && !job_.is_being_ended();
    if (stop && (stop != SIGSTOP || is_by_key)) job_.signal_all(SIGCONT);
    return status;
  }

  /// Gives back the memory that a flood took, since there may be hundreds of idle holders. Returns the time until then.
  os::Timeout rest_when_due() {
    if (!rest_due_) return std::nullopt;
    if (const auto left = *rest_due_ - os::Clock::now(); left > 0ms) return left;
    rest_due_.reset();
    recorder_.rest();
    buffer_.reset();
    malloc_trim(0);
    buffer_ = std::make_unique_for_overwrite<ReadBuffer>();
    return std::nullopt;
  }

  /// How much it has recorded, or nothing once no process has the terminal open.
  std::optional<std::size_t> read_output() {
    std::size_t size = 0;
    bool is_open = true;
    for (const auto deadline = os::Clock::now() + kGatheringTime; size < buffer_->size();) {
      const ssize_t count = read(pty_.master.get(), buffer_->data() + size, buffer_->size() - size);
      is_open = count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
      size += std::max<ssize_t>(count, 0);
      if (!is_open || size < kFloodBytes) break;
      rest_due_ = deadline + kRestAfter;
      const auto left = deadline - os::Clock::now();
      if (left <= 0ms || (count < kFullRead && !os::wait_for(pty_.master.get(), POLLIN, left))) break;
    }
    const detail::u64 at = recorder_.scanner().position();
    const std::string_view output(buffer_->data(), size);
    viewers_.is_echo(output) ? recorder_.record_echo(output) : recorder_.record(output);
    viewers_.echo(at, output);
    return is_open || size != 0 ? std::optional(size) : std::nullopt;
  }

  /// Reads all that the job wrote. Returns whether some process still has the terminal open a moment after its exit.
  bool read_tail() {
    pty_.slave.reset();
    const auto deadline = os::Clock::now() + kTimeForStragglers;
    std::size_t total = 0;
    while (const std::optional<std::size_t> size = read_output()) {
      total += *size;
      const auto left = deadline - os::Clock::now();
      if (left <= 0ms && (*size == 0 || total > kMaxBufferedBytes)) return true;
      if (*size == 0) os::wait_for(pty_.master.get(), POLLIN, left);
    }
    return false;
  }

  void on_message(PeerId peer, const protocol::Message& message) override {
    if (const auto* keys = std::get_if<protocol::Keys>(&message)) {
      viewers_.on_keys(peer);
      follow_viewers();
      input_queue_.add({peer, std::string(keys->bytes)});
    } else if (const auto* resize = std::get_if<protocol::Resize>(&message)) {
      viewers_.on_resize(peer, terminal::Screen::bounded({resize->columns, resize->rows}));
      follow_viewers();
    } else if (const auto* focus = std::get_if<protocol::Focus>(&message)) {
      viewers_.on_focus(peer, focus->has_focus);
    } else if (const auto* told = std::get_if<protocol::Colours>(&message)) {
      viewers_.on_colours(peer, told->colours);
    } else if (std::holds_alternative<protocol::Repaint>(message)) {
      if (const std::optional<pid_t> group = foreground()) kill(-*group, SIGWINCH);
    } else if (const auto* pasted = std::get_if<protocol::Pasted>(&message)) {
      pastes_[peer] = pasted->bytes;
    } else if (const auto* request = std::get_if<protocol::Send>(&message)) {
      send(peer, *request);
    } else if (const auto* signal = std::get_if<protocol::Signal>(&message)) {
      job_.signal_on_request(*signal, foreground());
      control_.answer(peer, protocol::Done{});
    } else if (std::holds_alternative<protocol::Stop>(message)) {
      if (recorder_.has_room()) read_output();
      job_.note_request(SIGHUP);
      hang_up();
    } else {
      throw Error("the message is not for a job");
    }
  }

  void on_leave(PeerId peer) override {
    pastes_.erase(peer);
    input_queue_.give_up(peer);
    viewers_.on_leave(peer);
    follow_viewers();
  }

  bool has_room_for(PeerId peer) const override { return input_queue_.backlog(peer) < kMaxBacklog; }

  void follow_viewers() {
    const Size size = viewers_.size().value_or(recorder_.scanner().size());
    if (size == recorder_.scanner().size() || !pty_.master) return;
    if (recorder_.has_room()) read_output();  // That was drawn for the old size.
    recorder_.scanner().resize(size);
    if (recorder_.has_room()) recorder_.record({});
    os::set_size(pty_.master, size.columns, size.rows);
  }

  void send(PeerId peer, const protocol::Send& request) {
    if (!pty_.master) throw Error("the job's terminal has been hung up");
    const std::string text = std::move(pastes_[peer]);
    pastes_.erase(peer);
    std::vector<InputQueue::Step> steps = plan_send(text, request, recorder_.scanner().modes());
    steps.insert(steps.begin(), {.first = [this] { return mark_send(); }});
    steps.push_back({.first = [this, peer] {
      control_.answer(peer, protocol::Done{});
      return true;
    }});
    for (InputQueue::Step& step : steps) {
      step.peer = peer;
      step.is_sent = true;
      input_queue_.add(std::move(step));
    }
  }

  /// Whoever waits for a reply must find the mark in history, and after it nothing that was written before.
  bool mark_send() {
    for (std::size_t total = 0; total <= kMaxBufferedBytes && recorder_.has_room();) {
      const std::size_t size = read_output().value_or(0);
      total += size;
      if (size == 0) break;
    }
    if (!recorder_.has_room()) return false;
    recorder_.scanner().note_send();
    recorder_.record({});
    return true;
  }

  /// The terminal remembers the number of a group that has gone, which a stranger may have by now.
  std::optional<pid_t> foreground() const {
    const pid_t group = tcgetpgrp(pty_.master.get());
    if (group <= 0 || group == getpid()) return std::nullopt;
    const pid_t session = getsid(group);
    return session < 0 || session == getpid() ? std::optional(group) : std::nullopt;
  }

  /// Closing the terminal signals only the holder.
  void hang_up() {
    if (!pty_.master) return;
    const std::optional<pid_t> group = foreground();
    job_.forget_outputs();
    pty_.master.reset();
    for (const int signal : {SIGHUP, SIGCONT}) {
      job_.signal_all(signal);
      if (group && group != job_.id() && !job_.lingers()) kill(-*group, signal);
    }
  }

  os::Signals signals_{{SIGCHLD, SIGINT, SIGTERM}};
  os::Pty pty_;  // Its slave stays open, so that a job may close its own descriptors and open the terminal again.
  Recorder recorder_;
  Control control_;
  Child job_;
  bool has_closed_ = false;  // By the last process that had the terminal open.
  InputQueue input_queue_;
  Viewers viewers_;
  std::map<PeerId, std::string> pastes_;
  os::Clock::duration backoff_ = kMinBackoff;
  std::unique_ptr<ReadBuffer> buffer_ = std::make_unique_for_overwrite<ReadBuffer>();
  std::optional<os::Clock::time_point> rest_due_;
};

/// Then comes the job's name, or what went wrong.
struct Report {
  detail::u64 producer = 0;
  detail::u32 stream = 0;
  int status = 0;
};

[[noreturn]] void run_holder(os::Fd to_starter, const Order& order, Size size, const std::optional<termios>& modes,
                             bool is_viewed) {
  const auto report = [&to_starter](const Report& outcome, const std::string& text) {
    const std::string bytes = std::string(os::bytes_of(outcome)) + text;
    // A starter that has gone needs no report.
    if (to_starter) os::retry([&] { return write(to_starter.get(), bytes.data(), bytes.size()); });
    to_starter.reset();
  };
  try {
    os::leave_session(to_starter);
    std::signal(SIGHUP, SIG_IGN);  // It comes when the holder closes the terminal.
    prctl(PR_SET_NAME, "perdix-holder");
    const Viewers::Launcher launcher{is_viewed, Palette::from_environment()};
    forget_launchers_terminal();
    Holder holder(order, size, modes, launcher);
    const HeldJob held = holder.held();
    report({held.key.producer, held.key.stream}, held.name);
    holder.run();
  } catch (const CannotStart& error) {
    report({.status = error.status()}, error.what());
  } catch (const std::exception& error) {
    report({.status = 1}, error.what());
  }
  std::_Exit(0);
}

}  // namespace

Size first_size(std::optional<Size> callers) {
  return callers && callers->columns > 0 && callers->rows > 0 ? terminal::Screen::bounded(*callers) : kDefaultSize;
}

HeldJob hold(const Order& order, Size size, const std::optional<termios>& modes, bool is_viewed) {
  os::Pipe pipe = os::make_pipe();
  if (os::fork_orphan()) run_holder(std::move(pipe.writing), order, size, modes, is_viewed);
  pipe.writing.reset();
  std::array<char, PIPE_BUF> buffer{};
  const std::string_view said = os::read_some(pipe.reading.get(), buffer, "the holder's report");
  if (said.size() < sizeof(Report)) throw Error("the job's holder died while starting");
  const auto report = os::load<Report>(said);
  const std::string text(said.substr(sizeof report));
  if (report.status != 0) throw CannotStart(text, report.status);
  return {{report.producer, report.stream}, text};
}

}  // namespace perdix::job
