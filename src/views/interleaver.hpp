#pragma once

#include <deque>

#include "client/jobs.hpp"
#include "views/kernel_follower.hpp"
#include "views/kernel_text.hpp"

namespace perdix::views {

/// Puts a job's output and its kernels' lines in one order. A piece of output goes after the lines that were committed
/// when it was read, and before later ones. It never waits for the daemon; its owner calls `step` and does the waiting.
class Interleaver {
 public:
  struct Sinks {
    output::Output::Sink job;
    output::Output::Sink kernels;
    KernelText::Note note;
  };

  Interleaver(KernelFollower& follower, Sinks sinks, std::size_t max_threads);

  /// Takes output that was read from the job at that time. With no kernel stream it is passed on at once.
  void add(std::string_view bytes, detail::u64 time);
  /// Whether so much output waits that no more should be added.
  bool is_full() const;
  /// Passes on the output that waits, ahead of its turn.
  void flush_output();

  /// Begins to catch up with all that the job has written and committed.
  void settle();
  bool is_settled() const { return settling_ == Settling::no; }

  /// False if there was nothing to do. Throws what a sink throws.
  bool step();
  /// What to wait for, and how long at most, when `step` has returned false.
  std::array<pollfd, 2> waiting() const;
  os::Timeout timeout() const;

 private:
  /// The job's last line.
  enum class Line {
    closed,
    open,
    broken,  // It is open, and kernel text has waited for it long enough.
  };

  enum class Settling {
    no,
    catching_up,
    awaiting_ends,  // The daemon reads behind a killed process's unfinished frames only once that has gone.
    finishing,
  };

  struct Piece {
    std::string bytes;
    detail::u64 time;
    KernelFollower::Mark mark;
  };

  /// An event that has come before its turn.
  struct Held {
    streams::Event event;
    std::string frames;        // In place of the event's.
    detail::u64 earliest = 0;  // None of them was written before.
  };

  void write_output(std::string_view bytes);
  void pass_piece(std::size_t bytes);
  bool awaits_line() const { return line_ == Line::open && !held_.empty(); }
  bool is_piece_due() const;
  void show(const streams::Event& event, std::string_view frames);
  bool release(Held& held);
  void release_held();
  bool take_event();
  bool advance_settling();

  KernelFollower& follower_;
  output::Output::Sink write_job_;
  KernelText text_;
  bool has_threads_;

  std::deque<Piece> pieces_;
  std::size_t piece_bytes_ = 0;
  std::deque<Held> held_;
  std::size_t held_bytes_ = 0;
  Line line_ = Line::closed;
  client::Deadline line_due_;

  Settling settling_ = Settling::no;
  KernelFollower::Mark last_mark_ = 0;
  os::Clock::time_point awaiting_since_;
};

}  // namespace perdix::views
