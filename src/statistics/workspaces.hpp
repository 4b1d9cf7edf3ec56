#pragma once

#include <memory>

#include "statistics/kernel.hpp"

namespace perdix::statistics {

/// One in the current context, for what is queued on `cuda_stream` until the pointer goes. It waits for no kernel, and
/// spoils no capture. A graph keeps those that it has captured.
std::shared_ptr<Workspace> borrow_workspace(CUstream_st* cuda_stream);

}  // namespace perdix::statistics
