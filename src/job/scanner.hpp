#pragma once

#include <string>
#include <utility>

#include "job/answers.hpp"
#include "job/notifications.hpp"
#include "streams/stream.hpp"
#include "terminal/screen.hpp"

namespace perdix::job {

/// Reads a job's output in bounded memory: it answers the job's queries, notes its calls for attention, and makes its
/// checkpoints.
class Scanner : private terminal::Screen {
 public:
  /// A job on pipes has no screen, and checkpoints only for its calls and its exit.
  explicit Scanner(std::optional<terminal::Size> size);

  void feed(std::string_view bytes);
  void resize(terminal::Size size);
  /// `perdix send` begins to type here.
  void note_send();
  /// The job has exited, and its output is still open.
  void note_exit(int status);

  using Screen::modes;
  using Screen::rest;
  using Screen::size;

  /// How many bytes it has been fed.
  detail::u64 position() const { return state_.at; }

  Answers& answers() { return answers_; }
  /// The escapes that write to the clipboard.
  std::string take_yanks() { return std::exchange(yanks_, {}); }
  /// Whether the job has turned focus events on since the last call.
  bool take_focus_request() { return std::exchange(asks_for_focus_, false); }

  bool wants_checkpoint() const;
  streams::Checkpoint take_checkpoint();

 private:
  void on_text(std::string_view utf8) override;
  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_string(char introducer, std::string_view utf8) override;
  bool wants_yanks() const override { return has_terminal_; }

  void call(std::string_view words);
  bool can_start_replay() const { return parser().is_idle() && !is_about_to_wrap(); }

  bool has_terminal_;
  Answers answers_;
  Notifications notifications_;
  std::string yanks_;
  bool asks_for_focus_ = false;
  streams::Checkpoint state_;
  bool changed_;
  detail::u64 last_checkpoint_ = 0;
  bool was_alternate_ = false;
};

}  // namespace perdix::job
