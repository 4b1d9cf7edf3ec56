#pragma once

#include "streams/stream.hpp"
#include "views/console.hpp"

namespace perdix::views {

/// Fills the console with a job on a terminal until the user leaves. A job that has ended shows its last screen and its
/// status. Unless it throws, the console's modes are the default ones again.
void view_job(Console& console, const streams::Info& job, bool read_only);

}  // namespace perdix::views
