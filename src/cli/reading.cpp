#include "cli/reading.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "cli/archive.hpp"
#include "cli/merger.hpp"
#include "cli/named_cursor.hpp"
#include "cli/output.hpp"
#include "cli/subscription.hpp"
#include "os/clock.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

namespace {

// Under a flood there is always another message, so the screen and signals are seen to by the clock.
constexpr auto kBusyInterval = 20ms;
// A socket that has run dry for less than this is no reason to let the threads that render run dry too.
constexpr auto kTimeForNextChunk = 1ms;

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

  void run(NamedCursor& cursor, Printer& last) {
    cursor_ = &cursor;
    signals_.emplace(std::vector{SIGINT, SIGTERM, SIGHUP});
    cursor.attach(signals_->fd(), merger_, last);
    try {
      while (step()) {
      }
      merger_.release();
      cursor.catch_up();
      printer_.settle();
    } catch (const Interrupted& interruption) {
      cursor.hurry();
      stop(interruption.signal() != SIGPIPE && !is_printing_);
      throw;
    } catch (const Error&) {
      stop(!is_printing_);
      throw;
    }
    stop(true);
  }

 private:
  void stop(bool saves) {
    if (!cursor_->has_begun()) return;
    if (saves) {
      printer_.flush();
      cursor_->close();
    }
    try {
      if (saves || tty_ != nullptr) printer_.leave();
    } catch (const Error&) {
      return;  // The terminal has hung up.
    }
  }

  void finish() {
    merger_.finish();
    printer_.finish();
  }

  /// False when the reading is over.
  bool step() {
    is_printing_ = false;
    const std::optional<protocol::Message> message = archived_ ? archived_->next() : subscription_->poll();
    is_printing_ = true;
    if (!message && merger_.is_rendering()) {
      if (!os::wait_for(subscription_->fd(), POLLIN, kTimeForNextChunk)) merger_.await_rendering();
      return true;
    }
    if (!message) {
      pause(patience());
      return true;
    }
    if (cursor_ != nullptr) cursor_->notice(*message);
    caught_up_ = std::holds_alternative<protocol::CaughtUp>(*message);
    if (const auto* event = std::get_if<streams::Event>(&*message)) merger_.push(*event);
    if (const auto* info = std::get_if<streams::Info>(&*message)) merger_.add(*info);
    if (const auto* retired = std::get_if<protocol::Retired>(&*message)) merger_.retire(retired->keys);
    if (const auto* begin = std::get_if<protocol::Begin>(&*message)) since_ = begin->time;
    if (caught_up_) merger_.release();
    if (caught_up_ && cursor_ != nullptr) cursor_->catch_up();
    if (std::holds_alternative<protocol::Done>(*message)) return false;
    const bool cursor_waits = cursor_ != nullptr && (cursor_->is_hurried() || merger_.wants_keeping());
    if (cursor_waits || os::Clock::now() - paused_at_ >= kBusyInterval) pause(0ms);
    return true;
  }

  /// How long to wait for the next message.
  os::Timeout patience() { return os::sooner(subscription_->timeout(), caught_up_ ? printer_.idle() : std::nullopt); }

  void pause(os::Timeout timeout) {
    merger_.await_rendering();
    printer_.flush();
    if (cursor_ != nullptr) timeout = os::sooner(timeout, cursor_->tick());
    is_printing_ = false;
    const int daemon = subscription_ ? subscription_->fd() : -1;
    Tty::Input input;
    if (tty_ != nullptr) {
      input = tty_->wait({{daemon, POLLIN, 0}}, timeout);
    } else {
      // A follower with nothing to write would otherwise never learn that its reader has gone.
      std::array<pollfd, 3> events{
          {{daemon, POLLIN, 0}, {STDOUT_FILENO, 0, 0}, {signals_ ? signals_->fd() : -1, POLLIN, 0}}};
      os::wait_for_any(events, timeout);
      if (const auto signal = events[2].revents != 0 ? signals_->take() : std::nullopt) throw Interrupted(*signal);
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
  NamedCursor* cursor_ = nullptr;
  std::optional<os::Signals> signals_;  // Only with a cursor, which has to be saved first.
  bool is_printing_ = false;  // A failure then leaves the printers ahead of the output, so nothing may be saved.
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

void read_with(NamedCursor& cursor, Printer& first, Printer& last, Tty* tty, const Archive* archive) {
  Reading(cursor.request(), first, tty, archive).run(cursor, last);
}

}  // namespace perdix::cli
