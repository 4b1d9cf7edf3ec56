#pragma once

#include <perdix/device/cuda_stream.hpp>

#include <array>
#include <cstdint>
#include <optional>

namespace perdix::producer {

/// Follows how the host's clock moves against the current GPU's. Their crystals part by up to seconds in a day, and the
/// host's may be set. It reads the GPU's through events, which unlike a kernel need no room on a multiprocessor.
class ClockDrift {
 public:
  using HostClock = std::uint64_t (*)();

  explicit ClockDrift(HostClock host_clock);
  ClockDrift(const ClockDrift&) = delete;
  ClockDrift& operator=(const ClockDrift&) = delete;
  ~ClockDrift();

  /// The nanoseconds that the host's clock has gained since the first measurement. It waits for under a millisecond,
  /// and repeats its last answer if the GPU is slower than that.
  std::int64_t measure();

 private:
  /// The host's time just after the GPU has stamped `event`.
  std::optional<std::uint64_t> stamp(cudaEvent_t event);

  HostClock host_clock_;
  CudaStream stream_;
  std::array<cudaEvent_t, 2> events_{};  // The first holds the last good stamp.
  std::optional<std::uint64_t> stamped_at_;
  std::int64_t drift_ = 0;
};

}  // namespace perdix::producer
