#pragma once

#include <optional>

#include "client/reader.hpp"
#include "terminal/job_screen.hpp"

namespace perdix::views {

/// Follows one job's stream into a screen.
class ScreenReader final : private client::Consumer {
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
  pollfd waiting() const { return reader_.waiting(); }
  os::Timeout timeout() const { return reader_.timeout(); }

  const terminal::JobScreen& screen() const { return screen_; }
  terminal::JobScreen& screen() { return screen_; }
  /// Takes the screen of a reader that has come exactly as far.
  void adopt_screen(ScreenReader& other);

  detail::u64 next_chunk() const { return next_chunk_; }
  detail::u64 gaps() const { return gaps_; }
  bool is_caught_up() const { return caught_up_; }
  bool is_done() const { return reader_.is_done(); }
  const std::optional<streams::Ending>& ending() const { return ending_; }

 private:
  void record(std::size_t /*stream*/, const records::Record& record) override { screen_.feed(record.text); }
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override;
  void gap(std::size_t stream, const streams::Gap& gap) override;
  void end(std::size_t /*stream*/, const streams::Ending& ending) override { ending_ = ending; }

  streams::Key key_;
  client::Reader reader_;
  terminal::JobScreen screen_;
  News news_;
  std::optional<streams::Ending> ending_;
  detail::u64 next_chunk_ = 0;
  detail::u64 gaps_ = 0;
  detail::u64 calls_ = 0;
  bool caught_up_ = false;
};

}  // namespace perdix::views
