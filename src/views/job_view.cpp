#include "views/views.hpp"

#include <algorithm>
#include <utility>

#include "protocol/job_connection.hpp"
#include "text/width.hpp"
#include "views/keyboard.hpp"
#include "views/pacer.hpp"
#include "views/screen_mender.hpp"
#include "views/scrollback_view.hpp"

namespace perdix::views {

using namespace std::chrono_literals;

namespace {

using Time = os::Clock::time_point;

constexpr auto kReadingSlice = 4ms;
// More than waits in the socket after a rest, together with what follows the skip to the stream's end.
constexpr detail::u64 kLongestSpurt = detail::u64{768} << 10;
constexpr auto kHintTime = 2s;

os::Timeout until(std::optional<Time> time) { return time ? os::Timeout(*time - os::Clock::now()) : std::nullopt; }

os::Timeout soonest(std::initializer_list<os::Timeout> timeouts) {
  os::Timeout result;
  for (const os::Timeout timeout : timeouts) result = os::sooner(result, timeout);
  return result ? os::Timeout(std::max(*result, 0ns)) : result;
}

// At the right end of a row, where it covers least.
void draw_notice(terminal::Canvas& canvas, int row, const std::string& notice) {
  const int columns = canvas.size().columns;
  const std::string text = text::keep_end(" " + notice + " ", columns);
  const int width = static_cast<int>(text::display_width(text));
  terminal::Region(canvas, {columns - width, row, width, 1}).write(0, text, {.attributes = text::Style::inverse});
}

class JobView {
 public:
  JobView(Console& console, const client::Location& location, const streams::Info& job, bool read_only,
          Lookout* lookout)
      : console_(console),
        lookout_(lookout),
        job_(job),
        passive_(read_only || job.ending || job.definition.imported),
        keyboard_(job, read_only),
        reader_(job, location, ScreenReader::Reach::recent, passive_ ? nullptr : &console.links()) {}

  /// True if the user wants the scrollback.
  bool run() {
    do {
      // Right after a key there is nothing to read yet, and the holder may be waiting for this core.
      has_just_typed_ = keyboard_.was_used() && !has_just_typed_;
      if (!has_just_typed_) {
        keyboard_.receive(from_holder_);
        take_news();
        if (awaits_echo_) show();
        read();
      }
      show();
      if (mender_.work()) keyboard_.ask_for_repaint();
      take_news();
      if (reader_.is_done() && !job_.ending) take_ending();
      if (lookout_ != nullptr) tell_of_others();
      keyboard_.follow(reader_.screen().screen().modes(), [this] { return console_.has_focus(); });
      if (is_flagged_ && (keyboard_.was_used() || console_.is_watched())) clear_flag();
    } while (wait());
    return wants_scrollback_;
  }

 private:
  bool is_elsewhere() const { return job_.definition.imported || !reader_.location().is_daemon(); }
  bool is_resting() const { return os::Clock::now() < pacer_.ready_at(); }

  /// It rests only between spurts. One that stopped half way would show what was sent before the last rest.
  void read() {
    if (is_resting()) return;
    const Time began = os::Clock::now();
    const auto used = os::processor_time();
    do {
      has_more_ = reader_.step();
    } while (has_more_ && os::Clock::now() - began < kReadingSlice);
    spurt_bytes_ += take_news();
    uncharged_ += os::processor_time() - used;
    if (reader_.is_caught_up()) has_caught_up_ = true;
    if (!reader_.is_caught_up() && spurt_bytes_ < kLongestSpurt && uncharged_ < 2 * kReadingSlice) return;
    pacer_.charge(began, std::exchange(uncharged_, {}), std::exchange(spurt_bytes_, 0));
  }

  /// Returns how many bytes were read.
  detail::u64 take_news() {
    const ScreenReader::News news = reader_.take_news();
    if (news.changed) touch();
    is_flagged_ = news.flagged.value_or(is_flagged_);
    if (news.called) console_.ring_bell();
    if (news.loss) marker_ = "* " + streams::describe(*news.loss);
    return news.bytes;
  }

  void clear_flag() {
    if (reader_.location().is_daemon()) protocol::look_at(instance_, job_.key);
    is_flagged_ = false;
  }

  void tell_of_others() {
    if (const std::optional<std::string> news = lookout_->take_news()) {
      marker_ = "! " + *news;
      touch();
    }
    if (lookout_->take_ring()) console_.ring_bell();
  }

  void take_ending() {
    while (keyboard_.receive(from_holder_)) {
    }
    job_.ending = reader_.ending().value_or(streams::Ending{});
    passive_ = true;
    keyboard_.disconnect();
    console_.set_modes({});
    touch();
  }

  void touch() { changed_at_ = changed_at_.value_or(os::Clock::now()); }

  std::optional<Time> frame_due() const {
    if (!changed_at_) return hint_ends_at_;
    if (!has_caught_up_ && !shown_at_) return *changed_at_ + kLongestHold;
    if (reader_.screen().screen().is_mid_frame() && !job_.ending) return *changed_at_ + kLongestHold;
    if (spurt_bytes_ != 0) return *changed_at_ + kFrameInterval;
    return awaits_echo_ || !shown_at_ ? *changed_at_ : *shown_at_ + kFrameInterval;
  }

  void show() {
    const Time now = os::Clock::now();
    if (const std::optional<Time> due = frame_due(); !due || now < *due) return;
    const auto used = os::processor_time();
    if (!shown_at_) hint_ends_at_ = now + kHintTime;
    if (hint_ends_at_ && *hint_ends_at_ <= now) hint_ends_at_.reset();
    const bool is_new = canvas_.size() != console_.size();
    if (is_new) canvas_ = terminal::Canvas(console_.size());

    terminal::JobScreen& screen = reader_.screen();
    screen.wrap_at(canvas_.size().columns);
    const bool had_notice = std::exchange(has_notice_, has_footer() || !marker_.empty());
    const terminal::Rect changed =
        screen.redraw(canvas_, canvas_.bounds(), is_new || !shown_at_ || had_notice || has_notice_);
    if (has_footer()) draw_notice(canvas_, canvas_.size().rows - 1, whole_hint());
    if (!marker_.empty()) draw_notice(canvas_, 0, marker_);
    console_.set_modes(passive_ ? text::Modes() : screen.screen().modes());
    console_.show(canvas_, job_.ending ? std::nullopt : screen.cursor(canvas_.bounds()), changed);

    changed_at_.reset();
    shown_at_ = now;
    awaits_echo_ = awaits_echo_ && had_notice && !has_notice_;  // That frame may only have taken the notice away.
    uncharged_ += os::processor_time() - used;
  }

  bool has_footer() const { return hint_ends_at_ || job_.ending || reader_.silent_since(); }

  std::string hint() const {
    if (job_.ending) return job_.title() + " " + streams::describe(*job_.ending) + " · q leaves";
    if (const auto since = reader_.silent_since())
      return job_.title() + " · " + streams::describe_silence(*since) + " · q leaves";
    if (is_elsewhere()) return job_.title() + " · on another host, so read-only · q leaves";
    if (passive_) return job_.title() + " · read-only · q leaves";
    return job_.title() + " · " + terminal::key_name(output::detach_key()) + " leaves";
  }

  const text::Modes* typing_modes() const { return passive_ ? nullptr : &reader_.screen().screen().modes(); }

  std::string whole_hint() const {
    const std::string whole = hint() + " · " + scrollback_keys_.hint(typing_modes());
    return std::cmp_less(text::display_width(whole) + 1, canvas_.size().columns) ? whole : hint();
  }

  /// False once the user has left.
  bool wait() {
    const bool resting = is_resting();
    const os::Timeout for_reader = resting ? until(pacer_.ready_at()) : has_more_ ? 0ms : reader_.timeout();
    const output::Tty::Input input =
        console_.wait({resting ? pollfd{-1, 0, 0} : reader_.waiting(), mender_.waiting(), keyboard_.waiting(),
                       lookout_ != nullptr ? lookout_->waiting() : pollfd{-1, 0, 0}},
                      soonest({for_reader, mender_.timeout(), keyboard_.timeout(), until(frame_due()),
                               lookout_ != nullptr ? lookout_->timeout() : std::nullopt}));
    if (!keyboard_.take({input.resized, scrollback_keys_.take(input.typed, typing_modes())})) return false;
    console_.unread(scrollback_keys_.kept());
    wants_scrollback_ = !scrollback_keys_.kept().empty();
    if (wants_scrollback_) return false;
    if (input.resized) touch();
    if (keyboard_.was_used()) {
      awaits_echo_ = !passive_;
      if (has_notice_) touch();
      hint_ends_at_.reset();
      if (is_elsewhere()) {
        hint_ends_at_ = os::Clock::now() + kHintTime;  // It says why the key does nothing.
        touch();
      }
      marker_.clear();
    }
    return true;
  }

  Console& console_;
  Lookout* lookout_;
  streams::Info job_;
  bool passive_;  // Keys go nowhere.
  protocol::Instance instance_ = protocol::Instance::from_environment();
  JobKeyboard keyboard_;
  ScrollbackKeys scrollback_keys_;
  ScreenReader reader_;
  JobKeyboard::Sinks from_holder_{.query = [this](std::string_view escapes) { console_.write(escapes); },
                                  .echo = [this](const protocol::Echo& echo) { reader_.take_echo(echo); },
                                  .yank = [this](std::string_view escapes) { console_.write(escapes); }};
  ScreenMender mender_{job_, reader_};
  Pacer pacer_;
  std::chrono::nanoseconds uncharged_{};
  detail::u64 spurt_bytes_ = 0;
  bool has_more_ = false;
  bool has_caught_up_ = false;
  bool has_just_typed_ = false;
  bool is_flagged_ = false;
  bool wants_scrollback_ = false;

  terminal::Canvas canvas_{console_.size()};
  std::optional<Time> changed_at_ = os::Clock::now();  // The first change that has not been shown.
  std::optional<Time> shown_at_;
  std::optional<Time> hint_ends_at_;
  bool has_notice_ = false;
  bool awaits_echo_ = false;  // The frame after a key does not wait its turn.
  std::string marker_;        // For a gap or another stream's news, until the next key.
};

}  // namespace

bool view_job(Console& console, const client::Location& location, const streams::Info& job, bool read_only,
              Lookout* lookout) {
  const bool wants_scrollback = JobView(console, location, job, read_only, lookout).run();
  console.set_modes({});
  return wants_scrollback;
}

}  // namespace perdix::views
