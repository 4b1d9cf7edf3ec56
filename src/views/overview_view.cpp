#include <algorithm>
#include <array>
#include <deque>
#include <list>

#include "os/wall_timer.hpp"
#include "protocol/job_connection.hpp"
#include "text/sanitizer.hpp"
#include "views/actions.hpp"
#include "views/board_follower.hpp"
#include "views/copying.hpp"
#include "views/pacer.hpp"
#include "views/scrollback_view.hpp"
#include "views/showing.hpp"
#include "views/tile_screens.hpp"
#include "views/views.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

using overview::Overview;
using Boards = std::array<std::shared_ptr<overview::Board>, 2>;
using Instant = os::Clock::time_point;

constexpr auto kOverviewSlice = 8ms;
constexpr auto kNoticeTime = 8s;
constexpr detail::u64 kMaxUnread = detail::u64{256} << 10;

protocol::Read request_for_all(const Overview::Options& options) {
  return {.patterns = options.patterns,
          .may_be_empty = true,
          .max_ended = options.ended_to_read(),
          .follow = protocol::Follow::forever,
          .last_bytes = Overview::kEarlierBytes,
          .max_behind = kMaxUnread};
}

protocol::Read request_for_one(const streams::Info& info, const overview::Board& board) {
  protocol::Read request{.patterns = {overview::name_of_run(info)},
                         .single = true,
                         .may_be_empty = true,
                         .follow = protocol::Follow::forever,
                         .first_byte = board.first_byte()};
  if (request.first_byte) return request;
  request.last_bytes = overview::Scrollback::kTailBytes;
  request.max_behind = 2 * overview::Scrollback::kTailBytes;
  return request;
}

text::Modes pasting_modes() {
  text::Modes modes;
  modes.apply({.marker = '?', .parameters = "2004", .command = 'h'});
  return modes;
}

class OverviewView {
 public:
  OverviewView(Console& console, const client::Location& location, const Overview::Options& options)
      : console_(console),
        location_(location),
        options_(options),
        overview_(std::make_shared<Overview>(options, os::wall_time())),
        all_(request_for_all(options), location, {overview_, &overview_->board()}) {}

  /// Until the user leaves, or zooms into the job that it returns.
  std::optional<streams::Info> run() {
    while (serve_requests()) {
      read();
      if (!serve_requests() || !serve_keys()) break;
      show();
      clear_flag_on_show();
      wait();
      if (!serve_keys()) break;
    }
    console_.set_modes({});
    return std::exchange(zoomed_, std::nullopt);
  }

  /// False if there is nothing to come back to.
  bool zoom(const streams::Info& job) {
    screens_ = TileScreens(location_);
    hand_keys_on();
    try {
      Lookout lookout(options_.patterns, location_, job.key);
      attach_job(console_, location_, job, options_, &lookout);
      if (lookout.take_news() || lookout.owes_ring()) console_.ring_bell();
      overview_->come_back(job.key, os::wall_time());
    } catch (const ShowsItself& error) {
      if (!overview_->refuse_zoom(text::printable(error.what()))) throw;
      console_.wait({}, 0ns);  // What was typed for the job must not be taken for commands.
    }
    start_afresh();
    return !overview_->requests().quit;
  }

  Overview::Leaving leaving() const { return leaving_; }

 private:
  struct Pressed {
    std::optional<terminal::Key> key;
    std::string bytes;
    bool pasted;
  };

  void read() {
    const Instant began = os::Clock::now();
    if (began < read_at_) return;
    bool changed = screens_.mend();
    do {
      has_more_ = all_.step();
      has_more_ = step_texts() || has_more_;
      has_more_ = screens_.step() || has_more_;
      changed = changed || has_more_;
    } while (has_more_ && os::Clock::now() - began < kOverviewSlice);
    if (tick_at_ && began >= *tick_at_) {
      overview_->board().tick(os::wall_time());
      tick_at_.reset();
      changed = true;
    }
    if (std::exchange(connected_, all_.is_connected()) != all_.is_connected()) changed = true;
    if (const std::optional<overview::Time> due = overview_->due(); due && *due <= os::wall_time()) changed = true;
    if (std::optional<std::string> outcome = actions_.take_outcome()) {
      overview_->say(std::move(*outcome));
      changed = true;
    }
    for (const std::string& notice : all_.take_notices()) {
      overview_->say(text::printable(notice));
      notice_until_ = began + kNoticeTime;
      changed = true;
    }
    if (notice_until_ && began >= *notice_until_) {
      overview_->say({});
      notice_until_.reset();
      changed = true;
    }
    if (changed) refresh(began);

    const auto used = os::processor_time();
    pacer_.charge(began, used - std::exchange(charged_, used));
    // What trickles in is gathered until the next frame.
    const bool is_behind =
        has_more_ || !all_.is_caught_up() || !std::ranges::all_of(texts_, &BoardFollower::is_caught_up);
    if (overview_->is_reading()) pacer_.forgive();
    read_at_ = std::max(pacer_.ready_at(), changed && !is_behind ? began + kFrameInterval : began);
  }

  void refresh(Instant now) {
    overview_->set_connected(connected_);
    overview_->refresh(os::wall_time());
    if (!tick_at_ && overview_->board().has_rates()) tick_at_ = now + 1s;
    if (all_.is_caught_up() && !overview_->is_reading()) hold_until_ = {};
    if (overview_->take_ring(os::wall_time())) console_.ring_bell();
    stale_ = true;
  }

  bool step_texts() {
    bool any = false;
    for (auto text = texts_.begin(); text != texts_.end();) {
      try {
        any = text->step() || any;
        ++text;
      } catch (const Error& error) {
        overview_->say(error.what());
        text->board()->set_behind(false);
        text = texts_.erase(text);
        any = true;
      }
    }
    return any;
  }

  /// Gives each new board of the opened stream a Read.
  void follow_texts() {
    const Boards wanted{overview_->opened_board(), overview_->coming_board()};
    if (wanted == opened_) return;
    const auto has = [](const Boards& boards, const auto& board) { return board == boards[0] || board == boards[1]; };
    texts_.remove_if([&](const BoardFollower& text) { return !has(wanted, text.board()); });
    for (const auto& board : wanted) {
      if (board && !has(opened_, board))
        texts_.emplace_back(request_for_one(*overview_->opened(), *board), location_.of(*overview_->opened()), board);
    }
    opened_ = wanted;
    start_afresh();
  }

  /// False once the user has left or zoomed.
  bool serve_requests() {
    const Overview::Requests requests = overview_->take_requests();
    for (const streams::Key key : requests.looked_at) look_at(key);
    if (requests.shown && !requests.job) unseen_ = requests.shown;  // A job's screen sees to its own flag.
    if (requests.quit) {
      leaving_ = requests.leaving;
      if (leaving_ != Overview::Leaving::quits) hand_keys_on();
      return false;
    }
    follow_texts();
    if (requests.copy) overview_->say(copy_lines(console_, *requests.copy));
    if (requests.action) start(*requests.action);
    zoomed_ = requests.job;
    return !zoomed_;
  }

  void start(const Overview::Action& action) {
    try {
      actions_.start(action);
    } catch (const Error& error) {
      overview_->say(text::printable(error.what()));
    }
  }

  /// What came behind the key that leads to another view is meant for that one.
  void hand_keys_on() {
    std::string bytes;
    for (const Pressed& each : std::exchange(pressed_, {})) bytes += each.bytes;
    keys_.give_up([&](const terminal::KeyReader::Typed& typed) { bytes += typed.bytes; });
    console_.unread(bytes);
  }

  /// A key waits until the lines that it would move through have been read. Returns as `serve_requests`.
  bool serve_keys() {
    while (!pressed_.empty()) {
      if (const Pressed& first = pressed_.front(); first.key && overview_->must_wait(*first.key)) {
        const auto stop = std::ranges::find_if(pressed_, [&](const Pressed& each) {
          return each.key && !each.pasted && overview_->interrupts(*each.key);
        });
        if (stop == pressed_.end()) return true;
        pressed_.erase(pressed_.begin(), stop);
      }
      const Pressed next = std::move(pressed_.front());
      pressed_.pop_front();
      if (!next.key) continue;
      next.pasted ? overview_->paste(*next.key) : overview_->press(*next.key, os::wall_time());
      stale_ = true;
      has_more_ = true;  // A key may have ended a pause, and messages may wait in a buffer.
      if (!serve_requests()) return false;
    }
    return true;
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

  /// Another host's flag is cleared only in this view.
  void look_at(streams::Key key) const {
    if (location_.is_daemon()) protocol::look_at(instance_, key);
  }

  void clear_flag_on_show() {
    if (unseen_ && console_.is_watched()) look_at(*std::exchange(unseen_, std::nullopt));
  }

  bool has_key_to_serve() const {
    return !pressed_.empty() && !overview_->must_wait(pressed_.front().key.value_or(terminal::Key{}));
  }

  void wait() {
    const Instant now = os::Clock::now();
    std::vector<pollfd> events;
    os::Timeout timeout = read_at_ - now;
    if (now >= read_at_) {
      timer_.set(stale_ ? std::nullopt : overview_->due());
      events = {all_.waiting(), {timer_.fd(), POLLIN, 0}};
      screens_.add_waiting(events);
      actions_.add_waiting(events);
      timeout = os::sooner(all_.timeout(), screens_.timeout());
      for (const BoardFollower& text : texts_) {
        events.push_back(text.waiting());
        timeout = os::sooner(timeout, text.timeout());
      }
      if (tick_at_) timeout = os::sooner(timeout, *tick_at_ - now);
      if (notice_until_) timeout = os::sooner(timeout, *notice_until_ - now);
      if (has_more_) timeout = 0ms;
    }
    if (stale_) timeout = os::sooner(timeout, std::max(draw_at_, hold_until_) - now);
    if (has_key_to_serve()) timeout = 0ms;
    if (const auto key_timeout = keys_.timeout()) timeout = os::sooner(timeout, typed_at_ + *key_timeout - now);
    take(console_.wait(events, timeout ? std::max(*timeout, 0ns) : timeout));
  }

  void take(const output::Tty::Input& input) {
    stale_ = stale_ || input.resized;
    const auto press = [this](const terminal::KeyReader::Typed& typed) {
      pressed_.push_back({typed.key, std::string(typed.bytes), typed.pasted});
    };
    if (!input.typed.empty()) {
      typed_at_ = os::Clock::now();
      keys_.feed(input.typed, press);
    } else if (const auto key_timeout = keys_.timeout(); key_timeout && os::Clock::now() >= typed_at_ + *key_timeout) {
      keys_.give_up(press);
    }
  }

  Console& console_;
  client::Location location_;
  Overview::Options options_;
  protocol::Instance instance_ = protocol::Instance::from_environment();
  text::Modes modes_ = pasting_modes();
  std::shared_ptr<Overview> overview_;
  BoardFollower all_;
  Boards opened_;
  std::list<BoardFollower> texts_;
  std::optional<streams::Info> zoomed_;
  Actions actions_;
  os::WallTimer timer_;
  Overview::Leaving leaving_ = Overview::Leaving::quits;
  TileScreens screens_{location_};

  terminal::KeyReader keys_;
  Instant typed_at_;
  std::deque<Pressed> pressed_;

  bool stale_ = true;
  std::optional<streams::Key> unseen_;
  bool has_more_ = false;
  bool connected_ = true;
  Instant hold_until_ = os::Clock::now() + kLongestHold;
  Instant draw_at_;
  Instant read_at_;
  Pacer pacer_{6, 2s};
  std::optional<Instant> tick_at_;
  std::optional<os::Clock::time_point> notice_until_;
  std::chrono::nanoseconds charged_ = os::processor_time();
};

}  // namespace

Overview::Leaving view_overview(Console& console, const client::Location& location, const Overview::Options& options) {
  OverviewView view(console, location, options);
  while (const std::optional<streams::Info> job = view.run()) {
    if (!view.zoom(*job)) break;
  }
  return view.leaving();
}

bool view_scrollback(Console& console, const client::Location& location, const streams::Info& job,
                     Overview::Options options) {
  options.patterns = {overview::name_of_run(job)};
  options.scrolled_job = job;
  OverviewView view(console, location, options);
  view.run();
  return view.leaving() == Overview::Leaving::back_to_job;
}

}  // namespace perdix::views
