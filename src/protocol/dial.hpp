// Finding perdixd, or starting it.
#pragma once

#include <functional>
#include <optional>

#include "os/clock.hpp"
#include "protocol/channel.hpp"
#include "protocol/instance.hpp"

namespace perdix::protocol {

/// Nothing if nobody listens there. Throws if another user does.
std::optional<Channel> connect_at(const Instance& instance, const os::Path& path);

/// Nothing if no daemon runs.
std::optional<Channel> connect_if_running(const Instance& instance);

/// For a new command or producer: starts the daemon if need be, even after `perdix stop`. Throws if it cannot.
Channel connect_or_start(const Instance& instance);

/// For a new producer. If the daemon has inherited limits that this process is free of, another takes over from it in
/// the background.
void replace_confined_daemon(const Instance& instance);

/// For a peer whose connection broke: as `connect_or_start`, but nothing if the daemon was stopped on purpose.
std::optional<Channel> reconnect(const Instance& instance);

/// Paces a peer whose daemons keep going away before they have given it anything.
class Retries {
 public:
  /// How long to wait before connecting again. Throws once it has gone on for too long.
  os::Clock::duration next_pause();
  void note_progress() { count_ = 0; }

 private:
  int count_ = 0;
  os::Clock::time_point first_;
};

/// For a command: runs `exchange` with the daemon, and again from its start with the next if that one dies.
void converse(const Instance& instance, const std::function<void(Channel&)>& exchange);

}  // namespace perdix::protocol
