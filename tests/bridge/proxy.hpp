#pragma once

#include <netinet/in.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <stop_token>
#include <string>
#include <thread>

#include "bridge/server.hpp"
#include "os/fd.hpp"

namespace perdix::test {

/// A poor link to a server. Towards the client it has large buffers, as a tunnel does. Towards the server it has the
/// small ones of a slow network, so that the server's writes have to wait.
class Proxy {
 public:
  /// For each direction of each connection.
  struct Limits {
    std::size_t bytes_per_second = SIZE_MAX;
    std::size_t cut_after = SIZE_MAX;
    std::size_t stall_after = SIZE_MAX;
  };

  Proxy(const NatsServer& server, Limits limits);

  const std::string& url() const { return url_; }
  int connections() const { return connections_; }
  /// In both directions.
  std::size_t carried() const { return carried_; }

 private:
  void serve(const std::stop_token& stop);
  void copy(const std::stop_token& stop, int from, int to);

  Limits limits_;
  sockaddr_in server_{};
  os::Fd listener_;
  std::string url_;
  std::atomic<int> connections_ = 0;
  std::atomic<std::size_t> carried_ = 0;
  std::jthread thread_;
};

}  // namespace perdix::test
