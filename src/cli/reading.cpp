#include "cli/reading.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "cli/archive.hpp"
#include "cli/merger.hpp"
#include "cli/output.hpp"
#include "cli/subscription.hpp"
#include "os/clock.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

namespace {

// Under a flood there is always another message, so the screen and signals are seen to by the clock.
constexpr auto kBusyInterval = 20ms;

class Reading {
 public:
  Reading(const protocol::Read& request, Printer& printer, Tty* tty, const Archive* archive)
      : printer_(printer), merger_(printer), tty_(tty) {
    if (archive != nullptr) {
      archived_.emplace(*archive, request);
    } else {
      subscription_.emplace(request);
    }
  }

  detail::u64 run() {
    try {
      while (step()) {
      }
    } catch (const Error&) {
      finish();  // What came before the failure is good.
      throw;
    } catch (const Interrupted& interruption) {
      if (interruption.signal() != SIGPIPE && interruption.signal() != SIGHUP) printer_.finish();
      throw;
    }
    finish();
    return since_;
  }

 private:
  void finish() {
    merger_.finish();
    printer_.finish();
  }

  /// False when the reading is over.
  bool step() {
    const std::optional<protocol::Message> message = archived_ ? archived_->next() : subscription_->poll();
    if (!message) {
      pause(patience());
      return true;
    }
    caught_up_ = std::holds_alternative<protocol::CaughtUp>(*message);
    if (const auto* event = std::get_if<streams::Event>(&*message)) merger_.push(*event);
    if (const auto* info = std::get_if<streams::Info>(&*message)) merger_.add(*info);
    if (const auto* begin = std::get_if<protocol::Begin>(&*message)) since_ = begin->time;
    if (caught_up_) merger_.release();
    if (std::holds_alternative<protocol::Done>(*message)) return false;
    if (os::Clock::now() - paused_at_ >= kBusyInterval) pause(0ms);
    return true;
  }

  /// How long to wait for the next message.
  os::Timeout patience() { return os::sooner(subscription_->timeout(), caught_up_ ? printer_.idle() : std::nullopt); }

  void pause(os::Timeout timeout) {
    printer_.flush();
    const int daemon = subscription_ ? subscription_->fd() : -1;
    Tty::Input input;
    if (tty_ != nullptr) {
      input = tty_->wait({{daemon, POLLIN, 0}}, timeout);
    } else {
      // A follower with nothing to write would otherwise never learn that its reader has gone.
      std::array<pollfd, 2> events{{{daemon, POLLIN, 0}, {STDOUT_FILENO, 0, 0}}};
      os::wait_for_any(events, timeout);
      if ((events[1].revents & POLLNVAL) != 0) throw Error("standard output is closed");
      if (events[1].revents != 0) throw Interrupted(SIGPIPE);
    }
    if (const auto size = input.resized ? screen_size() : std::nullopt) printer_.resize(*size);
    paused_at_ = os::Clock::now();
  }

  std::optional<Subscription> subscription_;
  std::optional<ArchiveFeed> archived_;  // In its place. It never has to be waited for.
  Printer& printer_;
  Merger merger_;
  Tty* tty_;
  detail::u64 since_ = 0;
  bool caught_up_ = false;
  os::Clock::time_point paused_at_ = os::Clock::now();
};

}  // namespace

detail::u64 read(const protocol::Read& request, Printer& printer, Tty* tty, const Filter& filter,
                 const Archive* archive) {
  if (filter.passes_all()) return Reading(request, printer, tty, archive).run();
  return Reading(request, *make_filtering_printer(filter, printer), tty, archive).run();
}

}  // namespace perdix::cli
