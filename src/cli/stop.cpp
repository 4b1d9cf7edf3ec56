#include <poll.h>

#include <thread>

#include "cli/commands.hpp"
#include "cli/jobs/commands.hpp"
#include "os/clock.hpp"
#include "os/socket.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

int stop(Flags& flags) {
  bool force = false;
  flags.toggle("--force", force, "Even while producers live, which hangs up jobs");
  flags.parse();
  const protocol::Instance instance = protocol::Instance::from_environment();
  std::optional<protocol::Channel> daemon = protocol::connect_if_running(instance);
  // Jobs whose daemon has just died are about to start another.
  if (!daemon && force && has_jobs(instance)) daemon = protocol::connect_or_start(instance);
  if (!daemon) return 0;
  if (force) {
    hang_up_jobs(instance, std::move(*daemon));
    daemon = protocol::connect_if_running(instance);
    if (!daemon) return 0;
  }
  const os::Fd process = os::watch_peer(daemon->fd());
  daemon->send(protocol::Stop{force});
  daemon->expect<protocol::Done>(protocol::kAnswerTime);

  // It still drains its rings. From another container its process cannot be seen, but its lock can.
  const os::Clock::time_point deadline = os::Clock::now() + protocol::kAnswerTime;
  while (process ? !os::wait_for(process.get(), POLLIN, 100ms) : os::is_locked(instance.socket_lock())) {
    if (os::Clock::now() > deadline) throw Error("perdixd is still stopping; it may be stuck on its disk");
    if (!process) std::this_thread::sleep_for(5ms);
  }
  return 0;
}

}  // namespace perdix::cli
