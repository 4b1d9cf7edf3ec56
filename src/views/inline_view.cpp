#include "views/views.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "client/jobs.hpp"
#include "job/passthrough.hpp"
#include "os/process.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"
#include "text/sanitizer.hpp"
#include "views/echo_filter.hpp"
#include "views/interleaver.hpp"
#include "views/keyboard.hpp"
#include "views/presence.hpp"
#include "views/showing.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

// The job does not wait for the terminal. One that falls this far behind skips ahead, or Ctrl-C would seem to do
// nothing.
constexpr detail::u64 kMaxUnshown = detail::u64{16} << 20;
constexpr std::size_t kMaxHeldBytes = std::size_t{1} << 20;
constexpr std::size_t kBytesBetweenKeys = std::size_t{64} << 10;
// After Ctrl-C, for kernel lines that the terminal has yet to show.
constexpr auto kTimeAfterInterrupt = 1s;
// Some terminals answer the request for focus events with one, which must not reach the shell after a short job.
constexpr auto kTimeBeforeFocusEvents = 250ms;
constexpr char kInterrupt = 0x03;
constexpr std::string_view kEndOfFile = "\x04";

/// Types a pipe's or a file's contents into the job. A terminal's end of input counts for one read only, and is lost on
/// a program that has yet to set its modes, so that is then typed again and again.
class PipedInput {
 public:
  explicit PipedInput(streams::Key job) : remote_(protocol::Instance::from_environment(), job) {}

  pollfd waiting() const {
    if (remote_.waiting_fd() >= 0) return {remote_.waiting_fd(), POLLOUT, 0};
    return {end_due_ ? -1 : STDIN_FILENO, POLLIN, 0};
  }

  os::Timeout timeout() const {
    return end_due_ && remote_.waiting_fd() < 0 ? os::Timeout(*end_due_ - os::Clock::now()) : std::nullopt;
  }

  void pass_on() {
    remote_.flush();
    if (remote_.waiting_fd() >= 0) return;
    if (!end_due_ && os::wait_for(STDIN_FILENO, POLLIN, 0ms)) {
      std::array<char, 4096> buffer{};
      const ssize_t count = ::read(STDIN_FILENO, buffer.data(), buffer.size());
      if (count > 0) remote_.post(protocol::Keys{std::string_view(buffer.data(), count)});
      if (count == 0 || (count < 0 && errno != EAGAIN)) end_due_ = os::Clock::now();
    }
    if (!end_due_ || os::Clock::now() < *end_due_) return;
    remote_.post(protocol::Keys{kEndOfFile});
    end_due_ = os::Clock::now() + pause_;
    pause_ = std::min<os::Clock::duration>(2 * pause_, 1s);
  }

 private:
  protocol::JobConnection remote_;
  client::Deadline end_due_;
  os::Clock::duration pause_ = 20ms;
};

/// Whether somebody may be waiting for the descriptor to be closed.
bool has_reader(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

protocol::Read request_for(streams::Key job) {
  protocol::Read read = client::read_of({{.key = job}}, protocol::Follow::until_ended);
  if (output::screen_size()) read.max_behind = kMaxUnshown;
  return read;
}

class InlineView final : private client::Consumer {
 public:
  enum class Input {
    keyboard,
    piped,  // Standard input, unless that is a terminal.
    none,   // The job has exited, and the view goes on until its stream ends.
  };

  InlineView(const job::HeldJob& held, client::Reader& reader, KernelFollower* kernels, Input input)
      : job_{.key = held.key, .definition = {.name = held.name}},
        screen_(output::screen_size()),
        tty_(input == Input::keyboard ? output::Tty::Mode::raw : output::Tty::Mode::untouched,
             [key = held.key](int signal) {
               protocol::JobConnection(protocol::Instance::from_environment(), key)
                   .post(protocol::Signal{.number = signal, .is_passed_on = true});
             }),
        reader_(reader),
        is_late_(input == Input::none) {
    reader_.decode_into(*this, {.max_unfinished_bytes = kMaxHeldBytes});
    if (screen_) passthrough_.emplace(job::first_size(screen_), input == Input::keyboard);
    if (kernels != nullptr) {
      // With no threads, since late output is shown by a fork of this process.
      interleaver_.emplace(*kernels,
                           Interleaver::Sinks{[this](std::string_view bytes) { show(bytes); },
                                              [this](std::string_view text) { show_kernel_text(text); },
                                              [this](const std::string& words) { show_kernel_note(words); }},
                           0);
    }
    if (input == Input::keyboard) {
      keyboard_.emplace(job_, false);
      focus_events_due_ = os::Clock::now() + kTimeBeforeFocusEvents;
    }
    if (input == Input::piped && isatty(STDIN_FILENO) == 0) piped_.emplace(job_.key);
    if (is_late_ && (has_reader(STDOUT_FILENO) || has_reader(STDERR_FILENO)))
      leaves_by_ = shown_at_ + client::kLongestLateOutput;
  }

  ~InlineView() override {
    try {
      if (interleaver_) interleaver_->flush_output();
      if (passthrough_) passthrough_->leave(out_);
      output::print(out_);
    } catch (const std::exception&) {
      return;  // The terminal has gone.
    }
  }

  bool was_interrupted() const { return was_interrupted_; }
  /// Whether the job's stream goes on after its exit.
  bool lingers() const { return lingers_; }

  /// Nothing if the user has detached, or late output is holding up a reader.
  std::optional<streams::Ending> run() {
    for (;;) {
      if (keyboard_) take_from_holder();
      bool has_more = true;
      while (has_more && !is_over() && out_.size() < kBytesBetweenKeys) has_more = step();
      if (leaves_by_ && !out_.empty()) shown_at_ = os::Clock::now();
      if (focus_events_due_ && os::Clock::now() >= *focus_events_due_) passthrough_->report_focus(out_);
      flush();
      if (keyboard_) keyboard_->follow(passthrough_->modes(), [this] { return has_focus(); });
      if (is_flagged_ && ((keyboard_ && keyboard_->was_used()) || presence_.is_watched())) clear_flag();
      if (is_over() || !wait(has_more)) return ending_;
    }
  }

 private:
  bool is_over() const { return ending_ && (!interleaver_ || interleaver_->is_settled()); }
  bool reads_job() const { return !ending_ && !(interleaver_ && interleaver_->is_full()); }

  void flush() {
    output::print(out_);
    out_.clear();
  }

  /// Yanks come through history like all else, since a short job has ended before its viewer reaches the holder.
  void take_from_holder() {
    keyboard_->receive({.query = [this](std::string_view escapes) { out_ += escapes; },
                        .echo =
                            [this](const protocol::Echo& echo) {
                              if (!interleaver_) show(echoes_.from_holder(echo));
                            }});
    flush();
  }

  bool has_focus() {
    passthrough_->report_focus(out_);
    flush();
    return presence_.has_focus();
  }

  void clear_flag() {
    protocol::look_at(protocol::Instance::from_environment(), job_.key);
    is_flagged_ = false;
  }

  /// False if there was nothing to do. The job's output is read first, so that later kernel lines do not overtake it.
  bool step() {
    if (reads_job() && read()) {
      if (ending_ && interleaver_) settle_kernels();
      return true;
    }
    return interleaver_ && interleaver_->step();
  }

  void settle_kernels() {
    interleaver_->settle();
    piped_.reset();
    if (keyboard_) keyboard_->disconnect();
    if (was_interrupted_ && ending_->exit == 128 + SIGINT) kernels_due_ = os::Clock::now() + kTimeAfterInterrupt;
  }

  void show(std::string_view bytes) {
    if (passthrough_) {
      passthrough_->feed(bytes, out_);
    } else {
      out_ += bytes;
    }
  }

  /// As the job's terminal would have translated it.
  void show_kernel_text(std::string_view text) {
    std::string translated;
    for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1)) {
      translated.append(text.substr(0, end)).append("\r\n");
    }
    show(translated.append(text));
  }

  void show_kernel_note(const std::string& words) {
    if (passthrough_) return show("[perdix: " + text::printable(words) + "]\r\n");
    flush();
    output::complain(words);
  }

  bool read() {
    const std::optional<protocol::Message> message = reader_.poll();
    if (!message) return false;
    if (reader_.is_done()) throw Error("its stream has been deleted");
    reader_.decode(*message);
    // On a full disk no checkpoint comes, and only the stream's state has the status.
    if (const streams::Info* info = client::info_in(*message)) exit_ = info->exit();
    has_caught_up_ = reader_.is_caught_up();
    if (exit_ && has_caught_up_) leave_behind(*exit_);
    return true;
  }

  void leave_behind(int status) {
    if (is_late_) return;
    ending_ = {.exit = status};
    lingers_ = true;
  }

  void record(std::size_t /*stream*/, const records::Record& record) override {
    if (interleaver_) {
      interleaver_->add(record.text, record.time);
    } else {
      show(echoes_.from_history(record.text));
    }
  }

  void end(std::size_t /*stream*/, const streams::Ending& ending) override { ending_ = ending; }

  void checkpoint(std::size_t /*stream*/, const streams::Checkpoint& checkpoint) override {
    if (checkpoint.exit) leave_behind(*checkpoint.exit);
    echoes_.checkpoint(checkpoint);
    if (!passthrough_) return;
    if (std::exchange(after_gap_, false)) passthrough_->resume(checkpoint.modes, out_);
    is_flagged_ |= std::exchange(calls_, checkpoint.calls) != checkpoint.calls;
  }

  void gap(std::size_t /*stream*/, const streams::Gap& gap) override {
    if (interleaver_) interleaver_->flush_output();
    echoes_.gap();
    const bool was_skipped = gap.reason == "skipped";
    const std::string words =
        was_skipped ? output::size_text(gap.missing.bytes) + " skipped to keep up; 'perdix cat' has it all"
                    : describe(gap);
    if (!passthrough_) {
      output::complain(job_.title() + ": " + words);
      return;
    }
    passthrough_->leave(out_);
    out_ += "[perdix: " + text::printable(words) + "]\r\n";
    after_gap_ = true;
    if (keyboard_) keyboard_->ask_for_repaint();
  }

  /// How much longer it stays for late output. What has come already is shown in any case.
  os::Timeout time_left() const {
    if (!leaves_by_ || !has_caught_up_) return std::nullopt;
    return std::min(*leaves_by_, shown_at_ + client::kLongestLateSilence) - os::Clock::now();
  }

  /// False if the view is to be left.
  bool wait(bool has_more) {
    const os::Timeout left = time_left();
    if (left && *left <= 0ms && !has_more) return false;
    const pollfd input_fd = keyboard_ ? keyboard_->waiting() : (piped_ ? piped_->waiting() : pollfd{-1, 0, 0});
    std::vector<pollfd> events{{reads_job() ? reader_.waiting().fd : -1, POLLIN, 0}, input_fd};
    os::Timeout timeout = keyboard_ ? keyboard_->timeout() : (piped_ ? piped_->timeout() : std::nullopt);
    if (reads_job()) timeout = os::sooner(timeout, reader_.timeout());
    timeout = os::sooner(timeout, presence_.timeout());
    if (const auto now = os::Clock::now(); focus_events_due_ && !passthrough_->reports_focus())
      timeout = os::sooner(timeout, std::max(*focus_events_due_ - now, 0ns));
    if (interleaver_) {
      std::ranges::copy(interleaver_->waiting(), std::back_inserter(events));
      timeout = os::sooner(timeout, interleaver_->timeout());
    }
    const output::Tty::Input input = tty_.wait(events, has_more ? 0ms : os::sooner(timeout, left));
    presence_.observe(input.typed);
    if (input.resized && passthrough_) passthrough_->resize(job::first_size(output::screen_size()));
    if (piped_) piped_->pass_on();
    was_interrupted_ |= input.typed.find(kInterrupt) != std::string_view::npos;
    const bool is_overdue = has_more && kernels_due_ && os::Clock::now() >= *kernels_due_;
    const bool stays = (!keyboard_ || keyboard_->take(input)) && !is_overdue;
    if (!stays && ending_) {
      show_kernel_note("the last kernel lines are skipped; 'perdix cat' has them all");
    }
    return stays;
  }

  streams::Info job_;
  std::optional<terminal::Size> screen_;
  output::Tty tty_;
  client::Reader& reader_;
  bool is_late_;
  std::optional<job::Passthrough> passthrough_;  // Anything but a terminal gets the job's bytes as they are.
  std::optional<JobKeyboard> keyboard_;
  std::optional<PipedInput> piped_;
  std::optional<Interleaver> interleaver_;
  EchoFilter echoes_;
  Presence presence_;
  client::Deadline focus_events_due_;
  bool is_flagged_ = false;
  client::Deadline kernels_due_;
  std::string out_;
  std::optional<streams::Ending> ending_;
  std::optional<int> exit_;
  detail::u64 calls_ = 0;
  bool after_gap_ = false;
  bool lingers_ = false;
  bool has_caught_up_ = is_late_;  // The view before it may have taken that message.
  os::Clock::time_point shown_at_ = os::Clock::now();
  client::Deadline leaves_by_;
  bool was_interrupted_ = false;
};

/// Leaves a process that shows what the job's leftovers write, as they would have done themselves without perdix.
void show_late_output(const job::HeldJob& held, client::Reader& reader, KernelFollower* kernels) {
  try {
    if (!os::fork_orphan()) return;
  } catch (const os::SystemError& error) {
    output::complain(std::string(error.what()) + "; 'perdix cat -f' shows the rest of " + streams::quoted(held.name));
    return;
  }
  try {
    // The claim on the terminal goes too.
    const os::Fd output = os::Fd::copy_of(STDOUT_FILENO);
    const os::Fd errors(fcntl(STDERR_FILENO, F_DUPFD, STDERR_FILENO + 1));  // It may be closed.
    std::vector<int> kept{reader.waiting().fd, output.get(), errors.get()};
    if (kernels != nullptr) std::ranges::transform(kernels->waiting(), std::back_inserter(kept), &pollfd::fd);
    os::close_all_but(kept);
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
    if (!InlineView(held, reader, kernels, InlineView::Input::none).run())
      output::complain(client::describe_leftovers(held.name));
  } catch (const std::exception&) {
    std::_Exit(1);  // Its reader or the daemon has gone.
  }
  std::_Exit(0);
}

}  // namespace

job::Exit view_inline(const job::HeldJob& held, KernelFollower* kernels, bool has_keyboard) try {
  std::optional<Showing> showing;
  if (has_keyboard) showing.emplace(held.key, held.name);
  client::Reader reader(request_for(held.key));
  std::optional<InlineView> view(std::in_place, held, reader, kernels,
                                 has_keyboard ? InlineView::Input::keyboard : InlineView::Input::piped);
  const std::optional<streams::Ending> ending = view->run();
  const bool was_interrupted = view->was_interrupted();
  const bool lingers = view->lingers();
  view.reset();
  showing.reset();
  if (lingers) show_late_output(held, reader, kernels);
  if (!ending) {
    output::complain("detached from " + streams::quoted(held.name) +
                     ", which goes on; 'perdix attach' shows it again, and 'perdix wait' gives its status");
    return {job::kStatusUnknown};
  }
  if (!ending->exit) throw Error(ending->reason.empty() ? "its stream has been deleted" : describe(*ending));
  if (ending->killed || !ending->reason.empty()) output::complain(held.name + ": " + describe(*ending));
  return {*ending->exit, was_interrupted};
} catch (const Error& error) {
  output::complain("the status of " + streams::quoted(held.name) + " is unknown: " + error.what());
  return {job::kStatusUnknown};
}

}  // namespace perdix::views
