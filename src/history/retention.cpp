#include "history/retention.hpp"

#include <algorithm>
#include <utility>

namespace perdix::history {
namespace {

constexpr u64 kSmallestSegment = u64{64} << 10;
// Taking this little from a live log would free no more than its summaries then take.
constexpr u64 kSparedBytes = u64{16} << 10;
constexpr std::size_t kMaxSpent = 1000;
constexpr u64 kCapPerSpentStream = u64{32} << 10;

}  // namespace

u64 Retention::segment_bytes() const {
  return std::clamp(cap_ / std::max<u64>(16, 4 * live_), kSmallestSegment, kSegmentBytes);
}

std::size_t Retention::max_spent_streams() const { return std::min<u64>(kMaxSpent, cap_ / kCapPerSpentStream); }

u64 Retention::room_for_quiet(u64 producer) const {
  const Holding& holding = holdings_.at(producer);
  // An ended log dwindles to nothing, and a share of it would too.
  return std::max(holding.bytes / 4, holding.ended_at ? cap_ / 16 : 0);
}

Retention::Group* Retention::group_of(const Holding& holding) {
  if (!holding.ended_at) return nullptr;
  if (holding.segment_bytes == 0) return holding.is_needed ? &needed_ : &spent_;
  return holding.bytes <= cap_ / 32 && !holding.is_giving_way ? &small_ : &large_;
}

void Retention::enter(u64 producer, const Holding& holding) {
  bytes_ += holding.bytes;
  if (holding.segment_bytes > (holding.ended_at ? 0 : kSparedBytes)) by_size_.emplace(holding.segment_bytes, producer);
  if (Group* group = group_of(holding)) {
    group->by_age.emplace(holding.ended_at.value_or(0), producer);
    group->bytes += holding.bytes;
  } else {
    ++live_;
  }
}

void Retention::leave(u64 producer, const Holding& holding) {
  bytes_ -= holding.bytes;
  by_size_.erase({holding.segment_bytes, producer});
  if (Group* group = group_of(holding)) {
    group->by_age.erase({holding.ended_at.value_or(0), producer});
    group->bytes -= holding.bytes;
  } else {
    --live_;
  }
}

void Retention::update(u64 producer, const Holding& holding) {
  const auto [found, is_new] = holdings_.try_emplace(producer, holding);
  if (!is_new && found->second == holding) return;
  if (!is_new) leave(producer, std::exchange(found->second, holding));
  if (holding.bytes == 0) {
    holdings_.erase(found);
  } else {
    enter(producer, holding);
  }
}

std::optional<Retention::Choice> Retention::choose() const {
  const auto oldest = [](const Group& group) { return *group.by_age.begin(); };
  if (spent_.by_age.size() > kMaxSpent || spent_.bytes > cap_ / 16) return Choice{oldest(spent_).second, true};
  if (bytes_ <= cap_) return std::nullopt;
  if (small_.bytes + large_.bytes > cap_ / 2) {
    // A flood that has ended is an ended log too, and would push out every quiet one before it.
    const bool takes_small = small_.bytes > cap_ / 4 && (large_.by_age.empty() || oldest(small_) < oldest(large_));
    return Choice{oldest(takes_small ? small_ : large_).second, false};
  }
  if (!by_size_.empty()) return Choice{by_size_.rbegin()->second, false};
  if (!spent_.by_age.empty()) return Choice{oldest(spent_).second, true};
  return std::nullopt;
}

}  // namespace perdix::history
