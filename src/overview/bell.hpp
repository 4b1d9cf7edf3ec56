#pragma once

#include <algorithm>
#include <optional>

#include "overview/entry.hpp"

namespace perdix::overview {

/// Decides when news rings the terminal's bell: at once, unless it has just rung. While news keeps coming, the pauses
/// grow.
class Bell {
 public:
  void note_news(Time now) {
    if (due_) return;
    const bool was_calm = now >= rang_at_ + pause_;
    due_ = was_calm ? now : rang_at_ + pause_;
    pause_ = was_calm ? kShortestPause : std::min(2 * pause_, kLongestPause);
  }

  std::optional<Time> due() const { return due_; }

  bool take(Time now) {
    if (!due_ || now < *due_) return false;
    due_.reset();
    rang_at_ = now;
    return true;
  }

 private:
  static constexpr Time kShortestPause = 2 * kSecond;
  static constexpr Time kLongestPause = 30 * kSecond;

  std::optional<Time> due_;
  Time rang_at_ = 0;
  Time pause_ = kShortestPause;
};

}  // namespace perdix::overview
