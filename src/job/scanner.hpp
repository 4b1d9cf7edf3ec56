#pragma once

#include <string>
#include <utility>

#include "job/tracker.hpp"
#include "streams/stream.hpp"

namespace perdix::job {

/// Reads a job's output in bounded memory: it answers the job's queries, notes its calls for attention, and makes its
/// checkpoints.
class Scanner : private Tracker {
 public:
  /// A job on pipes has no size, and checkpoints only for its calls and its exit.
  explicit Scanner(std::optional<terminal::Size> size);

  void feed(std::string_view bytes);
  void resize(terminal::Size size);
  /// `perdix send` begins to type here.
  void note_send();
  /// The job has exited, and its output is still open.
  void note_exit(int status);

  using Tracker::modes;
  using Tracker::size;

  /// What a terminal would have typed in reply.
  std::string take_answers() { return std::exchange(answers_, {}); }

  bool wants_checkpoint() const;
  streams::Checkpoint take_checkpoint();

 private:
  /// Where a replay has to begin for one of the two screens.
  struct Origin {
    detail::u64 proven = 0;
    detail::u64 candidate = 0;  // A later checkpoint, which will do once the screen has scrolled away since.
    int scrolled_rows = 0;
  };

  void on_control(char control) override;
  void on_sequence(const text::ControlSequence& sequence) override;
  void on_string(char introducer, std::string_view utf8) override;
  void on_cleared() override;
  void on_scrolled() override;

  void answer(const text::ControlSequence& query);
  void call(std::string_view words);
  Origin& origin() { return origins_[on_alternate_screen() ? 1 : 0]; }
  bool can_start_replay() const { return parser_.is_idle() && !is_about_to_wrap(); }

  bool has_terminal_;
  text::EscapeParser parser_;
  std::string answers_;
  streams::Checkpoint state_;
  bool changed_;
  detail::u64 last_start_ = 0;  // The last checkpoint at which a replay can start.
  detail::u64 last_checkpoint_ = 0;
  bool was_alternate_ = false;
  Origin origins_[2];
};

}  // namespace perdix::job
