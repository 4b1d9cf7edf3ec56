#include "cli/jobs/inline_view.hpp"

#include <unistd.h>

#include <array>

#include "cli/jobs/common.hpp"
#include "cli/jobs/keyboard.hpp"
#include "cli/output.hpp"
#include "job/relay.hpp"
#include "ring/assembler.hpp"
#include "streams/name.hpp"
#include "text/harmless.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

namespace {

// The job does not wait for the terminal. One that falls this far behind skips ahead, or Ctrl-C would seem to do
// nothing.
constexpr detail::u64 kMostBehind = detail::u64{16} << 20;
constexpr std::size_t kMostHeldBytes = std::size_t{1} << 20;
constexpr std::size_t kBytesBetweenKeys = std::size_t{64} << 10;
constexpr std::string_view kEndOfFile = "\x04";

/// Types a pipe's or a file's contents into the job, and then its end.
class PipedInput {
 public:
  explicit PipedInput(streams::Key job) : remote_(protocol::Instance::from_environment(), job) {}

  pollfd waiting() const {
    if (remote_.waiting_fd() >= 0) return {remote_.waiting_fd(), POLLOUT, 0};
    return {has_ended_ ? -1 : STDIN_FILENO, POLLIN, 0};
  }

  void pass_on() {
    remote_.flush();
    if (has_ended_ || remote_.waiting_fd() >= 0 || !os::wait_for(STDIN_FILENO, POLLIN, 0ms)) return;
    std::array<char, 4096> buffer{};
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0 && errno == EAGAIN) return;
    has_ended_ = count <= 0;
    if (has_ended_ && in_line_) remote_.post(protocol::Keys{kEndOfFile});  // The first only ends the line.
    remote_.post(protocol::Keys{has_ended_ ? kEndOfFile : std::string_view(buffer.data(), count)});
    in_line_ = !has_ended_ && buffer.at(count - 1) != '\n';
  }

 private:
  protocol::Remote remote_;
  bool in_line_ = false;
  bool has_ended_ = false;
};

class InlineView {
 public:
  explicit InlineView(const job::Held& held)
      : job_{.key = held.key, .definition = {.name = held.name}},
        screen_(screen_size()),
        has_keyboard_(screen_ && is_in_foreground()),
        tty_(has_keyboard_ ? Tty::Mode::raw : Tty::Mode::quiet),
        subscription_(request()) {
    if (screen_) relay_.emplace(job::first_size(screen_));
    if (has_keyboard_) keyboard_.emplace(job_, false);
    if (isatty(STDIN_FILENO) == 0) piped_.emplace(job_.key);
  }
  InlineView(const InlineView&) = delete;
  InlineView& operator=(const InlineView&) = delete;

  ~InlineView() {
    try {
      if (relay_) relay_->leave(out_);
      print(out_);
    } catch (const std::exception&) {
      return;  // The terminal has gone.
    }
  }

  /// Nothing if the user has detached.
  std::optional<streams::Ending> run() {
    for (;;) {
      bool has_more = true;
      while (has_more && !ending_ && out_.size() < kBytesBetweenKeys) has_more = read();
      const std::string out = std::exchange(out_, {});
      print(out);
      if (ending_ || !wait(has_more)) return ending_;
    }
  }

 private:
  protocol::Read request() const {
    protocol::Read read = following({job_});
    if (screen_) read.most_behind = kMostBehind;
    return read;
  }

  bool read() {
    const std::optional<protocol::Message> message = subscription_.poll();
    if (!message) return false;
    if (std::holds_alternative<protocol::Done>(*message)) throw Error("the job's stream has been deleted");
    if (const auto* event = std::get_if<streams::Event>(&*message)) take(*event);
    return true;
  }

  void take(const streams::Event& event) {
    const ring::Assembler::Sink show = [this](const ring::Record& record) {
      if (relay_) {
        relay_->feed(record.text, out_);
      } else {
        out_ += record.text;
      }
    };
    if (const auto* frames = std::get_if<streams::Frames>(&event.what)) assembler_.feed(frames->bytes, show);
    if (const auto* gap = std::get_if<streams::Gap>(&event.what)) note(*gap);
    if (const auto* ending = std::get_if<streams::Ending>(&event.what)) ending_ = *ending;
    const auto* checkpoint = std::get_if<streams::Checkpoint>(&event.what);
    if (checkpoint == nullptr || !relay_) return;
    if (std::exchange(after_gap_, false)) relay_->resume(checkpoint->modes, out_);
    if (std::exchange(calls_, checkpoint->calls) != checkpoint->calls) {
      protocol::look_at(protocol::Instance::from_environment(), job_.key);
    }
  }

  void note(const streams::Gap& gap) {
    const bool was_skipped = gap.reason == "skipped";
    const std::string words =
        was_skipped ? size_text(gap.missing.bytes) + " skipped to keep up; 'perdix cat' has it all" : describe(gap);
    if (!relay_) {
      complain(job_.title() + ": " + words);
      return;
    }
    relay_->leave(out_);
    out_ += "[perdix: " + text::printable(words) + "]\r\n";
    after_gap_ = true;
    if (keyboard_) keyboard_->ask_for_repaint();
  }

  /// False if the user has detached.
  bool wait(bool has_more) {
    const pollfd input_fd = keyboard_ ? keyboard_->waiting() : (piped_ ? piped_->waiting() : pollfd{-1, 0, 0});
    const os::Timeout timeout = os::sooner(subscription_.timeout(), keyboard_ ? keyboard_->timeout() : std::nullopt);
    const Tty::Input input = tty_.wait({{subscription_.fd(), POLLIN, 0}, input_fd}, has_more ? 0ms : timeout);
    if (input.resized && relay_) relay_->resize(job::first_size(screen_size()));
    if (piped_) piped_->pass_on();
    return !keyboard_ || keyboard_->take(input);
  }

  streams::Info job_;
  std::optional<terminal::Size> screen_;
  bool has_keyboard_;
  Tty tty_;
  Subscription subscription_;
  std::optional<job::Relay> relay_;  // Anything but a terminal gets the job's bytes as they are.
  std::optional<JobKeyboard> keyboard_;
  std::optional<PipedInput> piped_;
  ring::Assembler assembler_{kMostHeldBytes};
  std::string out_;
  std::optional<streams::Ending> ending_;
  detail::u64 calls_ = 0;
  bool after_gap_ = false;
};

}  // namespace

int view_inline(const job::Held& held) {
  const std::optional<streams::Ending> ending = InlineView(held).run();
  if (!ending) {
    complain("detached from " + streams::quoted(held.name) + ", which goes on; 'perdix attach' shows it again");
    return 0;
  }
  if (!ending->reason.empty()) complain(held.name + ": " + describe(*ending));
  return exit_status(*ending);
}

}  // namespace perdix::cli
