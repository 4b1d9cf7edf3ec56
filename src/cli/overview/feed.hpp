#pragma once

#include <map>
#include <memory>

#include "cli/merger.hpp"
#include "cli/subscription.hpp"
#include "os/clock.hpp"
#include "overview/board.hpp"

namespace perdix::cli {

/// Follows a Read into a board.
class BoardFeed final : private Printer {
 public:
  BoardFeed(protocol::Read request, std::shared_ptr<overview::Board> board);

  /// Takes one message. False if none has come, or if the board has no room because someone is reading its oldest
  /// lines.
  bool step();

  /// What to wait for when `step` gives nothing.
  pollfd waiting() const { return {is_paused() ? -1 : subscription_.fd(), POLLIN, 0}; }
  os::Timeout timeout() const { return is_paused() ? std::nullopt : subscription_.timeout(); }

  bool is_connected() const { return subscription_.fd() >= 0; }
  bool is_caught_up() const { return caught_up_; }
  const std::shared_ptr<overview::Board>& board() const { return board_; }

 private:
  /// A stream that the daemon has to skip would still fill the reader's whole share of time, and hold the others up.
  /// So for a while only the end of each of its chunks is read.
  struct Flood {
    os::Clock::time_point until;
    detail::u64 to_skip = 0;
    streams::Count skipped{};  // Since the last marker.
  };

  void take(const streams::Event& event);
  void mark_skipped(streams::Key key);
  bool is_paused() const { return board_->timeline().is_full(); }

  void add(std::size_t stream, const streams::Info& info) override;
  void start(std::size_t stream, streams::Position position) override;
  void record(std::size_t stream, const ring::Record& record) override;
  void gap(std::size_t stream, const streams::Gap& gap) override;
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override;
  void end(std::size_t stream, const streams::Ending& ending) override;

  std::shared_ptr<overview::Board> board_;
  Subscription subscription_;
  Merger merger_{*this};
  std::vector<streams::Key> keys_;
  std::map<streams::Key, Flood> floods_;
  bool caught_up_ = false;
};

}  // namespace perdix::cli
