#include <perdix/device/launch.hpp>
#include <perdix/writer.hpp>

#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/early_start.cuh"
#include "statistics/kernel.hpp"
#include "statistics/narrow_floats.cuh"

namespace perdix::statistics {
namespace {

constexpr u32 kThreads = 256;
constexpr u32 kWarps = kThreads / detail::kWarpLanes;
constexpr u32 kBlocksAtOnce = 4;  // On one multiprocessor.

/// Stands for Reading::general.
struct AnyType {};

// A small array takes as long as its chain of instructions, and a graph of small kernels feels each tenth of a
// microsecond. So the sums below are unrolled, and what does not depend on each other runs side by side.

template <u32 Lanes, class Join>
__device__ __forceinline__ double across_lanes(double value, Join join) {
  PERDIX_UNROLL
  for (int apart = Lanes / 2; apart != 0; apart /= 2) value = join(value, __shfl_xor_sync(~0U, value, apart));
  return value;
}

/// Gives each lane the sum of its group of `Lanes`. The groups have the same tallies.
template <u32 Lanes>
__device__ __forceinline__ Tally sum_over_warp(const Tally& own) {
  const auto plus = [](double a, double b) { return a + b; };
  // With one pivot for all, no sum depends on another.
  Tally all = own;
  all.pivot = __shfl_sync(~0U, own.pivot, __ffs(static_cast<int>(__ballot_sync(~0U, own.count != 0))) - 1);
  all.move_pivot_from(own.pivot);
  all.count = across_lanes<Lanes>(all.count, plus);
  all.sum = across_lanes<Lanes>(all.sum, plus);
  all.squares = across_lanes<Lanes>(all.squares, plus);
  all.lowest = across_lanes<Lanes>(all.lowest, lower<double>);
  all.highest = across_lanes<Lanes>(all.highest, higher<double>);
  if (__builtin_expect(__all_sync(~0U, own.is_finite()), 1)) return all;
  all.nans = across_lanes<Lanes>(all.nans, plus);
  all.infinities = across_lanes<Lanes>(all.infinities, plus);
  return all;
}

/// Gives thread 0 the sum of all, and tells each whether that is finite. A barrier has to come between two calls.
__device__ __forceinline__ bool sum_over_block(Tally& tally) {
  __shared__ Tally of_warps[kWarps];
  if (__any_sync(~0U, tally.count != 0 || !tally.is_finite())) tally = sum_over_warp<detail::kWarpLanes>(tally);
  if (threadIdx.x % detail::kWarpLanes == 0) of_warps[threadIdx.x / detail::kWarpLanes] = tally;
  const bool is_finite = __syncthreads_and(tally.is_finite() ? 1 : 0) != 0;
  if (threadIdx.x < detail::kWarpLanes) tally = sum_over_warp<kWarps>(of_warps[threadIdx.x % kWarps]);
  return is_finite;
}

/// Leaves thread 0's tally for the block that finishes last. That one adds them all up in one order, so that the same
/// array always gives the same figures.
__device__ __forceinline__ bool is_last_block(const Tally& tally, Workspace& workspace) {
  bool is_last = false;
  if (threadIdx.x == 0) {
    workspace.of_blocks[blockIdx.x] = tally;
    // The last leaves it 0.
    u32 earlier = 0;
    asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(&workspace.blocks_done), "r"(gridDim.x - 1)
                 : "memory");
    is_last = earlier == gridDim.x - 1;
  }
  return __syncthreads_or(is_last ? 1 : 0) != 0;
}

/// For a whole block, whose thread 0 has the tally. It writes at once, since the next kernel that meets the
/// NaN can fail an assertion, after which nothing runs.
__device__ __noinline__ void report_if_first(const Probe& probe, Tally tally) {
  __shared__ Report report;
  if (__syncthreads_or(threadIdx.x == 0 && probe.find(tally, report.finding) ? 1 : 0) == 0) return;
  PERDIX_NO_UNROLL
  for (u32 index = 0; index < Probe::kMaxInputs; ++index) {
    const Scan& input = probe.inputs[index];
    tally = tally_generally(input, input.rows_to_read() * input.row_length, {threadIdx.x, kThreads});
    sum_over_block(tally);
    if (threadIdx.x == 0) Probe::add_input(index, tally, report.finding);
    __syncthreads();
  }
  if (threadIdx.x != 0 || probe.writer.slot == nullptr) return;
  probe.publish(report, [&](detail::FrameTraits traits, const char* record, u32 bytes) {
    detail::write_records(detail::LoneLane(), probe.writer.device_route(), traits, 1, detail::Bytes{record, bytes});
  });
}

/// The probe counts only if it has a site.
template <class Type>
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    scan_array(Workspace* workspace, const __grid_constant__ Scan scan, const __grid_constant__ Probe probe) {
  constexpr bool kIsGeneral = std::is_same_v<Type, AnyType>;
  // Otherwise each thread finds its place while the kernel before is still running.
  if (kIsGeneral || scan.rows_at != nullptr || scan.portions == 0) kernels::await_previous_kernel();
  const std::int64_t rows = scan.rows_to_read();
  const Share share{threadIdx.x + (blockIdx.x * kThreads), gridDim.x * kThreads};
  Tally tally;
  if constexpr (kIsGeneral) {
    tally = tally_generally(scan, rows * scan.row_length, share);
  } else {
    tally = Scanner<Type>(scan).run(rows * scan.row_length, share, [] { kernels::await_previous_kernel(); });
  }
  bool is_finite = sum_over_block(tally);
  if (gridDim.x != 1) {
    if (!is_last_block(tally, *workspace)) return;
    tally = Tally::empty();
    PERDIX_UNROLL
    for (u32 first = 0; first < Workspace::kMaxBlocks; first += kThreads) {
      tally.add(first + threadIdx.x < gridDim.x ? workspace->of_blocks[first + threadIdx.x] : Tally::empty());
    }
    is_finite = sum_over_block(tally);
  }
  if (probe.site == nullptr) {
    if (threadIdx.x == 0) workspace->result = tally.statistics(static_cast<double>(rows));
    return;
  }
  if (threadIdx.x == 0) probe.site->take(tally, rows);
  if (__builtin_expect(!is_finite, 0)) report_if_first(probe, tally);
}

__global__ void sum_up_site(Site* site) { site->sum_up(); }

/// With a thread for each site, and then a block for the clock.
__global__ void end_step(Site* sites, Clock* clock, std::int64_t to) {
  kernels::await_previous_kernel();
  if (blockIdx.x + 1 != gridDim.x) return sites[threadIdx.x + (blockIdx.x * blockDim.x)].end_step();
  if (threadIdx.x == 0 && clock != nullptr) clock->advance(to);
}

// By Reading.
constexpr std::array kScans{scan_array<AnyType>,
                            scan_array<Float64>,
                            scan_array<Float32>,
                            scan_array<Bfloat16Pairs>,
                            scan_array<Float16Pairs>,
                            scan_array<Float8Pairs<__NV_E4M3>>,
                            scan_array<Float8Pairs<__NV_E5M2>>};

u32 blocks_for(const Scan& scan) {
  if (!needs_workspace(scan)) return 1;
  int multiprocessors = 0;
  detail::check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, current_device()),
                "cudaDeviceGetAttribute");
  const u32 resident = std::min(static_cast<u32>(multiprocessors) * kBlocksAtOnce, Workspace::kMaxBlocks);
  return std::min<u64>((scan.portions + kThreads - 1) / kThreads, resident);
}

}  // namespace

bool needs_workspace(const Scan& scan) { return scan.portions > kThreads; }

void queue_scan(const Scan& scan, const Probe* probe, Workspace* workspace, CudaStreamView stream) {
  static constexpr Probe kNone{};
  const auto kernel = kScans.at(static_cast<std::size_t>(scan.reading));
  const u32 blocks = blocks_for(scan);
  kernels::launch_early(kernel, blocks, kThreads, stream, workspace, scan, probe != nullptr ? *probe : kNone);
}

void queue_sum_up(Site* site, CudaStreamView stream) { launch(sum_up_site, {.stream = stream}, site); }

void queue_end_of_step(std::span<Site> sites, Clock* clock, std::int64_t to, CudaStreamView stream) {
  constexpr u32 kSitesInBlock = 64;
  kernels::launch_early(end_step, (sites.size() / kSitesInBlock) + 1, kSitesInBlock, stream, sites.data(), clock, to);
}

}  // namespace perdix::statistics
