#include <thread>

#include "cli/commands.hpp"
#include "client/jobs.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"
#include "protocol/dial.hpp"
#include "protocol/job_connection.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

int stop(Flags& flags) {
  bool force = false;
  flags.toggle("--force", force, "Even while producers live, which hangs up jobs");
  flags.advise("", "this stops the daemon, and 'perdix kill NAME' a job");
  flags.parse();
  const protocol::Instance instance = protocol::Instance::from_environment();
  std::optional<protocol::Channel> daemon = protocol::connect_if_running(instance);
  // Jobs whose daemon has just died are about to start another.
  if (!daemon && force && protocol::has_jobs(instance)) daemon = protocol::connect_or_start(instance);
  if (!daemon) return 0;
  if (force) {
    // First, so that history has their last words and statuses.
    std::vector<streams::Info> jobs = client::list_streams(*daemon, {.every_run = true, .max_ended = 0});
    std::erase_if(jobs, std::not_fn(client::is_live_job));
    daemon.reset();
    client::stop_jobs(instance, jobs);
    daemon = protocol::connect_if_running(instance);
    if (!daemon) return 0;
  }
  const std::optional<os::ProcessState> process = os::state_of(os::peer_process(daemon->fd()));
  daemon->send(protocol::Stop{force});
  daemon->expect<protocol::Done>(protocol::kAnswerTime);

  // It still drains its rings. From another container its process cannot be seen, but its lock can.
  const os::Clock::time_point deadline = os::Clock::now() + protocol::kAnswerTime;
  while (process ? os::is_alive(*process) : instance.runtime().is_locked(instance.socket_lock())) {
    if (os::Clock::now() > deadline) throw Error("perdixd is still stopping; it may be stuck on its disk");
    std::this_thread::sleep_for(5ms);
  }
  return 0;
}

}  // namespace perdix::cli
