#include "history/sparing.hpp"

#include <algorithm>

namespace perdix::history {

Sparing::Sparing(const Log& log, u64 room) {
  struct Candidate {
    u32 id;
    u32 first_segment;
    bool is_quiet;
  };
  const auto quiet_groups = (log.census ? *log.census : log.take_census()).quiet_groups(room);
  const auto untouched = log.segments.upper_bound(log.expired_through);
  const u32 last = untouched != log.segments.end() ? untouched->first : log.last_segment;
  u32 first = untouched != log.segments.end() ? last : ~u32{0};
  std::vector<Candidate> candidates;
  for (const auto& [id, stream] : log.streams) {
    if (stream.segments.empty()) continue;
    const u32 its_first = stream.segments.ranges().front().first;
    if (its_first <= last) {
      candidates.push_back({id, its_first, quiet_groups.test(Census::group_of(stream, log.mark(id).removed))});
      if (!candidates.back().is_quiet) first = std::min(first, its_first);
    } else if (log.census && !log.clipped.contains(id)) {
      break;  // Streams begin in the order of their ids.
    }
  }

  const auto chosen = log.segments.lower_bound(first);
  const bool spares = chosen != log.segments.end() && std::ranges::any_of(candidates, &Candidate::is_quiet);
  segment = (spares ? chosen : log.segments.begin())->first;
  for (const Candidate& each : candidates) {
    if (each.first_segment <= segment) (spares && each.is_quiet ? quiet : others).push_back(each.id);
  }
}

}  // namespace perdix::history
