#pragma once

#include <optional>

#include "client/reader.hpp"
#include "terminal/job_screen.hpp"
#include "views/echo_filter.hpp"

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
    std::optional<bool> flagged;  // The stream's `attention`, if there is word of it.
    bool called = false;          // The job has asked for it since the reader first caught up.
    detail::u64 bytes = 0;
    std::optional<streams::Gap> loss;  // A gap in history itself.
  };

  /// With `links`, what the job draws once the reader has caught up keeps its hyperlinks.
  ScreenReader(const streams::Info& job, const client::Location& location, Reach reach,
               terminal::Links* links = nullptr);

  /// Takes one message. False if none has come.
  bool step();
  /// Draws it ahead of history, if it comes next.
  void take_echo(const protocol::Echo& echo);
  News take_news() { return std::exchange(news_, {}); }

  /// What to wait for when `step` gives nothing.
  pollfd waiting() const { return reader_.waiting(); }
  os::Timeout timeout() const { return reader_.timeout(); }

  const terminal::JobScreen& screen() const { return screen_; }
  terminal::JobScreen& screen() { return screen_; }
  /// Takes the screen of a reader that has come exactly as far.
  void adopt_screen(ScreenReader& other);

  const client::Location& location() const { return location_; }
  std::optional<detail::u64> silent_since() const { return silent_since_; }
  detail::u64 next_chunk() const { return next_chunk_; }
  detail::u64 gaps() const { return gaps_; }
  bool is_caught_up() const { return caught_up_; }
  bool is_done() const { return reader_.is_done(); }
  const std::optional<streams::Ending>& ending() const { return ending_; }

 private:
  void record(std::size_t /*stream*/, const records::Record& record) override;
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override;
  void gap(std::size_t stream, const streams::Gap& gap) override;
  void end(std::size_t /*stream*/, const streams::Ending& ending) override { ending_ = ending; }

  streams::Key key_;
  client::Location location_;
  client::Reader reader_;
  terminal::JobScreen screen_;
  terminal::Links* links_;
  EchoFilter echoes_;
  News news_;
  std::optional<streams::Ending> ending_;
  std::optional<detail::u64> silent_since_;
  detail::u64 next_chunk_ = 0;
  detail::u64 gaps_ = 0;
  detail::u64 calls_ = 0;
  bool caught_up_ = false;
};

}  // namespace perdix::views
