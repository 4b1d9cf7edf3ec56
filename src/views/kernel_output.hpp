#pragma once

#include "job/shared_output.hpp"

namespace perdix::views {

/// Shows a wrapped job's kernel lines, on a thread. `since` is a time before the job's stream is opened.
job::ShareOutput output_with_kernels(std::uint64_t since);

}  // namespace perdix::views
