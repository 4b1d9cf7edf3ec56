#pragma once

namespace perdix::producer {

/// Has the exit wait for kernels and stop perdix's use of CUDA, before CUDA shuts down. Call it once CUDA has started.
void watch_exit();

}  // namespace perdix::producer
