#pragma once

#include <map>
#include <memory>

#include "client/reader.hpp"
#include "os/clock.hpp"
#include "overview/board.hpp"

namespace perdix::views {

/// Follows a Read into a board.
class BoardFollower final : private client::Consumer {
 public:
  BoardFollower(protocol::Read request, const client::Location& location, std::shared_ptr<overview::Board> board);

  /// Takes one message. False if none has come, or if the board has no room because someone is reading its oldest
  /// lines.
  bool step();

  /// What to wait for when `step` gives nothing.
  pollfd waiting() const { return is_paused() ? pollfd{-1, 0, 0} : reader_.waiting(); }
  os::Timeout timeout() const { return is_paused() ? std::nullopt : reader_.timeout(); }

  bool is_connected() const { return reader_.is_connected(); }
  std::vector<std::string> take_notices() { return reader_.take_notices(); }
  bool is_caught_up() const { return caught_up_; }
  const std::shared_ptr<overview::Board>& board() const { return board_; }

 private:
  /// A stream that the daemon has to skip would still fill the reader's whole share of time, and hold the others up.
  /// So for a while only the end of each of its chunks is read.
  struct Flood {
    os::Clock::time_point until;
    detail::u64 to_skip = 0;
    streams::Count skipped{};  // Since the last marker.
    bool has_metrics = false;
  };

  void note_flood(const streams::Event& event);
  void mark_skipped(streams::Key key);
  void take_metrics(std::size_t stream, const records::Record& record);
  bool is_paused() const { return board_->timeline().is_full(); }

  void add(std::size_t stream, const streams::Info& info) override;
  void start(std::size_t stream, streams::Position position) override;
  void record(std::size_t stream, const records::Record& record) override;
  void gap(std::size_t stream, const streams::Gap& gap) override;
  void checkpoint(std::size_t stream, const streams::Checkpoint& checkpoint) override;
  void end(std::size_t stream, const streams::Ending& ending) override;

  std::shared_ptr<overview::Board> board_;
  client::Reader reader_;
  std::vector<streams::Key> keys_;
  std::map<streams::Key, Flood> floods_;
  bool caught_up_ = false;
};

}  // namespace perdix::views
