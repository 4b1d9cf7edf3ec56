#pragma once

#include <vector>

#include "history/log.hpp"

namespace perdix::history {

/// Decides which segment of a log gives way next, and which of its streams are quiet enough to stay. It does no I/O.
class Sparing {
 public:
  /// The quiet streams may take `room` bytes in all.
  Sparing(const Log& log, u64 room);

  /// The oldest that holds anything but quiet streams, or has yet to have its turn.
  u32 segment() const { return segment_; }
  /// The streams that have chunks there or earlier, in order. In an imported log of many there can be more.
  const std::vector<u32>& quiet() const { return quiet_; }
  const std::vector<u32>& others() const { return others_; }

 private:
  u32 segment_;
  std::vector<u32> quiet_;
  std::vector<u32> others_;
};

}  // namespace perdix::history
