#pragma once

#include <functional>
#include <optional>

#include "os/fd.hpp"
#include "protocol/instance.hpp"

namespace perdix::daemon {

/// Ends the daemon that runs, if any, and returns the start lock. Until that is closed, the peers wait for this
/// process instead of starting another. Throws, and ends nothing, if that daemon keeps its history elsewhere.
/// Nothing if `is_wanted` says no once it is this process's turn.
std::optional<os::Fd> end_predecessor(const protocol::Instance& instance, const std::function<bool()>& is_wanted);

}  // namespace perdix::daemon
