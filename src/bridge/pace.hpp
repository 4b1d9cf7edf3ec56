// What the bridge learns of a link's speed. No I/O.
#pragma once

#include <chrono>
#include <cstddef>

#include "os/clock.hpp"

namespace perdix::bridge {

/// The longest message that a pusher makes. A server drops a client that does not take a write within its
/// `write_deadline`, and this much fits into a new socket's send buffer however slow the link is.
constexpr std::size_t kMaxPartBytes = std::size_t{32} << 10;

/// How many bytes to have on the link at once: as many as it carries in about two seconds.
class Window {
 public:
  /// It starts at `min_bytes`.
  Window(std::size_t min_bytes, os::Clock::duration round_trip);

  std::size_t bytes() const { return bytes_; }
  /// From sending or asking for these bytes until the last had arrived.
  void note_round(std::size_t bytes, os::Clock::duration time);

 private:
  std::size_t min_bytes_;
  std::size_t bytes_;
  os::Clock::duration target_;
};

/// How long a link may carry nothing before it counts as silent. That doubles with each silence, so a link that only
/// pauses for longer gets through in the end. It comes down again once the pauses have stopped.
class SilenceLimit {
 public:
  static constexpr std::chrono::seconds kMin{5};

  std::chrono::seconds get() const { return limit_; }
  void note_silence(os::Clock::time_point now);
  /// The link has moved again after this long.
  void note_pause(os::Clock::duration pause, os::Clock::time_point now);

 private:
  std::chrono::seconds limit_ = kMin;
  os::Clock::time_point needed_at_;
};

}  // namespace perdix::bridge
