#pragma once

#include <nats/nats.h>

#include <cstdint>

#include "os/fd.hpp"

namespace perdix::bridge {

/// The kernel's counts for a connection's socket. libnats counts only whole messages, and one of those can take
/// minutes on a slow link.
class SocketMeter {
 public:
  struct Reading {
    std::uint64_t received = 0;
    std::uint64_t sent = 0;  // And acknowledged by the other end.
  };

  explicit SocketMeter(natsConnection* connection);

  /// Zeros if the socket was not found, as when the connection had closed already.
  Reading read() const;

 private:
  os::Fd socket_;  // A copy, since libnats closes its own on another thread.
};

}  // namespace perdix::bridge
