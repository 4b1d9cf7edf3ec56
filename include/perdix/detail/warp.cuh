// The `Lanes` of a GPU: some lanes of one warp. Only nvcc's and NVRTC's device pass, and linters, see the bodies.
#pragma once

#include <perdix/detail/ring_layout.hpp>

namespace perdix::detail {

// Unlike `threadIdx.x` and its kin, this is read where it stands, and so holds no register until then.
#define PERDIX_READ(name)                                   \
  [] {                                                      \
    u32 value = 0;                                          \
    asm volatile("mov.u32 %0, %%" #name ";" : "=r"(value)); \
    return value;                                           \
  }()

class Warp {
 public:
  static constexpr bool kOnDevice = true;
  // A read of the tail crosses the bus, so all the writers of a ring make one in this many nanoseconds.
  static constexpr u64 kRefreshInterval = 8'000;
  static constexpr u32 kLongestPause = 64'000;

  __device__ explicit Warp(u32 mask) : mask_(mask) {}

  __device__ static Warp only(u32 mask) { return Warp(mask); }
  __device__ u32 mask() const { return afresh(mask_); }
  __device__ static u32 true_lanes(u32 lanes) { return lanes; }
  __device__ static u32 own(u32 value) { return value; }
  __device__ u32 ballot(bool vote) const { return __ballot_sync(mask_, static_cast<int>(vote)) & mask_; }
  __device__ void sync() const { __syncwarp(mask_); }

  template <class T>
  __device__ T broadcast(T value, u32 from) const {
    return __shfl_sync(mask_, value, static_cast<int>(from));
  }

  /// The mask of the lanes below the caller's.
  __device__ static u32 below() { return PERDIX_READ(lanemask_lt); }

  __device__ static u64 steady_time() {
    u64 value = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(value));
    return value;
  }

  __device__ static void pause(u32 nanoseconds) { asm volatile("nanosleep.u32 %0;" : : "r"(nanoseconds)); }
  __device__ static bool is_private(const void* data) { return __isLocal(data) != 0; }

  // These three are as in FrameHeader.
  __device__ static u64 time(u64 clock_offset) { return steady_time() + clock_offset; }

  __device__ static u32 launch() {
    u64 value = 0;
    asm volatile("mov.u64 %0, %%gridid;" : "=l"(value));
    return static_cast<u32>(value);
  }

  __device__ static u32 thread() {
    const u32 x = PERDIX_READ(ntid.x);
    const u32 y = PERDIX_READ(ntid.y);
    const u32 warp = ((((PERDIX_READ(tid.z) * y) + PERDIX_READ(tid.y)) * x) + PERDIX_READ(tid.x)) / 32;
    return (x - 1) + ((y - 1) << 10) + ((PERDIX_READ(ntid.z) - 1) << 20) + (warp << 26);
  }

  /// A FrameOrigin.
  __device__ static Cell origin() {
    return {join(PERDIX_READ(ctaid.x), PERDIX_READ(ctaid.y) | PERDIX_READ(ctaid.z) << 16),
            join(PERDIX_READ(nctaid.x), PERDIX_READ(nctaid.y) | PERDIX_READ(nctaid.z) << 16)};
  }

  // A GPU cannot wake a host thread: its rings are polled.
  __device__ static void after_commit(u64 /*position*/) {}
  __device__ static void after_first_drop() {}

 private:
  u32 mask_;
};

/// With a mask that the compiler knows, votes and shuffles need no check of who takes part.
struct WholeWarp : Warp {
  __device__ WholeWarp() : Warp(~0U) {}
  __device__ static u32 mask() { return ~0U; }
  /// The same value, but not plainly the same in all lanes. An atomic would add a constant up across them first.
  __device__ static u32 own(u32 value) { return value | (PERDIX_READ(lanemask_eq) & PERDIX_READ(lanemask_lt)); }
};

/// One lane by itself, which counts as lane 0 but in a frame's header.
struct LoneLane : WholeWarp {
  __device__ static LoneLane only(u32 /*mask*/) { return {}; }
  __device__ static u32 mask() { return 1; }
  __device__ static u32 true_lanes(u32 /*lanes*/) { return PERDIX_READ(lanemask_eq); }
  __device__ static u32 below() { return 0; }
  __device__ static u32 ballot(bool vote) { return vote ? 1 : 0; }
  __device__ static void sync() {}

  template <class T>
  __device__ static T broadcast(T value, u32 /*from*/) {
    return value;
  }
};

#undef PERDIX_READ

}  // namespace perdix::detail
