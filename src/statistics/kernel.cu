#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <perdix/device/launch.hpp>
#include <perdix/writer.hpp>

#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/early_start.cuh"
#include "statistics/kernel.hpp"
#include "statistics/scanner.hpp"

namespace perdix::statistics {
namespace {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / detail::kWarpLanes;
constexpr u32 kBlocksAtOnce = 4;  // On one multiprocessor.
constexpr u32 kWindowsInBlock = kThreads * kWindowsAtOnce;

__device__ __forceinline__ void unpack_halves(__half2_raw pair, float*& values) {
  const float2 floats = __half22float2(pair);
  *values++ = floats.x;
  *values++ = floats.y;
}

struct Float16 {
  using Bits = detail::u16;
  using Real = float;
  PERDIX_INLINE static void unpack([[maybe_unused]] const Words& words, [[maybe_unused]] Real* values) {
#ifdef __CUDA_ARCH__
    PERDIX_UNROLL
    for (const u32 word : words.at) unpack_halves(format::Coding::as<__half2_raw>(word), values);
#endif
  }
};

template <__nv_fp8_interpretation_t Kind>
struct Float8 {
  using Bits = detail::u8;
  using Real = float;
  PERDIX_INLINE static void unpack([[maybe_unused]] const Words& words, [[maybe_unused]] Real* values) {
#ifdef __CUDA_ARCH__
    PERDIX_UNROLL
    for (const u32 word : words.at) {
      unpack_halves(__nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(word), Kind), values);
      unpack_halves(__nv_cvt_fp8x2_to_halfraw2(static_cast<__nv_fp8x2_storage_t>(word >> 16), Kind), values);
    }
#endif
  }
};

/// Stands for Reading::general.
struct AnyType {};

/// Gives lane 0 the sum of the first `Lanes` lanes' tallies.
template <u32 Lanes>
__device__ __forceinline__ Tally sum_over_warp(Tally tally) {
  PERDIX_NO_UNROLL
  for (u32 apart = Lanes / 2; apart != 0; apart /= 2) {
    const auto next = [apart](double own) { return __shfl_down_sync(~0U, own, apart); };
    tally.add({next(tally.count), next(tally.pivot), next(tally.sum), next(tally.squares), next(tally.lowest),
               next(tally.highest), next(tally.nans), next(tally.infinities)});
  }
  return tally;
}

/// Gives thread 0 the sum of all. A barrier has to come between two calls.
__device__ __forceinline__ Tally sum_over_block(Tally tally) {
  __shared__ Tally of_warps[kWarps];
  tally = sum_over_warp<detail::kWarpLanes>(tally);
  if (threadIdx.x % detail::kWarpLanes == 0) of_warps[threadIdx.x / detail::kWarpLanes] = tally;
  __syncthreads();
  return threadIdx.x < detail::kWarpLanes ? sum_over_warp<kWarps>(of_warps[threadIdx.x % kWarps]) : tally;
}

/// True in the block that finishes last, whose thread 0 then has the sum of all blocks. It adds them in one order, so
/// that the same array always gives the same figures.
__device__ __forceinline__ bool sum_over_grid(Tally& tally, Workspace& workspace) {
  bool is_last = false;
  if (threadIdx.x == 0) {
    workspace.of_blocks[blockIdx.x] = tally;
    __threadfence();
    is_last = atomicInc(&workspace.blocks_done, gridDim.x - 1) == gridDim.x - 1;  // That leaves it 0.
    __threadfence();
  }
  if (__syncthreads_or(is_last ? 1 : 0) == 0) return false;
  tally = Tally::empty();
  for (u32 block = threadIdx.x; block < gridDim.x; block += kThreads) tally.add(workspace.of_blocks[block]);
  tally = sum_over_block(tally);
  return true;
}

/// For a whole block. It writes at once, since the next kernel that meets the NaN can fail an assertion, after which
/// nothing runs. Not inlined, so that it is compiled once.
__device__ __noinline__ void write_report(const Probe& probe, Report& report) {
  const u64 limit = probe.input.rows_to_read() * probe.input.row_length;
  const Tally of_input = sum_over_block(tally_generally(probe.input, limit, {threadIdx.x, kThreads, 0, 1}));
  if (threadIdx.x != 0 || probe.writer.slot == nullptr) return;
  const detail::Bytes record{reinterpret_cast<const char*>(&report), probe.complete(of_input, report)};
  detail::write_records(detail::LoneLane(), probe.writer.device_route(),
                        probe.writer.traits(detail::FrameKind::finding), 1, record);
}

/// The probe counts only if it has a site.
template <class Type>
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    scan_array(const __grid_constant__ Scan scan, const __grid_constant__ Probe probe, Workspace* workspace) {
  kernels::await_previous_kernel();
  const std::int64_t rows = scan.rows_to_read();
  const Share share{threadIdx.x, kThreads, blockIdx.x, gridDim.x};
  Tally tally;
  if constexpr (std::is_same_v<Type, AnyType>) {
    tally = tally_generally(scan, rows * scan.row_length, share);
  } else {
    tally = Scanner<Type>(scan, rows * scan.row_length).run(share);
  }
  tally = sum_over_block(tally);
  if (gridDim.x != 1 && !sum_over_grid(tally, *workspace)) return;

  __shared__ Report report;
  const bool has_finding = threadIdx.x == 0 && probe.site != nullptr && probe.note(tally, report.finding);
  if (threadIdx.x == 0) {
    (probe.site != nullptr ? probe.site->latest : workspace->result) = tally.statistics(static_cast<double>(rows));
  }
  if (__syncthreads_or(has_finding ? 1 : 0) != 0) write_report(probe, report);
}

__global__ void advance_clock(Clock* clock, std::int64_t to) {
  kernels::await_previous_kernel();
  clock->advance(to);
}

// By Reading.
constexpr std::array kScans{scan_array<AnyType>,          scan_array<Float64>, scan_array<Float32>,
                            scan_array<Bfloat16>,         scan_array<Float16>, scan_array<Float8<__NV_E4M3>>,
                            scan_array<Float8<__NV_E5M2>>};

u32 blocks_for(const Scan& scan) {
  if (!needs_workspace(scan)) return 1;
  int multiprocessors = 0;
  detail::check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, current_device()),
                "cudaDeviceGetAttribute");
  const u32 resident = std::min(static_cast<u32>(multiprocessors) * kBlocksAtOnce, Workspace::kMaxBlocks);
  return std::min<u64>((scan.windows + kWindowsInBlock - 1) / kWindowsInBlock, resident);
}

}  // namespace

bool needs_workspace(const Scan& scan) { return scan.windows > kWindowsInBlock; }

void queue_scan(const Scan& scan, const Probe* probe, Workspace* workspace, CudaStreamView stream) {
  static constexpr Probe kNone{};
  const auto kernel = kScans.at(static_cast<std::size_t>(scan.reading));
  const u32 blocks = blocks_for(scan);
  kernels::start_early(reinterpret_cast<const void*>(kernel), stream);
  launch(kernel, {.grid = blocks, .block = kThreads, .stream = stream}, scan, probe != nullptr ? *probe : kNone,
         workspace);
}

void queue_advance(Clock* clock, std::int64_t to, CudaStreamView stream) {
  kernels::start_early(reinterpret_cast<const void*>(advance_clock), stream);
  launch(advance_clock, {.stream = stream}, clock, to);
}

}  // namespace perdix::statistics
