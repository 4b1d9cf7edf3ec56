#include "daemon/server/takeover.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "os/clock.hpp"
#include "os/socket.hpp"
#include "protocol/dial.hpp"
#include "protocol/job_connection.hpp"

namespace perdix::daemon {
namespace {

void require_safe_to_end(protocol::Channel& running, const protocol::Instance& instance) {
  std::string history = "another folder";
  try {
    running.send(protocol::GetStatus{});
    history = running.expect<protocol::Status>(protocol::kAnswerTime).history;
    if (std::error_code missing; std::filesystem::equivalent(history, instance.history(), missing)) return;
  } catch (const protocol::Refused&) {
    // It is of another version. Its programs can print their own output once they are refused, but its jobs cannot.
    if (protocol::has_jobs(instance)) {
      throw Error(
          "the running perdixd is of another version, and this one could not record its jobs; let them end, or "
          "end them with that version's 'perdix stop --force' or with kill(1)");
    }
    if (os::is_locked(instance.history_lock())) return;  // It does not say where its history is.
  }
  throw Error("the running perdixd keeps its history in " + history + ", and this one would in " +
              instance.history().native() + "; give both the same XDG_STATE_HOME");
}

/// By a signal, since `Stop` would tell its producers not to come back.
void ask_to_end(protocol::Channel& running, const protocol::Instance& instance) {
  const os::Fd process = os::watch_peer(running.fd());
  require_safe_to_end(running, instance);
  if (!process) throw Error("the running perdixd is out of reach, as in another container; use 'perdix stop'");
  if (syscall(SYS_pidfd_send_signal, process.get(), SIGTERM, nullptr, 0) != 0 && errno != ESRCH) {
    os::fail("cannot signal the running perdixd");
  }
}

}  // namespace

std::optional<os::Fd> end_predecessor(const protocol::Instance& instance, const std::function<bool()>& is_wanted) {
  const os::Clock::time_point deadline = os::Clock::now() + protocol::kAnswerTime;
  std::optional<os::Fd> turn;
  bool has_asked = false;
  for (; os::Clock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (!turn) turn = os::try_lock(instance.start_lock());
    if (!turn) continue;
    if (!is_wanted()) return std::nullopt;
    if (!os::is_locked(instance.socket_lock())) return turn;
    if (has_asked) continue;
    try {
      if (std::optional<protocol::Channel> running = protocol::connect_if_running(instance)) {
        ask_to_end(*running, instance);
        has_asked = true;
      }
    } catch (const protocol::Disconnected&) {
      continue;  // It is on its way down by itself.
    }
  }
  throw Error("the running perdixd does not make way; it may be stuck on its disk");
}

}  // namespace perdix::daemon
