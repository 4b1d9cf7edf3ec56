// What `attach` and `run` show, a file each.
#pragma once

#include "job/child.hpp"
#include "job/holder.hpp"
#include "job/shared_output.hpp"
#include "overview/overview.hpp"
#include "views/console.hpp"
#include "views/kernel_follower.hpp"
#include "views/lookout.hpp"

namespace perdix::views {

/// Fills the console with a job on a terminal until the user leaves. A job that has ended shows its last screen and its
/// status. Unless it throws, the console's modes are the default ones again. True if the user wants the scrollback.
/// `lookout` may be null.
bool view_job(Console& console, const client::Location& location, const streams::Info& job, bool read_only,
              Lookout* lookout);

/// Shows the overview on the console until the user leaves it.
overview::Overview::Leaving view_overview(Console& console, const client::Location& location,
                                          const overview::Overview::Options& options);

/// Shows the job's scrollback. True if the user goes back to its screen, and does not detach.
bool view_scrollback(Console& console, const client::Location& location, const streams::Info& job,
                     overview::Overview::Options options);

/// Shows a job that has just started as if it ran right here, and types standard input into it. Returns its exit
/// status, or job::kStatusUnknown if the user detaches or the status cannot be had. `kernels` may be null.
job::Exit view_inline(const job::HeldJob& held, KernelFollower* kernels, bool has_keyboard);

/// Shows a wrapped job's kernel lines, on a thread. `since` is a time before the job's stream is opened.
job::ShareOutput output_with_kernels(std::uint64_t since);

}  // namespace perdix::views
