#pragma once

#include <map>
#include <span>

#include "history/log.hpp"

namespace perdix::history {

struct Thinned {
  Segment segment;                  // As it is now.
  std::map<u32, u64> chunks_after;  // For each stream that was copied, the sequence number after its last chunk.
};

/// Copies the chunks of `streams`, which are in order, out of the stretch of segment `from` where they begin. They go
/// behind the first `size` bytes of segment `to`, or into a new file if that is 0. Damaged ones are left out.
/// If the disk fails it throws, and leaves `to` as it was.
Thinned copy_streams(std::span<const u32> streams, const SegmentName& from, std::pair<u64, u64> stretch,
                     const SegmentName& to, u64 size);

}  // namespace perdix::history
