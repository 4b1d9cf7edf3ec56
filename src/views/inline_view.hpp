#pragma once

#include "job/child.hpp"
#include "job/holder.hpp"
#include "views/kernel_follower.hpp"

namespace perdix::views {

/// Shows a job that has just started as if it ran right here, and types standard input into it. Returns its exit
/// status, or job::kStatusUnknown if the user detaches or the status cannot be had. `kernels` may be null.
job::Exit view_inline(const job::HeldJob& held, KernelFollower* kernels, bool has_keyboard);

}  // namespace perdix::views
