#pragma once

#include <functional>

#include "job/child.hpp"

namespace perdix::job {

/// Runs the job as a child on pipes, and records what it passes on. Call it before any thread
/// exists. Throws CannotStart or NameInUse. What goes wrong with the recording is only told to `warn`.
Exit wrap(const Order& order, const std::function<void(const std::string&)>& warn);

}  // namespace perdix::job
