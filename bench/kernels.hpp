// The kernels behind the GPU's Source. Each call queues one, which sets `*failed` if it has to give up.
#pragma once

#include <perdix/device/cuda_stream.hpp>
#include <perdix/writer.hpp>

#include "record.hpp"

namespace perdix::bench::kernels {

constexpr u32 kBlockThreads = 256;

void write(u32 blocks, Writer out, u32 record_bytes, Rounds rounds, u32* failed, CudaStreamView stream);

void print(u32 lines, Writer out, u32* failed, CudaStreamView stream);
void print_with_cuda(u32 lines, CudaStreamView stream);

/// What a kernel of one thread needs in order to wait for each round's flag.
struct Watch {
  const u64* raised;
  Rounds rounds;
  u64 patience;  // Nanoseconds for all the rounds.
  u32* failed;
};

void echo(const Watch& watch, u64* echoed, CudaStreamView stream);
void answer(const Watch& watch, Writer out, CudaStreamView stream);

}  // namespace perdix::bench::kernels
