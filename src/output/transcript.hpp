#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "records/record.hpp"
#include "terminal/transcriber.hpp"

namespace perdix::output {

/// Makes one stream's transcript from its records: its lines, with no escapes.
class Transcript {
 public:
  enum class Lines {
    one_by_one,
    /// Many times faster where nothing is redrawn. The sink may get many lines as one, with nothing but their text, and
    /// the transcriber lags behind. Lines of nothing but text and colours are gathered as bytes; in a long run of them,
    /// those that no cursor can reach any more never become cells.
    batched,
  };

  struct Settled {
    std::string_view text;
    const terminal::Written* line = nullptr;  // Null only in a batch.

    /// It is a piece of a line that is too long to hold.
    bool continues() const { return line != nullptr && line->continues; }
  };
  using Sink = std::function<void(const Settled&)>;

  explicit Transcript(Sink sink, Lines lines = Lines::one_by_one);

  /// Before any record.
  void add(const streams::Info& info);
  void feed(const records::Record& record);
  /// Draws bytes that come before those which are wanted. A line of theirs is given out only if it changes later.
  void set_scene(std::string_view bytes);
  void checkpoint(const streams::Checkpoint& checkpoint);
  void break_line();
  void finish();

  // For those who look at what is held, or store it.
  terminal::Transcriber transcriber;
  Role role = Role::none;

 private:
  void end_scene();
  void batch(std::string_view text);
  void take_lines(std::string_view lines);
  /// Takes some of the plain lines at the start, and returns their size.
  std::size_t gather(std::string_view lines);
  void skip_ahead();
  void feed_gathered(std::string_view lines);
  /// Gives the transcriber what has been gathered.
  void hand_over();

  Sink sink_;
  bool is_batched_;
  std::string text_;
  std::string gathered_;  // Whole plain lines.
  std::size_t gathered_lines_ = 0;
  std::string unfinished_;
  bool sets_scene_ = false;
  bool holds_nothing_ = false;  // The transcriber, which is at the bottom of its screen.
};

}  // namespace perdix::output
