#include "producer/clock_drift.hpp"

#include <cmath>
#include <utility>

#include "os/clock.hpp"

namespace perdix::producer {

ClockDrift::ClockDrift(HostClock host_clock) : host_clock_(host_clock) {
  for (cudaEvent_t& event : events_) detail::check(cudaEventCreate(&event), "cudaEventCreate");
  measure();
}

ClockDrift::~ClockDrift() {
  for (cudaEvent_t event : events_) detail::tolerate(cudaEventDestroy(event));
}

std::optional<std::uint64_t> ClockDrift::stamp(cudaEvent_t event) {
  const os::Clock::time_point deadline = os::Clock::now() + std::chrono::microseconds(200);
  detail::check(cudaEventRecord(event, stream_.get()), "cudaEventRecord");
  for (;;) {
    const cudaError_t status = cudaEventQuery(event);
    const std::uint64_t now = host_clock_();
    if (status != cudaErrorNotReady) detail::check(status, "cudaEventQuery");
    const bool is_stamped = detail::tolerate(status);
    if (os::Clock::now() > deadline) return std::nullopt;
    if (is_stamped) return now;
  }
}

std::int64_t ClockDrift::measure() {
  stamp(events_[1]);  // The first after a pause is slow.
  const std::optional<std::uint64_t> now = stamp(events_[1]);
  if (!now) return drift_;
  if (stamped_at_) {
    float milliseconds = 0;
    detail::check(cudaEventElapsedTime(&milliseconds, events_[0], events_[1]), "cudaEventElapsedTime");
    drift_ += static_cast<std::int64_t>(*now - *stamped_at_) - std::llround(double{milliseconds} * 1e6);
  }
  std::swap(events_[0], events_[1]);
  stamped_at_ = now;
  return drift_;
}

}  // namespace perdix::producer
