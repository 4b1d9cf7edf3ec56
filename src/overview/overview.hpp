#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "overview/chrome.hpp"
#include "overview/pager.hpp"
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

    /// How many of the streams that have ended already are to be read.
    std::size_t ended_to_read() const;
  };

  /// How much earlier output its boards want, of each stream.
  static constexpr std::uint64_t kEarlierBytes = std::uint64_t{32} << 10;
  static constexpr std::uint64_t kScrollBackBytes = std::uint64_t{2} << 20;

  /// What it asks of its caller.
  struct Requests {
    std::vector<streams::Key> looked_at;
    std::optional<streams::Info> job;  // To fill the terminal, after which `come_back` is due.
    bool quit = false;
  };

  Overview(Options options, Time now);

  Board& board() { return board_; }
  /// While one stream's text fills the screen: that stream, and an empty board at first for a Read of it to feed.
  const streams::Info* opened() const { return text_ ? &text_->info : nullptr; }
  std::shared_ptr<Board> opened_board() const { return text_ ? text_->board : nullptr; }

  /// To be called after the boards have been fed.
  void refresh(Time now);
  void press(terminal::Key key, Time now);
  /// Pasted text goes to the prompt, if one is open. It is never taken for commands.
  void paste(terminal::Key key);
  const Requests& requests() const { return requests_; }
  Requests take_requests() { return std::exchange(requests_, {}); }
  void come_back(streams::Key job, Time now);

  /// In place of the keys, until the next is pressed.
  void say(std::string message) { message_ = std::move(message); }
  void set_connected(bool connected) { connected_ = connected; }

  /// On a blank canvas. Returns where the cursor belongs, if anywhere.
  std::optional<terminal::Point> draw(terminal::Canvas& canvas, const DrawScreen& draw_screen);

 private:
  struct Text {
    Text(streams::Info described, const std::string& metric, const Highlighter& highlighter, Time now);

    streams::Info info;
    std::shared_ptr<Board> board;
    LineFilter line_filter;
    Pager pager{board->timeline(), line_filter};
  };

  struct Prompt {
    bool filters;  // Or searches.
    std::string typed;
    Query before;
  };

  LineFilter& line_filter() { return text_ ? text_->line_filter : line_filter_; }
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
  bool press_to_move(terminal::Key key);
  bool press_to_filter(terminal::Key key);
  void press_for_streams(terminal::Key key, Time now);
  void go_back();
  void show(View view);
  void zoom(const Stream& stream, bool as_text, Time now);
  void look_at(const Stream& stream, Time now);
  void find(int direction, bool from_here);
  void find_attention();

  /// Returns how many rows it took.
  int draw_first_alarm(const terminal::Region& room);
  void draw_body(const terminal::Region& body, const DrawScreen& draw_screen);
  void draw_text(const terminal::Region& body);
  void draw_header(const terminal::Region& row);
  void draw_keys(const terminal::Region& row) const;
  std::vector<Words> facts();

  Options options_;
  Highlighter highlighter_;
  Board board_;
  LineFilter line_filter_;
  Pager timeline_{board_.timeline(), line_filter_};
  Pager::Labels labels_;
  std::unique_ptr<Text> text_;
  bool awaits_name_;    // Nothing has matched yet, and the one pattern may turn out to be a name.
  bool alone_ = false;  // It did: there is no overview to come back to.

  View view_ = View::list;
  std::vector<const Stream*> listed_;
  int selected_ = 0;
  std::optional<streams::Key> selected_key_;   // Nothing until the user has chosen.
  std::optional<streams::Key> visited_alarm_;  // The earliest, when `a` was last pressed.
  terminal::Size body_{0, 0};                  // As last drawn.

  std::optional<Prompt> prompt_;
  std::optional<int> help_;  // Its first line on screen.
  std::string message_;
  bool connected_ = true;
  Requests requests_;
};

}  // namespace perdix::overview
