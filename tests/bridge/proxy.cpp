#include "bridge/proxy.hpp"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <list>
#include <utility>

namespace perdix::test {
namespace {

constexpr std::chrono::milliseconds kTimeBetweenStopChecks{20};

os::Fd tcp_socket() { return os::Fd::checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket"); }

void set_option(const os::Fd& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

}  // namespace

Proxy::Proxy(const NatsServer& server, Limits limits) : limits_(limits), listener_(tcp_socket()) {
  server_.sin_family = AF_INET;
  inet_pton(AF_INET, NatsServer::address().c_str(), &server_.sin_addr);
  sockaddr_in own = server_;
  server_.sin_port = htons(server.port());
  auto* generic = reinterpret_cast<sockaddr*>(&own);
  socklen_t size = sizeof own;
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), SOMAXCONN) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    os::fail("cannot listen");
  }
  url_ = "nats://" + NatsServer::address() + ":" + std::to_string(ntohs(own.sin_port));
  thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

void Proxy::serve(const std::stop_token& stop) {
  struct Connection {
    os::Fd client;
    os::Fd server;
    std::jthread up;
    std::jthread down;
  };
  std::list<Connection> all;
  while (!stop.stop_requested()) {
    if (!os::wait_for(listener_.get(), POLLIN, kTimeBetweenStopChecks)) continue;
    os::Fd client(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    os::Fd server = tcp_socket();
    set_option(client, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(server, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(server, IPPROTO_TCP, TCP_MAXSEG, 1400);  // The server's kernel sizes its send buffer by this.
    set_option(server, SOL_SOCKET, SO_RCVBUF, 8192);
    if (!client || connect(server.get(), reinterpret_cast<const sockaddr*>(&server_), sizeof server_) != 0) continue;
    ++connections_;
    const auto copier = [&](const os::Fd& from, const os::Fd& to) {
      return std::jthread(&Proxy::copy, this, stop, from.get(), to.get());
    };
    std::jthread up = copier(client, server);
    std::jthread down = copier(server, client);
    all.push_back({std::move(client), std::move(server), std::move(up), std::move(down)});
  }
  for (const Connection& each : all) {
    for (const int fd : {each.client.get(), each.server.get()}) shutdown(fd, SHUT_RDWR);
  }
}

void Proxy::copy(const std::stop_token& stop, int from, int to) {
  std::array<char, 2048> buffer{};
  for (std::size_t total = 0; total < limits_.cut_after && !stop.stop_requested();) {
    if (total >= limits_.stall_after) return;
    const ssize_t count = recv(from, buffer.data(), buffer.size(), 0);
    if (count <= 0) break;
    std::this_thread::sleep_for(std::chrono::microseconds(count * std::size_t{1'000'000} / limits_.bytes_per_second));
    if (send(to, buffer.data(), count, MSG_NOSIGNAL) != count) break;
    total += count;
    carried_ += count;
  }
  // Both ends see the end, and neither is left blocked in a write.
  for (const int fd : {from, to}) shutdown(fd, SHUT_WR);
  while (recv(from, buffer.data(), buffer.size(), 0) > 0) {
  }
}

}  // namespace perdix::test
