#pragma once

#include <optional>

#include "os/clock.hpp"
#include "views/screen_reader.hpp"

namespace perdix::views {

/// Makes a reader's screen exact when it has missed bytes that still matter: once the job is calm, a second reader
/// replays from the origin, a little at a time, and hands its screen over. It tries once for each cause.
class ScreenMender {
 public:
  ScreenMender(streams::Info job, ScreenReader& live) : job_(std::move(job)), live_(live) {}

  /// Call it after every wait. True when the job should be asked to repaint, which may mend the screen sooner.
  bool work();

  pollfd waiting() const { return is_behind() ? replay_->waiting() : pollfd{-1, 0, 0}; }
  os::Timeout timeout() const;

 private:
  struct Cause {
    detail::u64 gaps;
    detail::u64 origin;

    bool operator==(const Cause&) const = default;
  };

  Cause cause() const { return {live_.gaps(), live_.screen().origin()}; }
  bool is_wanted() const;
  bool is_behind() const;
  void advance();

  streams::Info job_;
  ScreenReader& live_;
  std::optional<ScreenReader> replay_;
  std::optional<Cause> tried_;
  std::optional<Cause> asked_;
  detail::u64 gaps_ = 0;
  os::Clock::time_point calm_at_;
  os::Clock::duration spent_{};  // On the latest replay.
  bool has_more_ = false;        // The last slice of it ran out of time.
};

}  // namespace perdix::views
