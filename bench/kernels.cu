#include "kernels.hpp"

#include <cstdio>
#include <perdix/device/launch.hpp>
#include <perdix/printf.hpp>

namespace perdix::bench::kernels {
namespace {

template <u32 Bytes>
__device__ __forceinline__ bool write_record(const Writer& out, u32 writer, u32 round) {
  Cell cells[Bytes / kCellBytes];
  fill_record(cells, Bytes, writer, round);
  return out.write(cells, Bytes);
}

template <u32 Bytes>
__global__ void write_rounds(Writer out, Rounds rounds, u32* failed) {
  const u32 writer = blockIdx.x * blockDim.x + threadIdx.x;
  bool written = true;
  for (u32 round = rounds.first; round < rounds.end && written; ++round) {
    written = write_record<Bytes>(out, writer, round);
  }
  if (!written) *failed = 1;
}

#define PERDIX_BENCH_LINE \
  "block %u thread %u loss %.4f\n", blockIdx.x, threadIdx.x, static_cast<float>(blockIdx.x) / (threadIdx.x + 0.7F)

__global__ void print_lines(Writer out, u32* failed) {
  if (!PERDIX_PRINTF(out, PERDIX_BENCH_LINE)) *failed = 1;
}

__global__ void print_lines_with_cuda() { printf(PERDIX_BENCH_LINE); }

/// Both kinds of round trip go through this loop, so that they differ only in `reply`.
template <class Reply>
__device__ __forceinline__ bool reply_to_flags(const Watch& watch, Reply reply) {
  const volatile u64* raised = watch.raised;
  const u64 deadline = detail::Warp::steady_time() + watch.patience;
  for (u32 round = watch.rounds.first; round < watch.rounds.end; ++round) {
    while (*raised <= round) {
      if (detail::Warp::steady_time() > deadline) return false;
    }
    if (!reply(round)) return false;
  }
  return true;
}

__global__ void echo_flags(Watch watch, volatile u64* echoed) {
  const auto reply = [&](u32 round) {
    *echoed = u64{round} + 1;
    return true;
  };
  if (!reply_to_flags(watch, reply)) *watch.failed = 1;
}

__global__ void answer_flags(Watch watch, Writer out) {
  if (!reply_to_flags(watch, [&](u32 round) { return write_record<kSmallRecord>(out, 0, round); })) *watch.failed = 1;
}

}  // namespace

void write(u32 blocks, Writer out, u32 record_bytes, Rounds rounds, u32* failed, CudaStreamView stream) {
  const LaunchConfig config{.grid = blocks, .block = kBlockThreads, .stream = stream};
  switch (record_bytes) {
    case kSmallRecord: launch(write_rounds<kSmallRecord>, config, out, rounds, failed); break;
    case kMediumRecord: launch(write_rounds<kMediumRecord>, config, out, rounds, failed); break;
    default: launch(write_rounds<kLargeRecord>, config, out, rounds, failed); break;
  }
}

void print(u32 lines, Writer out, u32* failed, CudaStreamView stream) {
  launch(print_lines, {.grid = lines / kBlockThreads, .block = kBlockThreads, .stream = stream}, out, failed);
}

void print_with_cuda(u32 lines, CudaStreamView stream) {
  launch(print_lines_with_cuda, {.grid = lines / kBlockThreads, .block = kBlockThreads, .stream = stream});
}

void echo(const Watch& watch, u64* echoed, CudaStreamView stream) {
  launch(echo_flags, {.stream = stream}, watch, echoed);
}

void answer(const Watch& watch, Writer out, CudaStreamView stream) {
  launch(answer_flags, {.stream = stream}, watch, out);
}

}  // namespace perdix::bench::kernels
