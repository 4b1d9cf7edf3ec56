// The kernel that reads an array for `perdix.stats` and for a watch.
#pragma once

#include <perdix/device/cuda_stream.hpp>

#include <span>

#include "statistics/probe.hpp"

namespace perdix::statistics {

/// Where a kernel's blocks meet. It starts as zeros, and serves one kernel at a time.
struct Workspace {
  static constexpr u32 kMaxBlocks = 768;

  format::Statistics result;  // Unless there is a probe.
  u32 blocks_done;
  Tally of_blocks[kMaxBlocks];  // NOLINT(*-avoid-c-arrays)
};

/// Whether a scan takes several blocks. If not, and with a probe, it needs no workspace.
bool needs_workspace(const Scan& scan);

// These queue a kernel on the current GPU.
void queue_scan(const Scan& scan, const Probe* probe, Workspace* workspace, CudaStreamView stream);
void queue_sum_up(Site* site, CudaStreamView stream);
/// The sites are a multiple of 64.
void queue_end_of_step(std::span<Site> sites, Clock* clock, std::int64_t to, CudaStreamView stream);

}  // namespace perdix::statistics
