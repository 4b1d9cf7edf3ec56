#pragma once

#include <optional>

#include "os/clock.hpp"
#include "streams/stream.hpp"

namespace perdix::client {

/// Judges from the times at which a host was last heard whether it has gone silent. Those times are by the host's own
/// clock, so they are compared with this one's only until one of them has been seen to rise.
class Pulse {
 public:
  /// A silence that lasts this long is no passing stall.
  static constexpr std::chrono::seconds kGoneAfter{60};

  /// `beat` is the token's time, and `written` that of the host's latest chunk, which counts where there is no token.
  void listen(std::optional<detail::u64> beat, detail::u64 written, os::Clock::time_point now, detail::u64 wall_time);
  /// For when something else shows that the host is there.
  void note_life();

  std::optional<detail::u64> silent_since() const;
  bool is_gone() const;

 private:
  std::optional<detail::u64> heard_;
  std::optional<os::Clock::time_point> listened_at_;
  std::chrono::nanoseconds unchanged_for_{};
  std::optional<std::chrono::nanoseconds> age_;  // By both clocks, for as long as nothing better is known.
};

}  // namespace perdix::client
