#pragma once

#include "cli/view/console.hpp"
#include "streams/stream.hpp"

namespace perdix::cli {

enum class ViewEnd { detached, ended };

/// What a view does when its job ends. One that stays shows the last screen and the status until the user leaves.
enum class AtEnd { leave, stay };

/// Fills the console with a job on a terminal, until the user leaves or the job ends. The view of a job that had
/// already ended always stays. Unless it throws, the console's modes are the default ones again.
ViewEnd view_job(Console& console, const streams::Info& job, bool read_only, AtEnd at_end = AtEnd::leave);

}  // namespace perdix::cli
