// All that the benchmarks ask of a GPU, with no CUDA in sight. gpu_with_cuda.cpp or gpu_without_cuda.cpp provides it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/harness/source.hpp"

namespace perdix::bench {

constexpr u32 kMaxPrintedLines = 1 << 20;

class Gpu : public Source {
 public:
  virtual std::string model() const = 0;
  /// The copy engine's bytes per second from device memory to pinned host memory, in each trial.
  virtual std::vector<double> copy_rates(std::size_t bytes, u32 trials) = 0;

  /// Runs a kernel whose every thread prints a line, and waits for it.
  virtual void print(Writer out, u32 lines) = 0;
  /// The same lines, through device printf to `stdout`.
  virtual void print_with_cuda(u32 lines) = 0;
};

/// The current GPU, or nothing and the reason.
std::unique_ptr<Gpu> find_gpu(std::string& why_not);

}  // namespace perdix::bench
