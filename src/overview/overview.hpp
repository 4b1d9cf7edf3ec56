#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "overview/bell.hpp"
#include "overview/chrome.hpp"
#include "overview/pager.hpp"
#include "overview/scrollback.hpp"
#include "overview/stream_views.hpp"
#include "terminal/keys.hpp"

namespace perdix::overview {

/// `NAME@2`.
std::string name_of_run(const streams::Info& info);
/// Whether `name` spells out the stream, or its run.
bool is_called(const streams::Info& info, std::string_view name);

/// All that `perdix attach` shows but a zoomed job: boards to feed, keys in, cells out. It does no I/O.
class Overview {
 public:
  struct Options {
    std::vector<std::string> patterns;
    std::vector<text::Regex> highlights;
    terminal::Key detach_key{'\\', terminal::Key::ctrl};
    std::size_t max_ended = 1000;
    std::string metric;  // Empty for each stream's default.
    terminal::Key scroll_key{terminal::Key::page_up, terminal::Key::alt};
    bool read_only = false;
    bool reads_folders = false;  // As with --host, which is read-only too.
    /// A name that a pattern which matches nothing yet may be a slip for.
    std::optional<std::string> suggestion;
    /// It shows only this job's scrollback, for someone who has come from the job's screen.
    std::optional<streams::Info> scrolled_job;

    /// How many of the streams that have ended already are to be read.
    std::size_t ended_to_read() const;
  };

  /// How much earlier output its boards want, of each stream.
  static constexpr std::uint64_t kEarlierBytes = std::uint64_t{32} << 10;
  static constexpr std::uint64_t kAllEarlierBytes = std::uint64_t{1} << 20;  // Of all streams together.

  /// What the user has agreed to have done to one run.
  struct Action {
    enum class Kind { kill, remove };

    Kind kind;
    streams::Info stream;
  };

  enum class Leaving { quits, back_to_job, takes_suggestion };

  /// What it asks of its caller.
  struct Requests {
    std::vector<streams::Key> looked_at;
    std::optional<streams::Key> shown;  // Flagged, and to be looked at once somebody is at the terminal.
    std::optional<streams::Info> job;   // To fill the terminal, after which `come_back` is due.
    std::optional<Action> action;
    std::optional<Pager::Excerpt> copy;
    bool quit = false;
    Leaving leaving = Leaving::quits;
  };

  Overview(Options options, Time now);

  Board& board() { return board_; }
  /// While one stream's text fills the screen: that stream, and an empty board at first for a Read of it to feed.
  const streams::Info* opened() const { return text_ ? &text_->info() : nullptr; }
  std::shared_ptr<Board> opened_board() const { return text_ ? text_->board() : nullptr; }
  /// Another such board, for the part of that stream which the user is going to.
  std::shared_ptr<Board> coming_board() const { return text_ ? text_->coming_board() : nullptr; }
  /// Whether the user is waiting for those boards to be fed.
  bool is_reading() const { return text_ && connected_ && (!text_->has_read() || text_->is_moving()); }
  /// Whether the key should wait for that, and whether it ends the wait for itself and the keys before it.
  bool must_wait(terminal::Key key) const;
  bool interrupts(terminal::Key key) const;

  /// To be called after the boards have been fed.
  void refresh(Time now);
  void press(terminal::Key key, Time now);
  /// Pasted text goes to the prompt, if one is open. It is never taken for commands.
  void paste(terminal::Key key);
  const Requests& requests() const { return requests_; }
  Requests take_requests() { return std::exchange(requests_, {}); }
  void come_back(streams::Key job, Time now);
  /// In place of `come_back`. False if there is no overview to say it in.
  bool refuse_zoom(std::string reason);

  /// Whether to ring the terminal's bell now.
  bool take_ring(Time now) { return bell_.take(now); }
  /// When it needs a `refresh` though no stream has changed, given what was last drawn.
  std::optional<Time> due() const;

  /// In place of the keys, until the next is pressed.
  void say(std::string message) { message_ = std::move(message); }
  void set_connected(bool connected) { connected_ = connected; }

  /// On a blank canvas. Returns where the cursor belongs, if anywhere.
  std::optional<terminal::Point> draw(terminal::Canvas& canvas, const DrawScreen& draw_screen);

 private:
  struct Question {
    Action action;
    bool is_shown = false;  // A key that was typed before it could be read is no answer.
  };

  struct Prompt {
    bool filters;  // Or searches.
    std::string typed;
    Query before;
  };

  LineFilter& line_filter() { return text_ ? text_->line_filter() : line_filter_; }
  /// Null in the list and the tiles.
  Pager* pager();
  /// Of the present view, which may not have been drawn yet.
  Grid grid() const;
  const Stream* chosen();
  /// The stream whose text fills the screen, if a board has it.
  const Stream* zoomed();
  void choose_listed();
  void select(int index);
  void find_name(Time now);

  void take(terminal::Key key, Time now);
  void press_in_prompt(terminal::Key key);
  void press_in_help(terminal::Key key);
  void answer(terminal::Key key);
  bool press_to_copy(terminal::Key key);
  bool press_to_move(terminal::Key key);
  bool press_to_filter(terminal::Key key);
  void press_for_streams(terminal::Key key, Time now);
  void follow();
  void ask(Action::Kind kind);
  void go_back();
  void show(View view);
  void zoom(const Stream& stream, bool as_text, Time now);
  void put_on_show(const Stream& stream, Time now);
  void look_at(const Stream& stream, Time now);
  void find(int direction, bool from_here);
  void find_attention();

  /// Returns how many rows it took.
  int draw_first_alarm(const terminal::Region& room);
  void draw_body(const terminal::Region& body, const DrawScreen& draw_screen);
  void draw_waiting(const terminal::Region& body) const;
  void watch_quiet(const Stream& stream, Time shown_from);
  void draw_header(const terminal::Region& row);
  void draw_keys(const terminal::Region& row);
  std::vector<Words> facts();

  Options options_;
  Highlighter highlighter_;
  Board board_;
  LineFilter line_filter_;
  Pager timeline_{board_.timeline(), line_filter_};
  Pager::Labels labels_;
  std::unique_ptr<Scrollback> text_;
  bool awaits_name_;    // Nothing has matched yet, and the one pattern may turn out to be a name.
  bool alone_ = false;  // It did: there is no overview to come back to.

  View view_ = View::list;
  std::vector<const Stream*> listed_;
  int selected_ = 0;
  std::optional<streams::Key> selected_key_;   // Nothing until the user has chosen.
  std::optional<streams::Key> visited_alarm_;  // The earliest, when `a` was last pressed.
  terminal::Size body_{0, 0};                  // As last drawn.

  Time now_;  // As of the last `refresh` or key.
  std::optional<Time> quiet_changes_at_;
  Bell bell_;

  std::optional<Question> question_;
  std::optional<Prompt> prompt_;
  std::optional<int> help_;  // Its first line on screen.
  std::string message_;
  bool connected_ = true;
  Requests requests_;
};

}  // namespace perdix::overview
