#include "support/daemon_killer.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "os/runtime_folder.hpp"
#include "os/socket.hpp"
#include "support/process.hpp"

namespace perdix::test {
namespace {

bool runs(pid_t process, const os::Path& perdix_dir, const std::string& program) {
  const std::string folder = "/proc/" + std::to_string(process);
  std::error_code gone;
  if (!std::filesystem::read_symlink(folder + "/exe", gone).native().ends_with("/" + program)) return false;
  std::ifstream variables(folder + "/environ");
  for (std::string each; std::getline(variables, each, '\0');) {
    if (each == "PERDIX_DIR=" + perdix_dir.native()) return true;
  }
  return false;
}

}  // namespace

std::vector<pid_t> processes_of(const os::Path& perdix_dir, const std::string& program) {
  std::vector<pid_t> found;
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", gone)) {
    const auto process = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (process > 0 && runs(process, perdix_dir, program)) found.push_back(process);
  }
  return found;
}

pid_t await_daemon(const os::Path& instance_folder, pid_t former) {
  pid_t daemon = 0;
  const bool came = eventually([&] {
    for (const pid_t process : processes_of(instance_folder.parent_path(), "perdixd")) {
      if (process != former && getsid(process) == process) daemon = process;  // The other is its starter.
    }
    return daemon != 0;
  });
  if (!came) throw Error("no daemon was started");
  return daemon;
}

int kill_daemons(const os::Path& instance_folder, const Killing& killing) {
  std::mt19937_64 random(killing.seed);
  const auto listens = [&] {
    return os::connect_to(os::RuntimeFolder::in(instance_folder).path() / "socket").has_value();
  };
  int while_starting = 0;
  pid_t daemon = 0;
  for (int round = 0; round < killing.count; ++round) {
    daemon = await_daemon(instance_folder, daemon);
    if (round % 10 == 0) {
      killing.await_progress();
    } else if (random() % 3 != 0 && !eventually(listens)) {
      throw Error("the daemon does not listen");
    }
    // From microseconds to 32 ms, each order of magnitude alike.
    const std::uint64_t longest = std::uint64_t{128} << random() % 9;
    std::this_thread::sleep_for(std::chrono::microseconds(random() % longest));
    while_starting += listens() ? 0 : 1;
    if (!runs(daemon, instance_folder.parent_path(), "perdixd")) throw Error("a daemon died by itself");
    kill(daemon, SIGKILL);
    killing.on_kill();
  }
  return while_starting;
}

}  // namespace perdix::test
