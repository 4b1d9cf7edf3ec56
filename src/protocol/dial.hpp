// Finding perdixd, or starting it.
#pragma once

#include <optional>

#include "protocol/channel.hpp"
#include "protocol/instance.hpp"

namespace perdix::protocol {

/// Nothing if no daemon runs.
std::optional<Channel> connect_if_running(const Instance& instance);

/// For a new command or producer: starts the daemon if need be, even after `perdix stop`. Throws if it cannot.
Channel connect_or_start(const Instance& instance);

/// For a peer whose connection broke: as `connect_or_start`, but nothing if the daemon was stopped on purpose.
std::optional<Channel> reconnect(const Instance& instance);

}  // namespace perdix::protocol
