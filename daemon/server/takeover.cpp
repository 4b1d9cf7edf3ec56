#include "daemon/server/takeover.hpp"

#include <csignal>
#include <thread>

#include "daemon/drain/claim.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "protocol/dial.hpp"
#include "protocol/job_connection.hpp"

namespace perdix::daemon {
namespace {

void require_safe_to_end(protocol::Channel& running, const protocol::Instance& instance) {
  try {
    running.send(protocol::GetStatus{});
    running.expect<protocol::Status>(protocol::kAnswerTime);
  } catch (const protocol::Refused&) {
    // It is of another version. Its programs can print their own output once they are refused, but its jobs cannot.
    if (protocol::has_jobs(instance)) {
      throw Error(
          "the running perdixd is of another version, and this one could not record its jobs; let them end, or "
          "end them with that version's 'perdix stop --force' or with kill(1)");
    }
  }
}

/// By a signal, since `Stop` would tell its producers not to come back.
void ask_to_end(protocol::Channel& running, const protocol::Instance& instance) {
  const std::optional<os::ProcessState> process = os::state_of(os::peer_process(running.fd()));
  require_safe_to_end(running, instance);
  if (!process) throw Error("the running perdixd is out of reach, as in another container; use 'perdix stop'");
  os::signal_process(*process, SIGTERM);
}

}  // namespace

std::optional<os::Fd> end_predecessor(const protocol::Instance& instance, const std::function<bool()>& is_wanted) {
  const os::Clock::time_point deadline = os::Clock::now() + protocol::kAnswerTime;
  std::optional<os::Fd> turn;
  bool has_asked = false;
  for (; os::Clock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (!turn) turn = instance.runtime().try_lock(instance.start_lock());
    if (!turn) continue;
    if (!is_wanted()) return std::nullopt;
    if (!instance.runtime().is_locked(instance.socket_lock())) return turn;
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

std::optional<os::Fd> end_daemon_of_first_release(const protocol::Instance& instance) {
  const protocol::Instance former = instance.of_first_release();
  // Its socket does not depend on where its history is.
  if (!former.runtime().is_locked(former.socket_lock()) || !Claim::is_locked(instance.history())) return std::nullopt;
  return end_predecessor(former, [] { return true; });
}

}  // namespace perdix::daemon
