#include "output/reading.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "client/reader.hpp"
#include "os/clock.hpp"
#include "output/named_cursor.hpp"
#include "output/output.hpp"

namespace perdix::output {

using namespace std::chrono_literals;

namespace {

// Under a flood there is always another message, so the screen and signals are seen to by the clock.
constexpr auto kBusyInterval = 20ms;
// A socket that has run dry for less than this is no reason to let the threads that render run dry too.
constexpr auto kTimeForNextChunk = 1ms;

class Reading {
 public:
  Reading(const protocol::Read& request, Printer& printer, const ReadSettings& settings)
      : reader_(request, settings.location), printer_(printer), tty_(settings.tty), cursor_(settings.cursor) {
    reader_.decode_into(printer);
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
    return reader_.since();
  }

  detail::u64 run_with_cursor(Printer& last) {
    signals_.emplace(std::vector{SIGINT, SIGTERM, SIGHUP});
    cursor_->attach(signals_->fd(), reader_.merger(), printer_, last);
    try {
      while (step()) {
      }
      printer_.settle();
    } catch (const Interrupted& interruption) {
      cursor_->hurry();
      stop(interruption.signal() != SIGPIPE && !is_printing_);
      throw;
    } catch (const Error&) {
      stop(!is_printing_);
      throw;
    }
    stop(true);
    return reader_.since();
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
    reader_.merger().finish();
    printer_.finish();
  }

  /// False when the reading is over.
  bool step() {
    is_printing_ = false;
    const std::optional<protocol::Message> message = reader_.poll();
    is_printing_ = true;
    if (!message && reader_.merger().is_rendering()) {
      if (!os::wait_for(reader_.waiting().fd, POLLIN, kTimeForNextChunk)) reader_.merger().await_rendering();
      return true;
    }
    if (!message) {
      pause(os::sooner(reader_.timeout(), reader_.is_caught_up() ? printer_.idle() : std::nullopt));
      return true;
    }
    if (cursor_ != nullptr) cursor_->notice(*message);
    reader_.decode(*message);
    if (reader_.is_caught_up() && cursor_ != nullptr) cursor_->catch_up();
    if (reader_.is_done()) return false;
    const bool cursor_waits = cursor_ != nullptr && (cursor_->is_hurried() || reader_.merger().wants_keeping());
    if (cursor_waits || os::Clock::now() - paused_at_ >= kBusyInterval) pause(0ms);
    return true;
  }

  void pause(os::Timeout timeout) {
    reader_.merger().await_rendering();
    printer_.flush();
    if (cursor_ != nullptr) timeout = os::sooner(timeout, cursor_->tick());
    is_printing_ = false;
    Tty::Input input;
    if (tty_ != nullptr) {
      input = tty_->wait({reader_.waiting()}, timeout);
    } else {
      // A follower with nothing to write would otherwise never learn that its reader has gone.
      std::array<pollfd, 3> events{
          {reader_.waiting(), {STDOUT_FILENO, 0, 0}, {signals_ ? signals_->fd() : -1, POLLIN, 0}}};
      os::wait_for_any(events, timeout);
      if (const auto signal = events[2].revents != 0 ? signals_->take() : std::nullopt) throw Interrupted(*signal);
      if ((events[1].revents & POLLNVAL) != 0) throw Error("standard output is closed");
      if (events[1].revents != 0) throw Interrupted(SIGPIPE);
    }
    if (const auto size = input.resized ? screen_size() : std::nullopt) printer_.resize(*size);
    paused_at_ = os::Clock::now();
  }

  client::Reader reader_;
  Printer& printer_;
  Tty* tty_;
  NamedCursor* cursor_;
  std::optional<os::Signals> signals_;  // Only with a cursor, which has to be saved first.
  bool is_printing_ = false;  // A failure then leaves the printers ahead of the output, so nothing may be saved.
  os::Clock::time_point paused_at_ = os::Clock::now();
};

}  // namespace

detail::u64 read(const protocol::Read& request, Printer& first, const ReadSettings& settings, Printer* last) {
  const auto filtering = settings.filter.passes_all() ? nullptr : make_filtering_printer(settings.filter, first);
  Reading reading(request, filtering ? *filtering : first, settings);
  return settings.cursor != nullptr ? reading.run_with_cursor(last != nullptr ? *last : first) : reading.run();
}

}  // namespace perdix::output
