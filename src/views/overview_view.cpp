
#include "protocol/job_connection.hpp"
#include "views/board_follower.hpp"
#include "views/keyboard.hpp"
#include "views/pacer.hpp"
#include "views/tile_screens.hpp"
#include "views/views.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

using overview::Overview;
using Instant = os::Clock::time_point;

constexpr auto kOverviewSlice = 8ms;
constexpr detail::u64 kMaxUnread = detail::u64{256} << 10;

protocol::Read request_for_all(const Overview::Options& options) {
  return {.patterns = options.patterns,
          .may_be_empty = true,
          .max_ended = options.ended_to_read(),
          .follow = protocol::Follow::forever,
          .last_bytes = Overview::kEarlierBytes,
          .max_behind = kMaxUnread};
}

protocol::Read request_for_one(const streams::Info& info) {
  return {.patterns = {overview::name_of_run(info)},
          .single = true,
          .may_be_empty = true,
          .follow = protocol::Follow::forever,
          .last_bytes = Overview::kScrollBackBytes,
          .max_behind = 2 * Overview::kScrollBackBytes};
}

text::Modes pasting_modes() {
  text::Modes modes;
  modes.apply({.marker = '?', .parameters = "2004", .command = 'h'});
  return modes;
}

class OverviewView {
 public:
  OverviewView(Console& console, const Overview::Options& options, bool read_only)
      : console_(console),
        read_only_(read_only),
        overview_(std::make_shared<Overview>(options, os::wall_time())),
        all_(request_for_all(options), {overview_, &overview_->board()}) {}

  void run() {
    do {
      read();
      if (!serve_requests()) return;
      show();
      wait();
    } while (serve_requests());
  }

 private:
  void read() {
    const Instant began = os::Clock::now();
    if (began < read_at_) return;
    bool changed = screens_.mend();
    do {
      has_more_ = all_.step();
      has_more_ = step_text() || has_more_;
      has_more_ = screens_.step() || has_more_;
      changed = changed || has_more_;
    } while (has_more_ && os::Clock::now() - began < kOverviewSlice);
    if (tick_at_ && began >= *tick_at_) {
      overview_->board().tick(os::wall_time());
      tick_at_.reset();
      changed = true;
    }
    if (std::exchange(connected_, all_.is_connected()) != all_.is_connected()) changed = true;
    if (changed) refresh(began);

    const auto used = os::processor_time();
    pacer_.charge(began, used - std::exchange(charged_, used));
    // What trickles in is gathered until the next frame.
    const bool is_behind = has_more_ || !all_.is_caught_up() || (text_ && !text_->is_caught_up());
    read_at_ = std::max(pacer_.ready_at(), changed && !is_behind ? began + kFrameInterval : began);
  }

  void refresh(Instant now) {
    overview_->set_connected(connected_);
    overview_->refresh(os::wall_time());
    if (!tick_at_ && overview_->board().has_rates()) tick_at_ = now + 1s;
    if (all_.is_caught_up()) hold_until_ = {};
    stale_ = true;
  }

  bool step_text() {
    try {
      return text_ && text_->step();
    } catch (const Error& error) {
      overview_->say(error.what());
      text_.reset();
      return true;
    }
  }

  /// False once the user has left.
  bool serve_requests() {
    const Overview::Requests requests = overview_->take_requests();
    for (const streams::Key key : requests.looked_at) protocol::look_at(instance_, key);
    if (requests.quit) return false;
    if (overview_->opened_board() != opened_) {
      opened_ = overview_->opened_board();
      text_.reset();
      if (opened_) text_.emplace(request_for_one(*overview_->opened()), opened_);
      start_afresh();
    }
    if (!requests.job) return true;

    screens_ = {};
    const std::string ahead = std::exchange(typed_ahead_, {});
    if (ahead.empty() || JobKeyboard(*requests.job, read_only_).take({.typed = ahead})) {
      view_job(console_, *requests.job, read_only_);
    }
    overview_->come_back(requests.job->key, os::wall_time());
    start_afresh();
    return !overview_->requests().quit;
  }

  /// What the user has just asked for does not wait for the rest that earlier work has earned.
  void start_afresh() {
    read_at_ = {};
    pacer_.forgive();
    charged_ = os::processor_time();
    stale_ = true;
  }

  void show() {
    if (!stale_ || os::Clock::now() < std::max(draw_at_, hold_until_)) return;
    terminal::Canvas canvas(console_.size());
    const std::optional<terminal::Point> cursor =
        overview_->draw(canvas, [this](const streams::Info& job, const terminal::Region& region) {
          // A new reader would start the daemon that someone has stopped.
          return connected_ && screens_.draw(job, region);
        });
    screens_.keep_drawn();
    draw_at_ = os::Clock::now() + kFrameInterval;
    console_.set_modes(modes_);
    console_.show(canvas, cursor);
    stale_ = false;
  }

  void wait() {
    const Instant now = os::Clock::now();
    std::vector<pollfd> events;
    os::Timeout timeout = read_at_ - now;
    if (now >= read_at_) {
      events = {all_.waiting(), text_ ? text_->waiting() : pollfd{-1, 0, 0}};
      screens_.add_waiting(events);
      timeout = os::sooner(os::sooner(all_.timeout(), screens_.timeout()), text_ ? text_->timeout() : std::nullopt);
      if (tick_at_) timeout = os::sooner(timeout, *tick_at_ - now);
      if (has_more_) timeout = 0ms;
    }
    if (stale_) timeout = os::sooner(timeout, std::max(draw_at_, hold_until_) - now);
    if (const auto key_timeout = keys_.timeout()) timeout = os::sooner(timeout, typed_at_ + *key_timeout - now);
    take(console_.wait(events, timeout ? std::max(*timeout, 0ns) : timeout));
  }

  void take(const output::Tty::Input& input) {
    stale_ = stale_ || input.resized;
    const auto press = [this](const terminal::KeyReader::Typed& typed) {
      if (overview_->requests().job) {
        typed_ahead_ += typed.bytes;
      } else if (typed.pasted) {
        if (typed.key) overview_->paste(*typed.key);
      } else if (typed.key && !overview_->requests().quit) {
        overview_->press(*typed.key, os::wall_time());
      }
      stale_ = true;
      has_more_ = true;  // A key may have ended a pause, and messages may wait in a buffer.
    };
    if (!input.typed.empty()) {
      typed_at_ = os::Clock::now();
      keys_.feed(input.typed, press);
    } else if (const auto key_timeout = keys_.timeout(); key_timeout && os::Clock::now() >= typed_at_ + *key_timeout) {
      keys_.give_up(press);
    }
  }

  Console& console_;
  bool read_only_;
  protocol::Instance instance_ = protocol::Instance::from_environment();
  text::Modes modes_ = pasting_modes();
  std::shared_ptr<Overview> overview_;
  BoardFollower all_;
  std::shared_ptr<overview::Board> opened_;
  std::optional<BoardFollower> text_;
  TileScreens screens_;

  terminal::KeyReader keys_;
  Instant typed_at_;
  std::string typed_ahead_;  // What came behind the key that zooms, and is meant for the job.

  bool stale_ = true;
  bool has_more_ = false;
  bool connected_ = true;
  Instant hold_until_ = os::Clock::now() + kLongestHold;
  Instant draw_at_;
  Instant read_at_;
  Pacer pacer_{6, 2s};
  std::optional<Instant> tick_at_;
  std::chrono::nanoseconds charged_ = os::processor_time();
};

}  // namespace

void view_overview(Console& console, const Overview::Options& options, bool read_only) {
  OverviewView(console, options, read_only).run();
}

}  // namespace perdix::views
