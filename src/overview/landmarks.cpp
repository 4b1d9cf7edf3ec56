#include "overview/landmarks.hpp"

#include <algorithm>

namespace perdix::overview {

std::uint64_t Landmarks::room() const {
  const std::uint64_t to_next = kSpacing - std::min(unnoted_, kSpacing - 1);
  return sought_ && !has_reached_sought() ? std::min(to_next, sought_->offset - position_) : to_next;
}

bool Landmarks::advance(std::uint64_t bytes) {
  position_ += bytes;
  unnoted_ += bytes;
  return unnoted_ >= kSpacing || has_reached_sought();
}

void Landmarks::pass(std::uint64_t bytes) {
  position_ += bytes;
  if (has_reached_sought()) note();
}

void Landmarks::note() {
  unnoted_ = 0;
  const Timeline::Number end = timeline_.end();
  if (landmarks_.empty() || landmarks_.back().end != end) landmarks_.push_back({position_, end});
  while (landmarks_.front().end < timeline_.begin()) landmarks_.pop_front();
  if (!has_reached_sought()) return;
  found_ = end - std::min(sought_->lines_before, end - timeline_.begin());
  sought_.reset();
  timeline_.hold(found_);
}

Landmarks::Anchor Landmarks::anchor_of(Timeline::Number line) const {
  const auto next = std::ranges::lower_bound(landmarks_, line, {}, &Landmark::end);
  const Landmark after = next != landmarks_.end() ? *next : Landmark{position_, timeline_.end()};
  return {after.offset, after.end - std::min(after.end, line)};
}

}  // namespace perdix::overview
