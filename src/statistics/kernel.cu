#include <perdix/device/launch.hpp>
#include <perdix/writer.hpp>

#include <algorithm>
#include <array>
#include <bit>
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

/// Gives each lane the sum of the tallies of the first `lanes`, a power of two. Not inlined, since a small array takes
/// less time to read than this code takes to fetch.
__device__ __noinline__ Tally sum_over_warp(Tally own, u32 lanes) {
  const auto of_lane = [](double value, u32 lane) { return __shfl_sync(~0U, value, lane); };
  const auto of_partner = [](double value, u32 apart) { return __shfl_xor_sync(~0U, value, apart); };
  // With one pivot for all, no sum depends on another.
  Tally all = own;
  all.pivot = of_lane(own.pivot, __ffs(__ballot_sync(~0U, own.count != 0)) - 1);
  all.move_pivot_from(own.pivot);
  const bool is_finite = __all_sync(~0U, own.is_finite());
  PERDIX_NO_UNROLL
  for (u32 apart = lanes / 2; apart != 0; apart /= 2) {
    all.count += of_partner(all.count, apart);
    all.sum += of_partner(all.sum, apart);
    all.squares += of_partner(all.squares, apart);
    all.lowest = lower(all.lowest, of_partner(all.lowest, apart));
    all.highest = higher(all.highest, of_partner(all.highest, apart));
    if (is_finite) continue;
    all.nans += of_partner(all.nans, apart);
    all.infinities += of_partner(all.infinities, apart);
  }
  return all;
}

/// Gives thread 0 the sum of all. A barrier has to come between two calls.
__device__ __forceinline__ Tally sum_over_block(Tally tally) {
  __shared__ Tally of_warps[kWarps];
  tally = sum_over_warp(tally, detail::kWarpLanes);
  if (threadIdx.x % detail::kWarpLanes == 0) of_warps[threadIdx.x / detail::kWarpLanes] = tally;
  __syncthreads();
  const u32 warps = blockDim.x / detail::kWarpLanes;
  return threadIdx.x < detail::kWarpLanes ? sum_over_warp(of_warps[threadIdx.x & (warps - 1)], warps) : tally;
}

/// True in the block that finishes last, whose thread 0 then has the sum of all blocks. It adds them in one order, so
/// that the same array always gives the same figures.
__device__ __forceinline__ bool sum_over_grid(Tally& tally, Workspace& workspace) {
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
  if (__syncthreads_or(is_last ? 1 : 0) == 0) return false;
  tally = Tally::empty();
  PERDIX_UNROLL
  for (u32 first = 0; first < Workspace::kMaxBlocks; first += kThreads) {
    tally.add(first + threadIdx.x < gridDim.x ? workspace.of_blocks[first + threadIdx.x] : Tally::empty());
  }
  tally = sum_over_block(tally);
  return true;
}

/// For a whole block. It writes at once, since the next kernel that meets the NaN can fail an assertion, after which
/// nothing runs. Not inlined, so that it is compiled once.
__device__ __noinline__ void write_report(const Probe& probe, Report& report) {
  const u64 limit = probe.input.rows_to_read() * probe.input.row_length;
  const Tally of_input = sum_over_block(tally_generally(probe.input, limit, {threadIdx.x, blockDim.x}));
  if (threadIdx.x != 0 || probe.writer.slot == nullptr) return;
  const detail::Bytes record{reinterpret_cast<const char*>(&report), probe.complete(of_input, report)};
  detail::write_records(detail::LoneLane(), probe.writer.device_route(),
                        probe.writer.traits(detail::FrameKind::finding), 1, record);
}

/// The probe counts only if it has a site.
template <class Type>
__global__ void __launch_bounds__(kThreads, kBlocksAtOnce)
    scan_array(const __grid_constant__ Scan scan, const __grid_constant__ Probe probe, Workspace* workspace) {
  if (probe.site != nullptr && threadIdx.x == 0) asm volatile("prefetch.global.L2 [%0];" : : "l"(&probe.site->trail));
  kernels::await_previous_kernel();
  // What the probe needs comes while the array is read: a word of the site's trail in each thread, and then the tick.
  constexpr u32 kTrailWords = sizeof(Trail) / sizeof(u64);
  __shared__ u64 notes[kTrailWords + 1];
  const bool fetches = probe.site != nullptr && threadIdx.x <= kTrailWords;
  const u64* const note = reinterpret_cast<const u64*>(&probe.site->trail) + threadIdx.x;
  const u64 word = fetches ? __ldcg(threadIdx.x == kTrailWords ? &probe.clock->tick : note) : 0;

  const std::int64_t rows = scan.rows_to_read();
  const Share share{threadIdx.x + (blockIdx.x * kThreads), gridDim.x * kThreads};
  Tally tally;
  if constexpr (std::is_same_v<Type, AnyType>) {
    tally = tally_generally(scan, rows * scan.row_length, share);
  } else {
    tally = Scanner<Type>(scan).run(rows * scan.row_length, share);
  }
  if (fetches) notes[threadIdx.x] = word;
  tally = sum_over_block(tally);
  if (gridDim.x != 1 && !sum_over_grid(tally, *workspace)) return;

  __shared__ Report report;
  const bool has_finding =
      threadIdx.x == 0 && probe.site != nullptr &&
      probe.note(tally, notes[kTrailWords], *reinterpret_cast<const Trail*>(notes), report.finding);
  if (threadIdx.x == 0) {
    (probe.site != nullptr ? probe.site->latest : workspace->result) = tally.statistics(static_cast<double>(rows));
  }
  if (__syncthreads_or(has_finding ? 1 : 0) != 0) write_report(probe, report);
}

__global__ void advance_clock(Clock* clock, std::int64_t to) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(clock));
  kernels::await_previous_kernel();
  clock->advance(to);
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
  const u32 threads = std::bit_ceil(std::clamp<u64>(scan.portions, detail::kWarpLanes, kThreads));
  kernels::start_early(reinterpret_cast<const void*>(kernel), stream);
  launch(kernel, {.grid = blocks, .block = threads, .stream = stream}, scan, probe != nullptr ? *probe : kNone,
         workspace);
}

void queue_advance(Clock* clock, std::int64_t to, CudaStreamView stream) {
  kernels::start_early(reinterpret_cast<const void*>(advance_clock), stream);
  launch(advance_clock, {.stream = stream}, clock, to);
}

}  // namespace perdix::statistics
