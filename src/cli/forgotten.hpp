#pragma once

#include "cli/archive.hpp"

namespace perdix::cli {

/// Says in one line how many matching streams retention has forgotten, if any. They have no gaps of their own.
void tell_of_forgotten_streams(const Patterns& patterns, const Archive* archive);

}  // namespace perdix::cli
