#pragma once

#include <optional>

#include "cli/subscription.hpp"
#include "ring/assembler.hpp"
#include "terminal/job_screen.hpp"

namespace perdix::cli {

/// Follows one job's stream into a screen.
class ScreenReader {
 public:
  enum class Reach {
    recent,  // Starts near the end and stays near it, whatever that leaves out.
    whole,   // Every byte from the screen's origin.
  };

  /// What has happened besides the changes to the screen.
  struct News {
    bool changed = false;
    bool flagged = false;  // The stream's `attention` is set.
    bool called = false;   // The job has asked for it since the reader first caught up.
    detail::u64 bytes = 0;
    std::optional<streams::Gap> loss;  // A gap in history itself.
  };

  ScreenReader(const streams::Info& job, Reach reach);

  /// Takes one message. False if none has come.
  bool step();
  News take_news() { return std::exchange(news_, {}); }

  /// What to wait for when `step` gives nothing.
  pollfd waiting() const { return {done_ ? -1 : subscription_.fd(), POLLIN, 0}; }
  os::Timeout timeout() const { return done_ ? std::nullopt : subscription_.timeout(); }

  const terminal::JobScreen& screen() const { return screen_; }
  terminal::JobScreen& screen() { return screen_; }
  /// Takes the screen of a reader that has come exactly as far.
  void adopt_screen(ScreenReader& other);

  detail::u64 next_chunk() const { return next_chunk_; }
  detail::u64 gaps() const { return gaps_; }
  bool is_caught_up() const { return caught_up_; }
  bool is_done() const { return done_; }
  const std::optional<streams::Ending>& ending() const { return ending_; }

 private:
  void take(const streams::Event& event);

  streams::Key key_;
  Subscription subscription_;
  ring::Assembler assembler_{0};  // A job has one writer, so pieces need no joining.
  terminal::JobScreen screen_;
  News news_;
  std::optional<streams::Ending> ending_;
  detail::u64 next_chunk_ = 0;
  detail::u64 gaps_ = 0;
  detail::u64 calls_ = 0;
  bool caught_up_ = false;
  bool has_caught_up_ = false;
  bool done_ = false;
};

}  // namespace perdix::cli
