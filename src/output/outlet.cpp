#include "output/outlet.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "os/fd.hpp"
#include "output/output.hpp"

namespace perdix::output {
namespace {

constexpr std::chrono::seconds kTimeToTakeOutput{2};
constexpr std::chrono::milliseconds kLookInterval{1};
constexpr timespec kLongestWrite{0, 100'000'000};

}  // namespace

Outlet::Outlet() {
  struct stat status{};
  if (fstat(STDOUT_FILENO, &status) != 0) throw Error("standard output is closed");
  is_pipe_ = S_ISFIFO(status.st_mode);
  is_file_ = S_ISREG(status.st_mode);

  // Standard output is shared with other processes, so it cannot be made non-blocking. A timer cuts a write short.
  struct sigaction action{};
  action.sa_handler = [](int) {};
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMIN;
  if (sigaction(SIGRTMIN, &action, nullptr) != 0 || timer_create(CLOCK_MONOTONIC, &event, &timer_) != 0) {
    os::fail("cannot create a timer");
  }
}

Outlet::~Outlet() { timer_delete(timer_); }

void Outlet::hurry() {
  if (!deadline_) deadline_ = os::Clock::now() + kTimeToTakeOutput;
}

std::size_t Outlet::write_briefly(std::string_view bytes) {
  const itimerspec ticking{kLongestWrite, kLongestWrite};
  const itimerspec stopped{};
  timer_settime(timer_, 0, &ticking, nullptr);
  const ssize_t count = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
  const int code = errno;
  timer_settime(timer_, 0, &stopped, nullptr);
  if (count < 0 && code != EINTR && code != EAGAIN) fail_to_print(code);
  return std::max<ssize_t>(count, 0);
}

void Outlet::write(std::string_view bytes) {
  while (!bytes.empty() && unwritten_.empty()) {
    std::array<pollfd, 2> events{{{STDOUT_FILENO, POLLOUT, 0}, {deadline_ ? -1 : signals_, POLLIN, 0}}};
    os::wait_for_any(events, deadline_ ? os::Timeout(*deadline_ - os::Clock::now()) : std::nullopt);
    if (events[1].revents != 0) hurry();
    const std::size_t count = events[0].revents != 0 ? write_briefly(bytes) : 0;
    written_ += count;
    bytes.remove_prefix(count);
    if (deadline_ && os::Clock::now() >= *deadline_) break;
  }
  unwritten_ += bytes;
}

bool Outlet::has_delivered(std::uint64_t bytes) const {
  if (is_file_ && written_ != 0 && fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL) fail_to_print(errno);
  int unread = 0;
  if (!is_pipe_ || bytes == 0 || ioctl(STDOUT_FILENO, FIONREAD, &unread) != 0) return true;
  return bytes + unread <= written_;
}

bool Outlet::deliver() {
  hurry();
  while (!has_delivered(written_)) {
    if (os::wait_for(STDOUT_FILENO, 0, kLookInterval)) return has_delivered(written_);  // Its reader has gone.
    if (os::Clock::now() >= *deadline_) break;
  }
  return true;
}

}  // namespace perdix::output
