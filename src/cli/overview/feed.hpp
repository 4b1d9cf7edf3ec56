#pragma once

#include <memory>

#include "cli/merger.hpp"
#include "cli/subscription.hpp"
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
  bool is_paused() const { return board_->timeline().is_full(); }

  void add(const streams::Info& info) override;
  void start(std::size_t stream, streams::Position position) override;
  void record(std::size_t stream, const ring::Record& record) override;
  void gap(std::size_t stream, const streams::Gap& gap) override { board_->gap(keys_[stream], gap); }
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override;
  void end(std::size_t stream, const streams::Ending& ending) override { board_->end(keys_[stream], ending); }

  std::shared_ptr<overview::Board> board_;
  Subscription subscription_;
  Merger merger_{*this};
  std::vector<streams::Key> keys_;
  bool caught_up_ = false;
};

}  // namespace perdix::cli
