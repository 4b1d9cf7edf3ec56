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
// Chunks come in about the order of their times, so after one that is this much too late, none is early enough.
constexpr detail::u64 kMaxDisorder = std::chrono::nanoseconds(2s).count();
// The wall clock can be set, and runs on while the machine sleeps.
constexpr detail::u64 kLongestWaitForLatest = std::chrono::nanoseconds(10s).count();

class Reading {
 public:
  Reading(const protocol::Read& request, Printer& printer, const ReadSettings& settings)
      : reader_(request, settings.location), printer_(printer), tty_(settings.tty), cursor_(settings.cursor) {
    const detail::u64 latest = settings.filter.latest;
    if (request.follow != protocol::Follow::no && latest != Filter::kNever) follows_until_ = latest;
    reader_.decode_into(printer, {.latest = settings.stops_at_latest ? std::optional(latest) : std::nullopt});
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

  os::Timeout time_to_latest() const {
    if (!follows_until_ || is_past_latest_) return std::nullopt;
    const detail::u64 left = *follows_until_ - std::min(*follows_until_, os::wall_time());
    return std::chrono::nanoseconds(std::min(left, kLongestWaitForLatest));
  }

  /// A flood never lets a follower catch up, but its chunks show when it has read enough.
  bool has_read_to_latest(const protocol::Message& message) const {
    if (!is_past_latest_) return false;
    const auto* event = std::get_if<streams::Event>(&message);
    return reader_.is_caught_up() || (event != nullptr && std::holds_alternative<streams::Frames>(event->what) &&
                                      event->time > *follows_until_ + kMaxDisorder);
  }

  /// False when the reading is over.
  bool step() {
    is_printing_ = false;
    if (time_to_latest() == 0ns) {
      is_past_latest_ = true;
      reader_.ask_again();
    }
    const std::optional<protocol::Message> message = reader_.poll();
    is_printing_ = true;
    if (!message && reader_.merger().is_rendering()) {
      if (!os::wait_for(reader_.waiting().fd, POLLIN, kTimeForNextChunk)) reader_.merger().await_rendering();
      return true;
    }
    if (!message) {
      const os::Timeout timeout = os::sooner(reader_.timeout(), time_to_latest());
      pause(os::sooner(timeout, reader_.is_caught_up() ? printer_.idle() : std::nullopt));
      return true;
    }
    if (cursor_ != nullptr) cursor_->notice(*message);
    reader_.decode(*message);
    if (reader_.is_caught_up() && cursor_ != nullptr) cursor_->catch_up();
    tell_of_hosts();
    if (reader_.is_done()) return false;
    if (has_read_to_latest(*message)) {
      reader_.merger().release();
      return false;
    }
    const bool cursor_waits = cursor_ != nullptr && (cursor_->is_hurried() || reader_.merger().wants_keeping());
    if (cursor_waits || os::Clock::now() - paused_at_ >= kBusyInterval) pause(0ms);
    return true;
  }

  void tell_of_hosts() {
    for (const std::string& notice : reader_.take_notices()) {
      reader_.merger().release();
      printer_.tell(notice);
    }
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
  std::optional<detail::u64> follows_until_;
  bool is_past_latest_ = false;
  os::Clock::time_point paused_at_ = os::Clock::now();
};

}  // namespace

detail::u64 read(const protocol::Read& request, Printer& printer, const ReadSettings& settings) {
  const auto filtering = settings.filter.passes_all() ? nullptr : make_filtering_printer(settings.filter, printer);
  return read_filtered(request, filtering ? *filtering : printer, settings, printer);
}

detail::u64 read_filtered(const protocol::Read& request, Printer& first, const ReadSettings& settings, Printer& last) {
  Reading reading(request, first, settings);
  return settings.cursor != nullptr ? reading.run_with_cursor(last) : reading.run();
}

}  // namespace perdix::output
