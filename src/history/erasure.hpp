// Takes streams' text and names out of a closed segment, in which every other chunk keeps its place.
#pragma once

#include <optional>
#include <set>

#include "history/files.hpp"

namespace perdix::history {

struct ErasedSegment {
  std::optional<u64> compressed_bytes;  // If that file has been written anew.
  u64 index_bytes = 0;
};

/// Nothing may be compressing the segment meanwhile. Readers can go on. Throws if the disk fails.
ErasedSegment erase_from(const SegmentName& name, const std::set<u32>& streams);

}  // namespace perdix::history
