#include "os/fd.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "os/clock.hpp"

namespace perdix::os {

SystemError::SystemError(const std::string& what, int code)
    : Error(what + ": " + std::generic_category().message(code)), code_(code) {}

void fail(std::string_view what, std::string_view subject) {
  const int code = errno;
  std::string message(what);
  if (!subject.empty()) message.append(" ").append(subject);
  throw SystemError(message, code);
}

Fd& Fd::operator=(Fd&& other) noexcept {
  if (this != &other) {
    reset();
    fd_ = std::exchange(other.fd_, -1);
  }
  return *this;
}

Fd Fd::checked(int fd, std::string_view what, std::string_view subject) {
  if (fd < 0) fail(what, subject);
  Fd owned(fd);
  return fd <= STDERR_FILENO ? copy_of(fd) : std::move(owned);
}

Fd Fd::copy_of(int fd) {
  const int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy < 0) fail("cannot duplicate a descriptor");
  return Fd(copy);
}

void Fd::reset() {
  if (fd_ >= 0) close(std::exchange(fd_, -1));
}

bool wait_for(int fd, short events, Timeout timeout) {
  pollfd entry{fd, events, 0};
  return wait_for_any({&entry, 1}, timeout);
}

bool wait_for_any(std::span<pollfd> entries, Timeout timeout) {
  const Clock::time_point start = Clock::now();
  const int ready = retry([&] {
    if (!timeout) return ppoll(entries.data(), entries.size(), nullptr, nullptr);
    const std::int64_t left = std::max<std::int64_t>(0, (*timeout - (Clock::now() - start)).count());
    const timespec span{left / 1'000'000'000, left % 1'000'000'000};
    return ppoll(entries.data(), entries.size(), &span, nullptr);
  });
  if (ready < 0) fail("cannot wait for a descriptor");
  return ready > 0;
}

void write_all(int fd, std::string_view bytes, std::string_view subject) {
  while (!bytes.empty()) {
    const ssize_t written = retry([&] { return write(fd, bytes.data(), bytes.size()); });
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {
      wait_for(fd, POLLOUT);
    } else {
      fail("cannot write to", subject);
    }
  }
}

std::string_view read_some(int fd, std::span<char> buffer, std::string_view subject) {
  for (;;) {
    const ssize_t count = retry([&] { return read(fd, buffer.data(), buffer.size()); });
    if (count >= 0) return {buffer.data(), static_cast<std::size_t>(count)};
    if (errno != EAGAIN) fail("cannot read", subject);
    wait_for(fd, POLLIN);
  }
}

Fd make_event() { return Fd::checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot create an eventfd"); }

void raise_event(int fd) {
  const int saved = errno;  // Writers call this on behalf of code that may be about to read errno.
  eventfd_write(fd, 1);
  errno = saved;
}

void clear_event(int fd) {
  eventfd_t count = 0;
  eventfd_read(fd, &count);
}

}  // namespace perdix::os
