#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/reader.hpp"
#include "os/clock.hpp"
#include "overview/bell.hpp"

namespace perdix::views {

/// Keeps an eye on the overview's other streams while one job fills the terminal. It reads only their states, so their
/// output costs that job's viewer nothing.
class Lookout {
 public:
  Lookout(std::vector<std::string> patterns, const client::Location& location, streams::Key zoomed);

  /// "agent3 needs attention" or "build failed", if a stream has come to that since the last call.
  std::optional<std::string> take_news();
  bool take_ring() { return bell_.take(os::wall_time()); }
  /// Whether a ring is still owed, however soon.
  bool owes_ring() const { return bell_.due().has_value(); }

  pollfd waiting() const { return reader_.waiting(); }
  os::Timeout timeout() const;

 private:
  std::optional<std::string> judge(const streams::Info& info);

  streams::Key zoomed_;
  overview::Time began_ = os::wall_time();
  client::Reader reader_;
  bool has_begun_ = false;
  std::set<streams::Key> flagged_;
  std::set<streams::Key> failed_;
  overview::Bell bell_;
};

}  // namespace perdix::views
