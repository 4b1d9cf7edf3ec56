#include "bridge/server.hpp"

#include <nats/nats.h>
#include <unistd.h>

#include <fstream>
#include <perdix/error.hpp>

namespace perdix::test {
namespace {

// Below the ports that the kernel hands out.
constexpr int kFirstClientPort = 24222;
constexpr int kFirstClusterPort = 26222;

}  // namespace

std::string NatsServer::address() {
  const pid_t self = getpid();
  return "127." + std::to_string(1 + (self >> 14)) + "." + std::to_string(self >> 7 & 127) + "." +
         std::to_string(1 + (self & 127));
}

std::string NatsServer::in_cluster(int number, int nodes) {
  const auto route = [](int node) { return address() + ":" + std::to_string(kFirstClusterPort + node); };
  std::string routes;
  for (int node = 0; node < nodes; ++node) {
    if (node != number) routes += "'nats://" + route(node) + "'\n";
  }
  return "cluster {name: test, listen: '" + route(number) + "', routes: [" + routes + "]}";
}

NatsServer::NatsServer(const std::string& settings, int number) : port_(kFirstClientPort + number) {
  std::ofstream(folder_.path() / "config")
      << "listen: '" << endpoint() << "'\nserver_name: " << name() << "\nlog_file: " << folder_.path() / "log"
      << "\njetstream {store_dir: " << folder_.path() / "store" << ", max_file_store: 8GB}\n"
      << settings << "\n";
  start();
}

void NatsServer::start() {
  const os::Path log = folder_.path() / "log";
  std::ofstream(log).flush();
  // Debian keeps it where only root's PATH leads.
  const os::Path program = os::find_program("nats-server").value_or("/usr/sbin/nats-server");
  process_.emplace(std::vector<std::string>{program, "--config", folder_.path() / "config"});
  if (!eventually([&] { return os::read_file(log).find("Server is ready") != std::string::npos; })) {
    throw Error("nats-server did not start: " + os::read_file(log) + process_->finish().err);
  }
}

void NatsServer::wipe() const { std::filesystem::remove_all(folder_.path() / "store"); }

std::optional<Fields> ask(const NatsServer& server, const std::string& subject, std::string_view request) {
  constexpr int kMilliseconds = 2000;
  natsConnection* connection = nullptr;
  natsMsg* answer = nullptr;
  std::optional<Fields> fields;
  if (natsConnection_ConnectTo(&connection, server.url().c_str()) == NATS_OK &&
      natsConnection_Request(&answer, connection, subject.c_str(), request.data(), static_cast<int>(request.size()),
                             kMilliseconds) == NATS_OK) {
    std::string text(natsMsg_GetData(answer), natsMsg_GetDataLength(answer));
    std::erase(text, '\n');
    fields = parse_json_lines(text).at(0);
  }
  natsMsg_Destroy(answer);
  natsConnection_Destroy(connection);
  return fields;
}

}  // namespace perdix::test
