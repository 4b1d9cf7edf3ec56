#pragma once

#include <termios.h>

#include "job/recorder.hpp"

namespace perdix::job {

struct HeldJob {
  streams::Key key;
  std::string name;
};

/// The size that a job gets from a caller whose terminal has this one, or says 0, or who has none.
terminal::Size first_size(std::optional<terminal::Size> callers);

/// Starts a holder: a process in a session of its own, which runs the job on a new terminal and records it. It keeps
/// none of this process's descriptors. Call it before any thread exists.
///
/// Returns once the job runs. Throws CannotStart, or an Error. With `is_viewed`, the caller is about to join it as a
/// viewer.
HeldJob hold(const Order& order, terminal::Size size, const std::optional<termios>& modes, bool is_viewed);

}  // namespace perdix::job
