#include <poll.h>

#include <algorithm>
#include <thread>

#include "cli/commands.hpp"
#include "client/jobs.hpp"
#include "os/clock.hpp"
#include "os/socket.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;

namespace {

/// Whether any job listens on its socket. It needs no daemon.
bool has_jobs(const protocol::Instance& instance) {
  const os::Path sample = instance.job_socket(0);
  std::error_code none;
  const std::filesystem::directory_iterator entries(sample.parent_path(), none);
  return std::any_of(begin(entries), end(entries), [&](const std::filesystem::directory_entry& entry) {
    return entry.path().extension() == sample.extension() && os::connect_to(entry.path());
  });
}

}  // namespace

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
    // First, so that history has their last words and statuses.
    std::vector<streams::Info> jobs = client::list_streams(*daemon, {.every_run = true, .max_ended = 0});
    std::erase_if(jobs, std::not_fn(client::is_live_job));
    daemon.reset();
    client::stop_jobs(instance, jobs);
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
