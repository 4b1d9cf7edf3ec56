#pragma once

#include <optional>
#include <string>

#include "support/sandbox.hpp"

namespace perdix::test {

/// A real nats-server with JetStream. It listens on an address of the loopback that is this process's own, so that its
/// port is still free when it starts again.
class NatsServer {
 public:
  /// `settings` are further lines of its configuration.
  explicit NatsServer(const std::string& settings = {}, int number = 0);

  /// The settings of one of a cluster's nodes.
  static std::string in_cluster(int number, int nodes = 3);
  static std::string address();

  int port() const { return port_; }
  std::string endpoint() const { return address() + ":" + std::to_string(port_); }
  std::string url() const { return "nats://" + endpoint(); }
  std::string name() const { return "node" + std::to_string(port_); }
  pid_t pid() const { return process_->pid(); }

  /// Returns once it listens.
  void start();
  void kill() { process_.reset(); }
  /// While it does not run.
  void wipe() const;

 private:
  TemporaryFolder folder_;
  int port_;
  std::optional<Process> process_;
};

/// What the server answers to a request, or nothing if it does not.
std::optional<Fields> ask(const NatsServer& server, const std::string& subject, std::string_view request = {});

}  // namespace perdix::test
