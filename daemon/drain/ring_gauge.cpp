#include "daemon/drain/ring_gauge.hpp"

#include <algorithm>

#include "os/clock.hpp"
#include "ring/control.hpp"

namespace perdix::daemon {
namespace {

constexpr int kFewFrames = 8;

}  // namespace

RingGauges::Gauge::Gauge(RingGauges& all, const os::Fd& file)
    : all_(all),
      pages_(ring::Pages::adopt(file)),
      ring_(pages_.view()),
      max_bytes_(ring_.capacity - ring_.max_frame()),
      looked_at_(os::wall_time()) {
  const std::scoped_lock held(all_.gauges_mutex_);
  all_.gauges_.insert(this);
}

RingGauges::Gauge::~Gauge() {
  const std::scoped_lock held(all_.gauges_mutex_);
  all_.gauges_.erase(this);
}

u64 RingGauges::Gauge::tail() const {
  return detail::load_relaxed(ring_.header().tail) / detail::kBlockBytes * detail::kBlockBytes;
}

u64 RingGauges::Gauge::frame_end(u64 position) const {
  const u64 end = detail::load_acquire_shared(ring_.commit_word(position));
  return end > position && end - position <= ring_.max_frame() && end % detail::kBlockBytes == 0 ? end : position;
}

std::optional<u64> RingGauges::Gauge::frame_across(u64 start, u64 mark) const {
  u64 position = start;
  for (int frames = 0; frames < kFewFrames; ++frames) {
    const u64 end = frame_end(position);
    if (end == position) return std::nullopt;
    if (end > mark) return position;
    position = end;
  }
  // In a full ring this ends after one frame's blocks, and otherwise after the largest frame's at the latest.
  const u64 earliest = std::max(position, mark - std::min(mark, ring_.max_frame()));
  for (position = mark / detail::kBlockBytes * detail::kBlockBytes; position >= earliest && position > start;
       position -= detail::kBlockBytes) {
    if (const u64 end = frame_end(position); end != position)
      return end > mark ? std::optional(position) : std::nullopt;
  }
  return std::nullopt;
}

void RingGauges::Gauge::before_release(bool of_terminal) {
  if (of_terminal) max_bytes_.store(ring::max_for_terminal(ring_.capacity), std::memory_order_relaxed);
  const u64 start = tail();
  const u64 mark = start + max_bytes_.load(std::memory_order_relaxed);
  const u64 now = os::wall_time();
  u64 since = std::exchange(looked_at_, now);

  const bool is_new = seen_ <= mark;
  if (is_new) {
    const std::optional<u64> last = frame_across(start, mark);
    if (!last) return;
    seen_ = frame_end(*last);
    // The frame that filled the ring says when it did.
    since = std::max(since, detail::load_relaxed(reinterpret_cast<detail::FrameHeader*>(ring_.at(*last))->time));
  }

  const std::scoped_lock held(all_.stalls_mutex_);
  RingFigures& figures = all_.stalls_.of(*this);
  figures.stalls += is_new ? 1 : 0;
  figures.stalled_nanoseconds += now - std::min(since, now);
}

void RingGauges::Gauge::add_level(RingFigures& figures) const {
  const u64 start = tail();
  u64 end = start;
  for (u64 next = 0; end - start < ring_.capacity && (next = frame_end(end)) != end;) end = next;
  figures.waiting_bytes += end - start;
  figures.full += end - start > max_bytes_.load(std::memory_order_relaxed) ? 1 : 0;
}

RingGauges::Reading RingGauges::read() const {
  std::unique_lock stalls(stalls_mutex_);
  Reading reading = stalls_;
  stalls.unlock();
  const std::scoped_lock held(gauges_mutex_);
  for (const Gauge* gauge : gauges_) gauge->add_level(reading.of(*gauge));
  return reading;
}

}  // namespace perdix::daemon
