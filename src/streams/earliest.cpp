#include "streams/earliest.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace perdix::streams {

std::string job_of(const Info& info, std::string_view host_prefix) {
  constexpr std::string_view kRankPart = "/rank";
  std::string title = info.title();
  const auto drop = [&](std::string_view prefix) {
    if (title.starts_with(prefix)) title.erase(0, prefix.size());
  };
  drop(host_prefix);
  if (info.definition.imported) drop(info.definition.imported->host + '/');
  title.insert(0, "/");
  // The last such part, since perdix adds the rank to a name of the user's.
  for (std::size_t at = title.size(); at > 0 && (at = title.rfind(kRankPart, at - 1)) != std::string::npos;) {
    const std::size_t begin = at + kRankPart.size();
    const std::size_t end = std::min(title.find_first_not_of("0123456789", begin), title.size());
    const bool is_whole = end == title.size() || std::string_view("/@-").find(title[end]) != std::string_view::npos;
    if (end > begin && is_whole) return title.erase(begin, end - begin);
  }
  return {};
}

// In two rounds, since comparing some pairs by step and others by time is no order.
std::size_t find_earliest(std::span<const Occurrence> all) {
  std::map<std::string_view, std::size_t> by_job;
  std::vector<std::size_t> finalists;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].job.empty() || !all[i].step) {
      finalists.push_back(i);
      continue;
    }
    std::size_t& best = by_job.try_emplace(all[i].job, i).first->second;
    if (std::pair(all[i].step, all[i].time) < std::pair(all[best].step, all[best].time)) best = i;
  }
  for (const auto& [job, best] : by_job) finalists.push_back(best);
  return std::ranges::min(finalists, {}, [&](std::size_t i) { return std::pair(all[i].time, i); });
}

}  // namespace perdix::streams
