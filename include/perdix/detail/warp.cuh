// The `Lanes` of a GPU: some lanes of one warp. Only nvcc's and NVRTC's device pass, and linters, see the bodies.
#pragma once

#include <perdix/detail/ring_layout.hpp>
#include <perdix/detail/store_frame.hpp>

namespace perdix::detail {

class Warp {
 public:
  static constexpr bool kOnDevice = true;
  // A read of the tail crosses the bus, so all the writers of a ring make one in this many nanoseconds.
  static constexpr u64 kRefreshInterval = 8'000;
  static constexpr u32 kLongestPause = 64'000;

  __device__ Warp(u32 mask, u64 clock_offset) : mask_(mask), clock_offset_(clock_offset) {}

  __device__ Warp only(u32 mask) const { return {mask, clock_offset_}; }
  __device__ u32 mask() const { return mask_; }
  /// The lanes as a frame's header names them.
  __device__ static u32 true_lanes(u32 lanes) { return lanes; }
  __device__ u32 ballot(bool vote) const { return __ballot_sync(mask_, static_cast<int>(vote)) & mask_; }
  __device__ void sync() const { __syncwarp(mask_); }

  template <class T>
  __device__ T broadcast(T value, u32 from) const {
    return __shfl_sync(mask_, value, static_cast<int>(from));
  }

  __device__ static u32 lane() {
    u32 value = 0;
    asm("mov.u32 %0, %%laneid;" : "=r"(value));
    return value;
  }

  __device__ static u64 steady_time() {
    u64 value = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(value));
    return value;
  }

  __device__ static void pause(u32 nanoseconds) { asm volatile("nanosleep.u32 %0;" : : "r"(nanoseconds)); }
  __device__ static bool is_private(const void* data) { return __isLocal(data) != 0; }

  /// In one load, since in a burst every warp asks for this line.
  __device__ static Count drops_of(const StreamSlot& slot) {
    Count count{};
    asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(count.records), "=l"(count.bytes)
                 : "l"(&slot.dropped)
                 : "memory");
    return count;
  }

  /// The second cell of a FrameHeader.
  __device__ Cell stamp() const {
    u64 launch = 0;
    asm("mov.u64 %0, %%gridid;" : "=l"(launch));
    const u32 warp = ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32;
    const u32 thread = (blockDim.x - 1) | (blockDim.y - 1) << 10 | (blockDim.z - 1) << 20 | warp << 26;
    return {steady_time() + clock_offset_, join(static_cast<u32>(launch), thread)};
  }

  /// A FrameOrigin.
  __device__ static Cell origin() {
    return {join(blockIdx.x, blockIdx.y | blockIdx.z << 16), join(gridDim.x, gridDim.y | gridDim.z << 16)};
  }

  // A GPU cannot wake a host thread: its rings are polled.
  __device__ static void after_commit(u64 /*position*/) {}
  __device__ static void after_first_drop() {}

 private:
  u32 mask_;
  u64 clock_offset_;
};

/// A lane that came alone, as in `if (threadIdx.x == 0)`. Posing as lane 0 of a group of one lets the compiler fold
/// away every vote and shuffle.
// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): templates choose between the two, not virtual calls.
class LoneLane : public Warp {
 public:
  __device__ explicit LoneLane(u64 clock_offset) : Warp(1, clock_offset) {}

  __device__ static u32 mask() { return 1; }
  __device__ static u32 lane() { return 0; }
  __device__ static u32 true_lanes(u32 lanes) { return lanes << Warp::lane(); }
  __device__ static u32 ballot(bool vote) { return vote ? 1 : 0; }
  __device__ static void sync() {}

  template <class T>
  __device__ static T broadcast(T value, u32 /*from*/) {
    return value;
  }
};
// NOLINTEND(bugprone-derived-method-shadowing-base-method)

}  // namespace perdix::detail
