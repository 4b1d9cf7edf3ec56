#pragma once

#include <poll.h>

#include <perdix/error.hpp>

#include <cerrno>
#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace perdix::os {

/// A system call failed. The message is `what`, then the system's reason.
class SystemError : public Error {
 public:
  SystemError(const std::string& what, int code);
  int code() const { return code_; }

 private:
  int code_;
};

/// Throws for `errno`, as "what subject: reason". Neither argument may be built in a way that changes `errno`.
[[noreturn]] void fail(std::string_view what, std::string_view subject = {});

/// Repeats a system call that a signal interrupted.
template <class Call>
auto retry(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept;
  ~Fd() { reset(); }

  /// Owns the result of a call that opens a descriptor, or throws for it. The descriptor is moved off 0, 1 and 2, where
  /// the output of a program that was started with one of them closed would land in it.
  static Fd checked(int fd, std::string_view what, std::string_view subject = {});

  static Fd copy_of(int fd);

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset();

 private:
  int fd_ = -1;
};

using Timeout = std::optional<std::chrono::nanoseconds>;

inline Timeout sooner(Timeout a, Timeout b) { return a && (!b || *a < *b) ? a : b; }

/// False if the time ran out first. An error or a hang-up counts as ready.
bool wait_for(int fd, short events, Timeout timeout = std::nullopt);

/// The same for several descriptors. Negative ones are passed over.
bool wait_for_any(std::span<pollfd> entries, Timeout timeout);

/// Waits as a blocking write would, also on a descriptor that someone has made non-blocking.
void write_all(int fd, std::string_view bytes, std::string_view subject);

/// Waits as a blocking read would. Empty at the end of the input.
std::string_view read_some(int fd, std::span<char> buffer, std::string_view subject);

/// A counter that one thread raises to wake another.
Fd make_event();
void raise_event(int fd);
void clear_event(int fd);

}  // namespace perdix::os
