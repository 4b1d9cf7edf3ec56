#pragma once

#include <string>
#include <vector>

#include "bench/harness/run.hpp"
#include "bench/harness/waiting.hpp"

namespace perdix::bench {

/// Times a `perdix` command from its start to its exit, and leaves what it printed in `output`. Throws if it fails.
Seconds time_command(const Run& run, std::vector<std::string> arguments, std::string& output);

}  // namespace perdix::bench
