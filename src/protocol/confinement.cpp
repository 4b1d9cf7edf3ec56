#include "protocol/confinement.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <functional>

namespace perdix::protocol {
namespace {

constexpr std::array kResources{RLIMIT_FSIZE, RLIMIT_AS, RLIMIT_DATA, RLIMIT_CPU, RLIMIT_NOFILE};
constexpr rlim_t kPlentyOfDescriptors = 65536;
constexpr int kLeastNice = 19;
constexpr int kIoPriorityOfProcess = 1;

/// The hard limits, and last the priority. More is better in each.
using Limits = std::array<rlim_t, kResources.size() + 1>;

Limits own_limits() {
  Limits limits{};
  std::ranges::transform(kResources, limits.begin(), [](auto resource) {
    rlimit limit{};
    getrlimit(resource, &limit);
    return resource == RLIMIT_NOFILE ? std::min(limit.rlim_max, kPlentyOfDescriptors) : limit.rlim_max;
  });
  limits.back() = kLeastNice - std::max(getpriority(PRIO_PROCESS, 0), 0);
  return limits;
}

}  // namespace

void shed_confinement() {
  for (const auto resource : kResources) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0) continue;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  // The system keeps these to the cores of the process's cpuset.
  cpu_set_t cores;
  std::memset(&cores, 0xFF, sizeof cores);
  sched_setaffinity(0, sizeof cores, &cores);
  const sched_param ordinary{};
  sched_setscheduler(0, SCHED_OTHER, &ordinary);
  if (getpriority(PRIO_PROCESS, 0) > 0) setpriority(PRIO_PROCESS, 0, 0);
  syscall(SYS_ioprio_set, kIoPriorityOfProcess, 0, 0);
}

void publish_confinement(const Instance& instance, bool is_on_demand) try {
  instance.runtime().remove(instance.confinement());
  if (!is_on_demand) return;
  std::string lines;
  for (const rlim_t amount : own_limits()) lines += std::to_string(amount) + '\n';
  instance.runtime().create(instance.confinement(), [&lines](const os::Path& path) { os::replace_file(path, lines); });
} catch (const Error&) {
  return;  // No producer will replace this daemon then.
}

bool is_freer_than_daemon(const Instance& instance) {
  std::ifstream file(instance.runtime().find(instance.confinement()));
  Limits daemons{};
  for (rlim_t& amount : daemons) file >> amount;
  const Limits own = own_limits();
  return file.good() && own != daemons && std::ranges::equal(own, daemons, std::greater_equal());
}

}  // namespace perdix::protocol
