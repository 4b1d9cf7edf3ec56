#pragma once

#include <memory>
#include <span>
#include <vector>

#include "history/chunk.hpp"

namespace perdix::history {

/// The segments in which a stream has chunks, as a bounded number of ranges. So it may name a few more.
class SegmentRanges {
 public:
  struct Range {
    u32 first;
    u32 last;
  };

  void add(Range range);
  void remove(Range range);
  bool contains(u32 segment) const;
  bool empty() const { return ranges().empty(); }
  /// In rising order.
  std::span<const Range> ranges() const {
    return several_ ? std::span<const Range>(*several_) : std::span(&only_, only_.last != 0 ? 1 : 0);
  }

 private:
  void assign(std::vector<Range> ranges);

  Range only_{};  // Segments are numbered from 1.
  std::unique_ptr<std::vector<Range>> several_;
};

}  // namespace perdix::history
