// What perdix-bench-printer prints.
#pragma once

namespace perdix::bench {

constexpr unsigned kPrinterThreads = 256;  // In each block.

}  // namespace perdix::bench

/// The arguments of one thread's printf.
#define PERDIX_BENCH_PRINTED(block, thread) \
  "block %u thread %u loss %.4f\n", block, thread, static_cast<float>(block) / (static_cast<float>(thread) + 0.7F)
