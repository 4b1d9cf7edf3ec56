#pragma once

#include "job/holder.hpp"

namespace perdix::cli {

/// Shows a job that has just started as if it ran right here, and types standard input into it. Returns its exit
/// status, or 0 if the user detaches.
int view_inline(const job::Held& held);

}  // namespace perdix::cli
