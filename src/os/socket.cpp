#include "os/socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace perdix::os {
namespace {

/// An address holds 107 bytes of path, so a longer one is reached through a descriptor of its folder.
class Address {
 public:
  explicit Address(const Path& path) {
    std::string name = path;
    if (name.size() >= sizeof address_.sun_path) {
      folder_ = Fd(open(path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      name = "/proc/self/fd/" + std::to_string(folder_.get()) + "/" + path.filename().native();
    }
    address_.sun_family = AF_UNIX;
    name.copy(address_.sun_path, sizeof address_.sun_path - 1);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Fd folder_;
  sockaddr_un address_{};
};

Fd make_socket(int flags) {
  return Fd::checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0), "cannot create a socket");
}

ucred peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) fail("cannot tell who is connected");
  return peer;
}

struct alignas(cmsghdr) Ancillary {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

std::optional<std::size_t> after_failure(std::string_view what) {
  if (errno == EAGAIN) return 0;
  if (errno == EPIPE || errno == ECONNRESET) return std::nullopt;
  fail(what);
}

}  // namespace

Fd listen_at(const Path& path) {
  Fd listener = make_socket(SOCK_NONBLOCK);
  const Address address(path);
  unlink(path.c_str());
  fchmod(listener.get(), S_IRUSR | S_IWUSR);  // The file takes its mode from this.
  if (bind(listener.get(), address.get(), sizeof(sockaddr_un)) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    fail("cannot listen at", path.native());
  }
  return listener;
}

std::optional<Fd> connect_to(const Path& path) {
  Fd connection = make_socket(SOCK_NONBLOCK);
  const Address address(path);
  if (connect(connection.get(), address.get(), sizeof(sockaddr_un)) == 0) return connection;
  if (errno == ENOENT || errno == ECONNREFUSED) return std::nullopt;
  fail("cannot connect to", path.native());
}

std::optional<Fd> accept_from(const Fd& listener) {
  const int fd = retry([&] { return accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); });
  if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return std::nullopt;
  return Fd::checked(fd, "cannot accept a connection");
}

bool peer_is_this_user(const Fd& socket) { return peer_of(socket.get()).uid == geteuid(); }

pid_t peer_process(int socket) { return peer_of(socket).pid; }

std::optional<std::size_t> send_some(const Fd& socket, std::string_view bytes, const Fd* attached) {
  iovec part{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  Ancillary ancillary;
  if (attached != nullptr) {
    message.msg_control = ancillary.bytes.data();
    message.msg_controllen = ancillary.bytes.size();
    const cmsghdr header{.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    const int fd = attached->get();
    std::memcpy(ancillary.bytes.data(), &header, sizeof header);
    std::memcpy(ancillary.bytes.data() + CMSG_LEN(0), &fd, sizeof fd);
  }
  const ssize_t sent = retry([&] { return sendmsg(socket.get(), &message, MSG_NOSIGNAL); });
  return sent >= 0 ? sent : after_failure("cannot send on a socket");
}

std::optional<std::size_t> receive_some(const Fd& socket, std::span<char> buffer, std::deque<Fd>& attached) {
  iovec part{buffer.data(), buffer.size()};
  Ancillary ancillary;
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = ancillary.bytes.data(),
                 .msg_controllen = ancillary.bytes.size()};
  const ssize_t count = retry([&] { return recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC); });
  if (count < 0) return after_failure("cannot receive from a socket");
  const std::size_t waiting = attached.size();
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    for (std::size_t at = CMSG_LEN(0); at + sizeof(int) <= header->cmsg_len; at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, ancillary.bytes.data() + at, sizeof fd);
      attached.emplace_back(fd);
    }
  }
  if ((message.msg_flags & MSG_CTRUNC) != 0) {
    if (attached.size() == waiting) throw SystemError("cannot receive a descriptor", EMFILE);
    throw Error("several descriptors came at once");
  }
  if (count == 0) return std::nullopt;
  return count;
}

}  // namespace perdix::os
