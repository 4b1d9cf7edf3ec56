#pragma once

#include <sys/types.h>

namespace perdix::daemon {

/// Whether the process runs under a tool that waits for everything that its program has started, as `nsys profile`,
/// `ncu`, `compute-sanitizer` and `strace -f` do.
bool is_profiled(pid_t process);

}  // namespace perdix::daemon
