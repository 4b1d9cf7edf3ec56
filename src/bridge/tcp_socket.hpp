#pragma once

#include <nats/nats.h>

#include <chrono>
#include <cstdint>

#include "os/fd.hpp"

namespace perdix::bridge {

/// The socket under a connection. libnats counts only whole messages, and one of those can take minutes on a slow link.
class TcpSocket {
 public:
  struct Reading {
    std::uint64_t received = 0;
    std::uint64_t sent = 0;  // And acknowledged by the other end.
    std::chrono::microseconds round_trip{};
  };

  explicit TcpSocket(natsConnection* connection);

  /// Zeros if the socket was not found, as when the connection had closed already.
  Reading read() const;
  /// While corked, it sends only full packets.
  void cork(bool is_corked) const;

 private:
  os::Fd socket_;  // A copy, since libnats closes its own on another thread.
};

}  // namespace perdix::bridge
