#include "bench/harness/kernels.hpp"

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

template <u32 Bytes>
__global__ void push_rounds(QueueWriter<Value<Bytes>> out, u32 threads_per_writer, Rounds rounds) {
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (thread % threads_per_writer != 0) return;
  for (u32 round = rounds.first; round < rounds.end; ++round) {
    Value<Bytes> value;
    fill_record(value.cells, Bytes, thread / threads_per_writer, round);
    if (!out.push(value)) return;
  }
}

constexpr u32 kThreadsOnASide = 16;
constexpr u32 kShare = kTileSide / kThreadsOnASide;  // Of a tile's rows and of its columns, for each thread.

template <bool Logs>
__global__ void __launch_bounds__(kThreadsOnASide* kThreadsOnASide) multiply_tiles(Matrices matrices, Writer out) {
  __shared__ float left[kThreadsOnASide][kTileSide + 4];
  __shared__ float right[kThreadsOnASide][kTileSide];
  const std::size_t side = matrices.side;
  const u32 top = blockIdx.y * kTileSide;
  const u32 first = blockIdx.x * kTileSide;
  const u32 x = threadIdx.x;
  const u32 y = threadIdx.y;
  float sums[kShare][kShare]{};
  for (u32 depth = 0; depth < side; depth += kThreadsOnASide) {
    for (u32 i = 0; i < kTileSide; i += kThreadsOnASide) {
      left[x][y + i] = matrices.left[(top + y + i) * side + depth + x];
      right[y][x + i] = matrices.right[(depth + y) * side + first + x + i];
    }
    __syncthreads();
    for (u32 k = 0; k < kThreadsOnASide; ++k) {
      for (u32 row = 0; row < kShare; ++row) {
        for (u32 column = 0; column < kShare; ++column) {
          sums[row][column] += left[k][y * kShare + row] * right[k][x * kShare + column];
        }
      }
    }
    __syncthreads();
  }
  for (u32 row = 0; row < kShare; ++row) {
    for (u32 column = 0; column < kShare; ++column) {
      const u32 place = first + x * kShare + column;
      matrices.product[(top + y * kShare + row) * side + place] = sums[row][column];
    }
  }
  if constexpr (Logs) {
    if (x == 0 && y == 0) PERDIX_DEBUG(out, "tile %u %u begins with %.1f\n", top, first, sums[0][0]);
  }
}

template <Check With>
__global__ void double_values(const float4* from, float4* to, Writer out) {
  const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 value = from[index];
  if (isnan(value.x)) {
    if constexpr (With == Check::printf) printf("NaN at %u\n", index);
    if constexpr (With == Check::perdix) PERDIX_PRINTF(out, "NaN at %u\n", index);
  }
  to[index] = {2 * value.x, 2 * value.y, 2 * value.z, 2 * value.w};
}

auto doubling_kernel(Check check) {
  if (check == Check::none) return double_values<Check::none>;
  return check == Check::printf ? double_values<Check::printf> : double_values<Check::perdix>;
}

template <class Kernel>
int registers_of(Kernel kernel) {
  cudaFuncAttributes attributes{};
  detail::check(cudaFuncGetAttributes(&attributes, kernel), "cudaFuncGetAttributes");
  return attributes.numRegs;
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
  const u64 deadline = detail::Warp::steady_time() + watch.timeout;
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

template <u32 Bytes>
void push(u32 blocks, u32 threads_per_writer, QueueWriter<Value<Bytes>> out, Rounds rounds) {
  launch(push_rounds<Bytes>, {.grid = blocks, .block = kBlockThreads}, out, threads_per_writer, rounds);
}

template void push(u32, u32, QueueWriter<Value<kSmallRecord>>, Rounds);
template void push(u32, u32, QueueWriter<Value<kLargeRecord>>, Rounds);

void multiply(Matrices matrices, const std::optional<Writer>& out, CudaStreamView stream) {
  const u32 tiles = matrices.side / kTileSide;
  launch(out ? multiply_tiles<true> : multiply_tiles<false>,
         {.grid = {tiles, tiles}, .block = {kThreadsOnASide, kThreadsOnASide}, .stream = stream}, matrices,
         out.value_or(Writer()));
}

int multiplying_registers(bool with_logging) {
  return registers_of(with_logging ? multiply_tiles<true> : multiply_tiles<false>);
}

void double_all(Check check, const float* from, float* to, u32 threads, Writer out, CudaStreamView stream) {
  launch(doubling_kernel(check), {.grid = threads / kBlockThreads, .block = kBlockThreads, .stream = stream},
         reinterpret_cast<const float4*>(from), reinterpret_cast<float4*>(to), out);
}

int doubling_registers(Check check) { return registers_of(doubling_kernel(check)); }

void write(Shape shape, Writer out, u32 record_bytes, Rounds rounds, u32* failed, CudaStreamView stream) {
  const LaunchConfig config{.grid = shape.blocks, .block = shape.threads, .stream = stream};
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
