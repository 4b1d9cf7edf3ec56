#pragma once

#include <vector>

#include "history/log.hpp"

namespace perdix::history {

/// Decides which segment of a log gives way next, and which of its streams are quiet enough to stay. It does no I/O.
struct Sparing {
  /// The quiet streams may take `room` bytes in all.
  Sparing(const Log& log, u64 room);

  /// The oldest that holds anything but quiet streams, or has yet to have its turn.
  u32 segment;
  /// The streams that have chunks there or earlier, in order. In an imported log of many there can be more.
  std::vector<u32> quiet;
  std::vector<u32> others;
};

}  // namespace perdix::history
