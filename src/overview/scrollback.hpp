#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "overview/pager.hpp"

namespace perdix::overview {

/// All of one stream's history as lines to page through and search. It holds only a window of them, at first the
/// stream's end. A move that leads out of the window asks for another, and is finished by a later `refresh`.
class Scrollback {
 public:
  /// What the window at the stream's end starts with.
  static constexpr std::uint64_t kTailBytes = std::uint64_t{2} << 20;

  Scrollback(streams::Info info, std::string metric, const Highlighter& highlighter, Time now);

  const streams::Info& info() const { return info_; }
  /// Each is empty at first, for a Read to feed. The second is null unless a move is under way.
  const std::shared_ptr<Board>& board() const { return shown_->board; }
  std::shared_ptr<Board> coming_board() const { return coming_ ? coming_->board : nullptr; }
  /// As the shown board has it, if it does.
  const Stream* stream() const { return stream_of(*shown_); }
  LineFilter& line_filter() { return line_filter_; }
  Pager& pager() { return shown_->pager; }

  /// To be called after the boards have been fed.
  void refresh();
  /// Whether the first window has been read and drawn, so that moves mean what they should.
  bool is_ready() const { return has_read_ && has_drawn_; }
  bool has_read() const { return has_read_; }
  bool is_moving() const { return move_.has_value(); }
  /// How far the move has come.
  std::string progress() const;
  void stop_moving();
  /// Why the last move came to nothing.
  std::string take_message() { return std::exchange(message_, {}); }

  // While lines are selected, these extend the selection, and stay within the window.

  void go_to_start();
  void follow();
  /// Upwards if negative.
  void scroll(int rows);
  /// Earlier if `direction` is negative. A new search takes in the marked line, and turns round if it finds nothing.
  void find(int direction, bool is_new);

  /// At the stream's end, it follows again.
  void end_selection();

  /// False if there is no line to show.
  bool draw(const terminal::Region& region);

 private:
  struct Window {
    Window(const Board::Options& options, const Highlighter& highlighter, const LineFilter& line_filter, Time now);

    std::shared_ptr<Board> board;
    Pager pager;
    std::uint64_t needed = 0;  // How far it must have read before it is of use.
  };

  struct Move {
    enum class Kind { to_start, to_end, scroll, find };

    Kind kind;
    int amount = 0;             // Rows, or a search's direction.
    bool is_new = false;        // Of a search.
    bool has_turned = false;    // The same.
    bool fills_skips = false;   // The coming window only stands in for one that has skipped part of a flood.
    bool takes_anchor = false;  // The line that the coming window is anchored at has yet to be searched.
  };

  const Stream* stream_of(const Window& window) const { return window.board->find(info_.key); }
  bool has_earlier(const Window& window) const;
  static bool has_later(const Window& window) { return window.board->is_behind() && !window.pager.is_following(); }
  bool has_arrived(const Window& window) const;

  std::unique_ptr<Window> make_window(std::optional<std::uint64_t> first_byte) const;
  void open_at(Landmarks::Anchor anchor, std::uint64_t first_byte, std::uint64_t needed);
  /// Asks for the window before or after this one. False if there is none.
  bool open_next(const Window& window, int direction);
  void show_coming();

  void extend_selection(int lines);
  void begin(Move move);
  void try_shown();
  void try_coming();
  // These return true if they have turned the move into another, which is to be tried at once.
  bool step_in_shown();
  bool try_scroll();
  bool give_up();

  streams::Info info_;
  std::string metric_;
  const Highlighter& highlighter_;
  Time began_;
  LineFilter line_filter_;
  std::unique_ptr<Window> shown_;
  std::unique_ptr<Window> coming_;
  std::optional<Move> move_;
  std::string message_;
  bool has_read_ = false;
  bool has_drawn_ = false;
};

}  // namespace perdix::overview
