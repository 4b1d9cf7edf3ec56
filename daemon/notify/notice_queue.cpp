#include "daemon/notify/notice_queue.hpp"

#include <algorithm>

namespace perdix::daemon {

void NoticeQueue::add(Notice notice) {
  const auto earlier = std::ranges::find_if(
      waiting_, [&](const Notice& each) { return each.key == notice.key && each.event == notice.event; });
  if (earlier != waiting_.end()) {
    *earlier = std::move(notice);
  } else if (waiting_.size() < kMaxWaiting) {
    waiting_.push_back(std::move(notice));
  } else {
    ++left_out_;
  }
}

std::vector<Notice> NoticeQueue::take(os::Clock::time_point now, std::size_t most) {
  std::erase_if(rests_until_, [now](const auto& rest) { return rest.second <= now; });
  std::vector<Notice> due;
  paid_until_ = std::max(paid_until_, now);
  for (auto each = waiting_.begin(); each != waiting_.end() && due.size() < most;) {
    if (paid_until_ + kInterval > now + kBurst * kInterval) break;
    if (each->event == Notice::Event::attention && !rests_until_.try_emplace(each->key, now + kStreamInterval).second) {
      ++each;
      continue;
    }
    paid_until_ += kInterval;
    due.push_back(std::move(*each));
    each = waiting_.erase(each);
  }
  return due;
}

}  // namespace perdix::daemon
