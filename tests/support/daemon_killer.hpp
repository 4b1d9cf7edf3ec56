// Killing the daemons of a test's own instance, also those that do not listen yet.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "os/files.hpp"

namespace perdix::test {

/// The processes that run `program` with this PERDIX_DIR.
std::vector<pid_t> processes_of(const os::Path& perdix_dir, const std::string& program);

/// Waits for a detached daemon other than `former`. Somebody else has to start it.
pid_t await_daemon(const os::Path& instance_folder, pid_t former = 0);

struct Killing {
  int count;
  std::uint64_t seed;
  /// Returns once the present daemon has done some work. Every tenth daemon is given that chance.
  std::function<void()> await_progress;
  std::function<void()> on_kill = [] {};
};

/// Kills one daemon after another at random moments, and returns how many did not listen yet. Throws if one dies by
/// itself.
int kill_daemons(const os::Path& instance_folder, const Killing& killing);

}  // namespace perdix::test
