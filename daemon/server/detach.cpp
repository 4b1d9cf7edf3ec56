#include "daemon/server/detach.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "os/process.hpp"

namespace perdix::daemon {
namespace {

constexpr std::string_view kReady = "\n";

[[noreturn]] void await_report(const os::Fd& report, pid_t daemon) {
  std::array<char, 1024> buffer{};
  std::string said(os::read_some(report.get(), buffer, "the daemon's report"));
  if (said == kReady) std::_Exit(0);
  if (said.empty()) {
    const int signal = os::wait_for_exit(daemon).value_or(0) - 128;
    if (signal == SIGKILL) raise(SIGKILL);
    said = "it died while starting" + (signal > 0 ? ", of signal " + std::to_string(signal) : "");
  }
  std::fprintf(stderr, "perdixd: %s\n", said.c_str());
  std::_Exit(1);
}

}  // namespace

Detachment::Detachment() {
  os::Pipe pipe = os::make_pipe();
  const pid_t child = fork();
  if (child < 0) os::fail("cannot fork");
  if (child > 0) {
    pipe.writing.reset();
    await_report(pipe.reading, child);
  }
  report_ = std::move(pipe.writing);
  pipe.reading.reset();
  os::leave_session(report_);
  if (chdir("/") != 0) os::fail("cannot detach");
}

void Detachment::report_ready() { report_failure(kReady); }

void Detachment::report_failure(std::string_view reason) noexcept {
  // A starter that has gone needs no report.
  if (report_) os::retry([&] { return write(report_.get(), reason.data(), reason.size()); });
  report_.reset();
}

}  // namespace perdix::daemon
