#include "history/segment_ranges.hpp"

#include <algorithm>

namespace perdix::history {
namespace {

constexpr std::size_t kMaxRanges = 16;

}  // namespace

void SegmentRanges::add(Range range) {
  const auto covers = [range](Range each) { return each.first <= range.first && range.last <= each.last; };
  if (std::ranges::any_of(ranges(), covers)) return;
  std::vector<Range> all(ranges().begin(), ranges().end());
  all.insert(std::ranges::upper_bound(all, range.first, {}, &Range::first), range);
  std::vector<Range> joined;
  for (const Range each : all) {
    if (joined.empty() || each.first > u64{joined.back().last} + 1) joined.push_back(each);
    joined.back().last = std::max(joined.back().last, each.last);
  }
  assign(std::move(joined));
}

void SegmentRanges::remove(Range range) {
  std::vector<Range> left;
  for (const Range each : ranges()) {
    if (each.first < range.first) left.push_back({each.first, std::min(each.last, range.first - 1)});
    if (each.last > range.last) left.push_back({std::max(each.first, range.last + 1), each.last});
  }
  assign(std::move(left));
}

void SegmentRanges::assign(std::vector<Range> ranges) {
  if (ranges.size() > kMaxRanges) {
    const auto space_before = [](auto each) { return each->first - (each - 1)->last; };
    auto nearest = ranges.begin() + 1;
    for (auto each = nearest; each != ranges.end(); ++each) {
      if (space_before(each) < space_before(nearest)) nearest = each;
    }
    (nearest - 1)->last = nearest->last;
    ranges.erase(nearest);
  }
  only_ = ranges.size() == 1 ? ranges.front() : Range{};
  several_ = ranges.size() > 1 ? std::make_unique<std::vector<Range>>(std::move(ranges)) : nullptr;
}

bool SegmentRanges::contains(u32 segment) const {
  return std::ranges::any_of(ranges(),
                             [segment](Range range) { return range.first <= segment && segment <= range.last; });
}

}  // namespace perdix::history
