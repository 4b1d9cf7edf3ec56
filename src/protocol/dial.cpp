#include "protocol/dial.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <sstream>
#include <thread>

#include "os/clock.hpp"
#include "os/process.hpp"
#include "os/socket.hpp"

namespace perdix::protocol {
namespace {

constexpr std::chrono::seconds kStartTime{30};
constexpr std::chrono::milliseconds kRetryInterval{2};

os::Path find_daemon() {
  if (const auto chosen = os::variable("PERDIX_DAEMON")) return *chosen;
  std::vector<os::Path> candidates{os::this_program().parent_path() / "perdixd"};
  std::istringstream path(os::variable("PATH").value_or(""));
  for (std::string folder; std::getline(path, folder, ':');) {
    if (folder.starts_with('/')) candidates.push_back(os::Path(folder) / "perdixd");
  }
  candidates.emplace_back(PERDIX_BUILT_DAEMON);
  for (const os::Path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw Error("cannot find perdixd beside this program or on PATH; set PERDIX_DAEMON to its path");
}

/// `perdixd --detach` returns once the daemon listens, or says why it will not.
void start_daemon(const Instance& instance) {
  os::Pipe errors = os::make_pipe();
  const pid_t starter = os::spawn(
      {.arguments = {find_daemon(), "--detach"}, .variables = instance.variables(), .errors = errors.writing.get()});
  errors.writing.reset();
  const std::optional<int> status = os::wait_for_exit(starter);

  // Not read to its end: a process that another thread forked meanwhile may hold the pipe open.
  std::array<char, 1024> buffer{};
  std::string_view said;
  if (os::wait_for(errors.reading.get(), POLLIN, std::chrono::seconds(0))) {
    said = os::read_some(errors.reading.get(), buffer, "perdixd's output");
  }
  if (status == 0 || (!status && said.empty())) return;
  said = said.substr(0, said.find('\n'));
  if (said.starts_with("perdixd: ")) said.remove_prefix(said.find(' ') + 1);
  throw Error("cannot start perdixd: " +
              (said.empty() ? "it exited with status " + std::to_string(*status) : std::string(said)));
}

std::optional<Channel> dial(const Instance& instance, bool respect_stop) {
  const os::Clock::time_point deadline = os::Clock::now() + kStartTime;
  for (; os::Clock::now() < deadline; std::this_thread::sleep_for(kRetryInterval)) {
    if (auto channel = connect_if_running(instance)) return channel;
    std::error_code ignored;
    if (respect_stop && std::filesystem::exists(instance.stop_marker(), ignored)) return std::nullopt;

    instance.prepare_runtime();
    const std::optional<os::Fd> turn = os::try_lock(instance.start_lock());
    // With the socket's lock held and nobody listening, a daemon is on its way up or down.
    if (!turn || os::is_locked(instance.socket_lock())) continue;
    if (respect_stop && std::filesystem::exists(instance.stop_marker(), ignored)) return std::nullopt;
    try {
      start_daemon(instance);
    } catch (const Error&) {
      if (!os::is_locked(instance.socket_lock())) throw;  // Or else one that was started by hand came first.
    }
    if (auto channel = connect_if_running(instance)) return channel;
    if (!os::is_locked(instance.socket_lock()) && !respect_stop) break;
  }
  throw Error("perdixd does not listen at " + instance.socket().native() + "; see " + instance.daemon_log().native());
}

}  // namespace

std::optional<Channel> connect_if_running(const Instance& instance) {
  instance.check_runtime();
  std::optional<os::Fd> socket = os::connect_to(instance.socket());
  if (!socket) return std::nullopt;
  if (!os::peer_is_this_user(*socket)) throw Error("another user listens at " + instance.socket().native());
  return Channel(std::move(*socket));
}

Channel connect_or_start(const Instance& instance) { return *dial(instance, false); }

std::optional<Channel> reconnect(const Instance& instance) { return dial(instance, true); }

}  // namespace perdix::protocol
