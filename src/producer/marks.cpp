#include "producer/marks.hpp"

#include <algorithm>

namespace perdix::producer {
namespace {

// A program that makes a CUDA stream for each request would otherwise leave a mark for each.
constexpr std::size_t kLaunchesBeforePruning = 64;

bool has_passed(const Mark& mark) { return mark.work->is_done(); }

}  // namespace

bool are_done(const Marks& marks) { return std::ranges::all_of(marks, has_passed); }

Marks mark_replays(const std::set<Replays*>& graphs) {
  Marks marks;
  for (Replays* const graph : graphs) {
    if (Work work = graph->mark()) marks.push_back({nullptr, std::move(work), false});
  }
  return marks;
}

std::optional<Mark> Access::note_launch(CUstream_st* cuda_stream) {
  const std::optional<DeviceRing::StreamWork> queued = ring->mark_stream(cuda_stream);
  if (!queued) {
    is_shared = true;
    return std::nullopt;
  }
  if (launches.insert_or_assign(queued->cuda_stream_id, queued->work).second &&
      launches.size() > kLaunchesBeforePruning) {
    std::erase_if(launches, [](const auto& launch) { return launch.second->is_done(); });
  }
  return Mark{ring, queued->work, false};
}

void Marker::add(const Access& access, Marks& marks) {
  for (const auto& [id, work] : access.launches) marks.push_back({access.ring, work, false});
  for (const auto& [index, work] : access.receipts) marks.push_back({access.ring, work, false});
  if (!access.is_shared) return;
  if (!shared_.contains(access.ring)) {
    const auto queued = cuda_stream_ ? access.ring->mark_stream(*cuda_stream_) : std::nullopt;
    shared_[access.ring] = {access.ring, queued ? queued->work : access.ring->mark_context(), !queued};
  }
  marks.push_back(shared_.at(access.ring));
}

void OverdueMarks::add(const Marks& marks) {
  for (const Mark& mark : marks) {
    if (!has_passed(mark) && !hold_up({mark})) marks_.push_back(mark);
  }
}

bool OverdueMarks::hold_up(const Marks& marks) {
  std::erase_if(marks_, has_passed);
  return std::ranges::any_of(marks_, [&](const Mark& overdue) {
    // A context may be held up by a kernel that has nothing to do with a single CUDA stream's work.
    return std::ranges::any_of(marks, [&](const Mark& mark) {
      return mark.ring == overdue.ring && (mark.is_whole_context || !overdue.is_whole_context) && !has_passed(mark);
    });
  });
}

}  // namespace perdix::producer
