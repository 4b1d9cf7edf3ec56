#include "protocol/dial.hpp"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <perdix/detail/daemon_path.hpp>
#include <thread>

#include "os/process.hpp"
#include "os/socket.hpp"
#include "protocol/confinement.hpp"

namespace perdix::protocol {
namespace {

using namespace std::chrono_literals;

constexpr auto kStartTime = 30s;
constexpr auto kRetryInterval = 2ms;
constexpr auto kLongestPause = 200ms;
// Time alone would count against a peer that was suspended.
constexpr int kMinRetries = 20;

/// The shared library that holds this code. Empty if the program itself does.
os::Path this_library() {
  Dl_info symbol{};
  void* map = nullptr;
  if (dladdr1(&kMinRetries, &symbol, &map, RTLD_DL_LINKMAP) == 0) return {};
  return static_cast<const link_map*>(map)->l_name;
}

os::Path find_daemon() {
  if (const auto chosen = os::variable("PERDIX_DAEMON")) return *chosen;
  std::vector<os::Path> candidates;
  if (const os::Path library = this_library(); library.is_absolute()) {
    os::Path folder = library.parent_path();
    if (folder.filename() == "perdix") folder = folder.parent_path();  // Those of `run --kernels` lie in lib/perdix.
    candidates.push_back(folder.parent_path() / "bin" / "perdixd");
  }
  if (std::optional<os::Path> found = os::find_program("perdixd")) candidates.push_back(std::move(*found));
  if (detail::daemon_path != nullptr) candidates.emplace_back(detail::daemon_path);
  for (const os::Path& candidate : candidates) {
    if (access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  throw Error("cannot find perdixd beside this program or on PATH; set PERDIX_DAEMON to its path");
}

os::Command daemon_command(const Instance& instance) {
  os::Command command{.arguments = {find_daemon(), "--detach"}, .variables = instance.variables()};
  command.variables.push_back(std::string(kOnDemand) + "=1");
  return command;
}

/// `perdixd --detach` returns once the daemon listens, or says why it will not. False if it was killed meanwhile, which
/// says nothing against the next.
bool start_daemon(const Instance& instance) {
  os::Pipe errors = os::make_pipe();
  os::Command command = daemon_command(instance);
  command.errors = errors.writing.get();
  const pid_t starter = os::spawn(command);
  errors.writing.reset();
  const std::optional<int> status = os::wait_for_exit(starter);

  // Not read to its end: a process that another thread forked meanwhile may hold the pipe open.
  std::array<char, 1024> buffer{};
  std::string_view said;
  if (os::wait_for(errors.reading.get(), POLLIN, std::chrono::seconds(0))) {
    said = os::read_some(errors.reading.get(), buffer, "perdixd's output");
  }
  if (status == 128 + SIGKILL) return false;
  if (status == 0 || (!status && said.empty())) return true;
  said = said.substr(0, said.find('\n'));
  if (said.starts_with("perdixd: ")) said.remove_prefix(said.find(' ') + 1);
  throw Error("cannot start perdixd: " +
              (said.empty() ? "it exited with status " + std::to_string(*status) : std::string(said)));
}

/// Closing would not free the lock if another thread has forked meanwhile.
struct Turn {
  ~Turn() {
    if (lock) flock(lock->get(), LOCK_UN);
  }

  std::optional<os::Fd> lock;
};

std::optional<Channel> dial(const Instance& instance, bool respect_stop) {
  const os::RuntimeFolder& runtime = instance.runtime();
  const os::Clock::time_point deadline = os::Clock::now() + kStartTime;
  for (auto pause = kRetryInterval; os::Clock::now() < deadline; std::this_thread::sleep_for(pause)) {
    if (auto channel = connect_if_running(instance)) return channel;
    if (respect_stop && runtime.has(instance.stop_marker())) return std::nullopt;

    instance.prepare();
    const Turn turn{runtime.try_lock(instance.start_lock())};
    // With the socket's lock held and nobody listening, a daemon is on its way up or down.
    if (!turn.lock || runtime.is_locked(instance.socket_lock())) continue;
    if (respect_stop && runtime.has(instance.stop_marker())) return std::nullopt;
    pause = std::min(pause + kRetryInterval, kLongestPause);
    try {
      if (!start_daemon(instance)) continue;
    } catch (const Error&) {
      if (!runtime.is_locked(instance.socket_lock())) throw;  // Or else one that was started by hand came first.
    }
    if (auto channel = connect_if_running(instance)) return channel;
    // One that has been killed since has left its socket behind.
    if (!respect_stop && !runtime.is_locked(instance.socket_lock()) && !runtime.has(instance.socket())) break;
  }
  throw Error("perdixd does not listen at " + instance.socket().native() + "; see " + instance.daemon_log().native());
}

}  // namespace

std::optional<Channel> connect_at(const Instance& instance, const os::Path& path) {
  instance.check();
  std::optional<os::Fd> socket = instance.runtime().connect(path);
  if (!socket) return std::nullopt;
  if (!os::peer_is_this_user(*socket)) throw Error("another user listens at " + path.native());
  return Channel(std::move(*socket));
}

std::optional<Channel> connect_if_running(const Instance& instance) { return connect_at(instance, instance.socket()); }

Channel connect_or_start(const Instance& instance) { return *dial(instance, false); }

void replace_confined_daemon(const Instance& instance) try {
  if (!is_freer_than_daemon(instance)) return;
  os::Command command = daemon_command(instance);
  command.arguments.emplace_back("--replace");
  os::wait_for_exit(os::spawn(command));
} catch (const Error&) {
  return;  // The one that runs is better than none.
}

std::optional<Channel> reconnect(const Instance& instance) { return dial(instance, true); }

os::Clock::duration Retries::next_pause() {
  if (count_ == 0) first_ = os::Clock::now();
  if (count_ >= kMinRetries && os::Clock::now() - first_ > kAnswerTime) {
    throw Error("perdixd keeps going away before it has answered; its log may say why");
  }
  return std::min(kRetryInterval * count_++, kLongestPause);
}

void converse(const Instance& instance, const std::function<void(Channel&)>& exchange) {
  Retries retries;
  for (std::optional<Channel> daemon = connect_or_start(instance); daemon; daemon = reconnect(instance)) {
    try {
      exchange(*daemon);
      return;
    } catch (const Disconnected&) {
      std::this_thread::sleep_for(retries.next_pause());
    }
  }
  throw Error("perdixd was stopped before it had answered");
}

}  // namespace perdix::protocol
