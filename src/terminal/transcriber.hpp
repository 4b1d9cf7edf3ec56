#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "streams/stream.hpp"
#include "terminal/screen.hpp"

namespace perdix::terminal {

/// How many lines above the cursor are held for a cursor-up, where the screen is not known.
inline constexpr int kReachLines = 200;

/// How long a follower holds a line that is left alone: an ordinary one, and one that the cursor has come back to.
inline constexpr std::chrono::milliseconds kOrdinaryRest{250};
inline constexpr std::chrono::milliseconds kRevisitedRest{5000};

/// A line of a transcript: the rows into which the screen wrapped it, put together.
struct Written {
  const text::Line& cells;
  std::size_t columns;  // Of the cells, without what only wiped out its end.
  const RowNote& note;
  bool continues;  // It is a piece of a line that is too long to hold.
  bool has_cursor;

  /// Tabs stay, unless they only moved the cursor of a program that paints.
  void append_text(std::string& out, text::Line::Range range = {}) const;
};

/// Turns a stream's bytes into lines, by watching what becomes of the rows of its screen.
///
/// A line is given out when its rows leave the screen. One that is redrawn by relative moves, as a progress bar or a
/// prompt is, therefore comes once, as it ended up. A program that addresses rows by number *paints*, and each of its
/// lines is also given out just before it is painted over. What is drawn on a line that has been given out makes it a
/// new line, so no text is lost.
class Transcriber final : private Grid::Observer, private Screen {
 public:
  using Time = RowNote::Time;
  using Sink = std::function<void(const Written&)>;

  struct Options {
    int reach = kReachLines;
    bool keeps_painted = true;  // Otherwise painting redraws, too.
    /// Called when the program goes back up the screen to draw, and so has finished what it shows.
    std::function<void()> on_redraw;
  };

  /// The first finished line that is held.
  struct Oldest {
    std::uint64_t turn;
    bool revisited;
  };

  Transcriber(Sink sink, Options options);
  explicit Transcriber(Sink sink) : Transcriber(std::move(sink), {}) {}
  Transcriber(const Transcriber&) = delete;
  Transcriber& operator=(const Transcriber&) = delete;

  void feed(std::string_view bytes, Level level = Level::info);
  /// A job wrote the bytes since the last call at once, so whatever it has drawn could now be seen.
  void end_record() { hides_frame_ = false; }
  /// For the lines that the next bytes draw on.
  void set_stamp(const Stamp& stamp) { stamp_ = stamp; }
  /// Dates what is drawn from here on. Turns let the caller keep the lines of several streams in order.
  void begin_turn(std::uint64_t turn, Time now);

  /// Before any bytes: the stream's latest checkpoint, as a guess at its terminal until one comes in its place.
  void expect(const streams::Checkpoint& latest);
  void checkpoint(const streams::Checkpoint& checkpoint);
  /// Whether `checkpoint` would do anything.
  bool heeds(const streams::Checkpoint& checkpoint) const;
  using Screen::is_sized;
  /// Whether it knows every row of a job's screen, as one that had read from the start would.
  bool is_exact() const { return is_sized() && grid().oldest_origin() != 0; }

  /// Gives out everything, since the next bytes do not follow on. A newline that comes next adds no empty line.
  void break_line();
  /// For the end of the stream: also reads the bytes that were waiting for the rest of a character.
  void finish();
  /// Gives out nothing of what has been drawn so far, unless it changes.
  void forget();

  enum class Look { all, news };
  /// Shows the lines that are held, from the top and counted from 0, and returns how many there are. If the cursor is
  /// on a new line below them, that is the last. For `news` it passes over some that have not changed since the last
  /// look.
  std::size_t look(const std::function<void(std::size_t, const Written&)>& visit, Look which = Look::all);
  std::optional<Oldest> oldest() const;
  /// When a line will have rested. Nothing while the cursor holds them all back.
  std::optional<Time> next_due() const;
  /// Gives out the lines that have rested for long enough.
  void settle_rested(Time now);
  /// Gives out the lines above the cursor, as far as the first that it has come back to, or with `all`, beyond.
  void settle_above(bool all);
  /// Moves its times onto another clock, which is this much ahead. None will be later than `now`.
  void redate(Time::duration ahead, Time now);

  /// The row that the cursor is on.
  const Row& unfinished() const { return grid()[cursor().row]; }
  /// What it has been fed, and has not drawn yet.
  std::string undrawn() const { return parser().unfinished(); }

  /// Whether it is at the start of a line, and lines of plain text would come out as they are.
  bool takes_plain_lines() const {
    return !at_start_ && is_plain() && !hides_frame_ && cursor().column == 0 && !is_jump_new_ &&
           !unfinished().note.was_given;
  }
  /// Whether those need a return before each line feed.
  bool needs_returns() const { return !adds_returns(); }
  /// After so many of them, nothing that came before is held, and the cursor is at the bottom.
  int depth() const { return is_sized() ? size().rows + kRowsAbove : (2 * options_.reach) + 1; }

  template <class Coder>
  void serialize(Coder& coder) {
    Screen::serialize(coder);
    coder(departed_, terminal_, turn_, now_, revision_, pass_, resized_in_, drawn_at_, paints_, is_jump_new_,
          hides_frames_, at_start_);
    observe(this);
  }

 private:
  /// The rows of one line.
  struct Rows {
    int first;
    int last;
  };

  /// The rows at the top that have not changed since the last look, and the number of the line after them.
  struct Seen {
    int rows = 0;
    std::uint64_t lines = 0;
  };

  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_escape(std::string_view intermediates, char command) override;
  void on_jump() override { is_jump_new_ = true; }
  void on_cover() override;
  void on_change(const Grid::Change& change) override;
  void on_departure() override;
  void on_unwrap() override;
  void on_leave(int row) override;

  Unsized unsized() const { return {options_.reach, terminal_.column, terminal_.row}; }
  bool is_painting() const { return paints_ || on_alternate_screen(); }
  void follow_pass(const Grid::Change& change);
  void follow_frames(bool showed_cursor, bool was_mid_frame);
  void mend_wraps(const Grid::Change& change);
  void end_row();
  void note_return(int from_row);

  Rows line_at(int row) const;
  RowNote note_of(Rows rows) const;
  bool counts(Rows rows, int last_with_text) const;
  bool is_repainted(int row, std::size_t hash) const;
  template <class Visit>
  void for_each_left_line(const Visit& visit) const;
  template <class Visit>
  void for_each_line(const Visit& visit, int skipped_rows = 0) const;
  template <class Visit>
  void show(Rows rows, const Visit& visit) const;
  void emit(const Written& line);
  void give(Rows rows, int last_with_text);
  void give_with_earlier(Rows rows);
  template <class Test>
  void settle(const Test& has_rested);

  Sink sink_;
  Options options_;
  std::optional<Row> departed_;  // The start of the top row's line, which has left the screen.
  Point terminal_;               // The job's size, as last known.
  Level level_ = Level::info;
  Stamp stamp_;
  std::uint64_t turn_ = 0;
  Time now_;
  std::uint64_t revision_ = 0;
  std::uint64_t given_ = 0;
  Seen seen_;
  /// Programs draw from the top left to the bottom right. Each time that one goes back, a pass begins, unless it
  /// has shown in some way that it is in the middle of a frame.
  std::uint64_t pass_ = 1;
  std::uint64_t resized_in_ = 0;
  Point drawn_at_;
  bool paints_ = false;        // In this pass.
  bool is_jump_new_ = false;   // Nothing has been drawn since the cursor was sent to a row by its number.
  bool hides_frames_ = false;  // The program hides the cursor while it draws, as vim does.
  bool hides_frame_ = false;   // It is doing so.
  bool at_start_ = true;
};

/// The final state of the last line of `text` that is not blank, with no escapes, controls or trailing spaces, cut to
/// `columns` with an ellipsis.
std::string last_line(std::string_view text, std::size_t columns);

}  // namespace perdix::terminal
