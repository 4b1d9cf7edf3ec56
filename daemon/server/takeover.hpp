#pragma once

#include <functional>
#include <optional>

#include "os/fd.hpp"
#include "protocol/instance.hpp"

namespace perdix::daemon {

/// Ends the daemon that runs, if any, and returns the start lock. Until that is closed, the peers wait for this
/// process instead of starting another. Throws, and ends nothing, if its jobs would go unrecorded.
/// Nothing if `is_wanted` says no once it is this process's turn.
std::optional<os::Fd> end_predecessor(const protocol::Instance& instance, const std::function<bool()>& is_wanted);

/// The same for a daemon of release 0.2.0, which listens elsewhere. Nothing if none has this history.
std::optional<os::Fd> end_daemon_of_first_release(const protocol::Instance& instance);

}  // namespace perdix::daemon
