#pragma once

#include <functional>

#include "os/files.hpp"

namespace perdix::bench {

/// Runs `work` in a child process, with a private temporary folder, and returns its exit status. However that ends,
/// and also on a signal, the folder and every process that it started are gone by then. Call it before any thread
/// starts.
int supervise(const std::function<int(const os::Path& folder)>& work);

}  // namespace perdix::bench
