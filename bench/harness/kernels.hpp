// The kernels behind the GPU's Source. Each call queues one, which sets `*failed` if it has to give up.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/queue_writer.hpp>

#include <optional>

#include "bench/harness/record.hpp"

namespace perdix::bench::kernels {

constexpr u32 kBlockThreads = 256;

struct Shape {
  u32 blocks;
  u32 threads = kBlockThreads;
};

void write(Shape shape, Writer out, u32 record_bytes, Rounds rounds, u32* failed, CudaStreamView stream);

template <u32 Bytes>
struct Value {
  Cell cells[Bytes / kCellBytes];
};

/// On the default CUDA stream. Of each `threads_per_writer`, the first pushes.
template <u32 Bytes>
void push(u32 blocks, u32 threads_per_writer, QueueWriter<Value<Bytes>> out, Rounds rounds);

constexpr u32 kTileSide = 64;

/// Square, with a side of whole tiles.
struct Matrices {
  const float* left;
  const float* right;
  float* product;
  u32 side;
};

/// With no writer, the kernel has no logging compiled in.
void multiply(Matrices matrices, const std::optional<Writer>& out, CudaStreamView stream);
int multiplying_registers(bool with_logging);

/// What a kernel would print with, if it met a NaN.
enum class Check { none, printf, perdix };

/// Each thread doubles four floats.
void double_all(Check check, const float* from, float* to, u32 threads, Writer out, CudaStreamView stream);
int doubling_registers(Check check);

void print(u32 lines, Writer out, u32* failed, CudaStreamView stream);
void print_with_cuda(u32 lines, CudaStreamView stream);

/// What a kernel of one thread needs in order to wait for each round's flag.
struct Watch {
  const u64* raised;
  Rounds rounds;
  u64 timeout;  // Nanoseconds for all the rounds.
  u32* failed;
};

void echo(const Watch& watch, u64* echoed, CudaStreamView stream);
void answer(const Watch& watch, Writer out, CudaStreamView stream);

}  // namespace perdix::bench::kernels
