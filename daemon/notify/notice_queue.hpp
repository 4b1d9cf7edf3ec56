#pragma once

#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "os/clock.hpp"
#include "streams/stream.hpp"

namespace perdix::daemon {

/// What the notify command is run for.
struct Notice {
  enum class Event { attention, failure };

  streams::Key key;
  Event event = Event::attention;
  std::string stream;
  std::string message;
  std::optional<int> exit;
};

/// Keeps notices in order, and gives them out no faster than a person could want them.
class NoticeQueue {
 public:
  static constexpr std::size_t kMaxWaiting = 256;
  static constexpr int kBurst = 32;
  static constexpr std::chrono::milliseconds kInterval{500};  // After a burst.
  static constexpr std::chrono::seconds kStreamInterval{2};   // Between one stream's calls for attention.

  /// A stream's call for attention replaces an earlier one that still waits.
  void add(Notice notice);
  /// Up to `most` of those that are due.
  std::vector<Notice> take(os::Clock::time_point now, std::size_t most);

  bool empty() const { return waiting_.empty(); }
  std::size_t size() const { return waiting_.size(); }
  /// How many have found the queue full since the last call.
  std::size_t take_left_out() { return std::exchange(left_out_, 0); }

 private:
  std::list<Notice> waiting_;
  std::map<streams::Key, os::Clock::time_point> rests_until_;
  os::Clock::time_point paid_until_;  // When the notices so far would have been given out at the steady rate.
  std::size_t left_out_ = 0;
};

}  // namespace perdix::daemon
