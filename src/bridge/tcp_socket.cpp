#include "bridge/tcp_socket.hpp"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <system_error>

namespace perdix::bridge {
namespace {

/// 0 for anything but an internet socket.
int local_port(int fd) {
  sockaddr_in6 address{};  // An IPv4 address has its family and port in the same places.
  socklen_t size = sizeof address;
  if (getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) != 0) return 0;
  return address.sin6_family == AF_INET || address.sin6_family == AF_INET6 ? ntohs(address.sin6_port) : 0;
}

}  // namespace

/// libnats does not give its descriptor away, but it tells the port.
TcpSocket::TcpSocket(natsConnection* connection) {
  char* address = nullptr;
  int port = 0;
  if (natsConnection_GetLocalIPAndPort(connection, &address, &port) != NATS_OK) return;
  std::free(address);
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", error)) {
    const int fd = std::stoi(entry.path().filename());
    if (local_port(fd) != port) continue;
    socket_ = os::Fd(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    return;
  }
}

void TcpSocket::cork(bool is_corked) const {
  const int value = is_corked ? 1 : 0;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
}

TcpSocket::Reading TcpSocket::read() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (getsockopt(socket_.get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  return {info.tcpi_bytes_received, info.tcpi_bytes_acked, std::chrono::microseconds(info.tcpi_rtt)};
}

}  // namespace perdix::bridge
