#include "producer/registry.hpp"

#include <pthread.h>
#include <unistd.h>

#include <mutex>
#include <set>
#include <vector>

#include "producer/core.hpp"

namespace perdix::producer {
namespace {

struct Registry {
  std::mutex mutex;
  std::vector<std::unique_ptr<detail::ProducerCore>> cores;
  std::vector<os::Fd> events;
  std::vector<int> spare_events;
  std::set<int> uninherited;
};

Registry& registry();

void after_fork_in_child() {
  Registry& all = registry();
  for (const auto& core : all.cores) core->disown();
  for (const int fd : std::exchange(all.uninherited, {})) close(fd);
  all.spare_events.clear();  // The parent may lend these too.
  all.mutex.unlock();
}

Registry& registry() {
  // Never destroyed: threads may write while the process exits.
  static Registry* const all = [] {
    auto* made = new Registry;
    pthread_atfork([] { registry().mutex.lock(); }, [] { registry().mutex.unlock(); }, after_fork_in_child);
    return made;
  }();
  return *all;
}

/// `exit` destroys no local Producer, and its streams would count as lost. This runs after the destructors of static
/// objects, which may still write.
[[gnu::destructor]] void close_all() {
  for (detail::ProducerCore* core : all_cores()) {
    // The exit has had its wait, so a close that lingers now would never finish.
    if (!core->close()) core->stop_waiting_for_kernels(core->mark_all_kernels());
  }
}

}  // namespace

detail::ProducerCore& keep(std::unique_ptr<detail::ProducerCore> core) {
  const std::scoped_lock held(registry().mutex);
  return *registry().cores.emplace_back(std::move(core));
}

std::vector<detail::ProducerCore*> all_cores() {
  const std::scoped_lock held(registry().mutex);
  std::vector<detail::ProducerCore*> cores;
  for (const auto& core : registry().cores) cores.push_back(core.get());
  return cores;
}

Uninherited::Uninherited(int fd) : fd_(fd) {
  const std::scoped_lock held(registry().mutex);
  registry().uninherited.insert(fd_);
}

Uninherited::~Uninherited() {
  const std::scoped_lock held(registry().mutex);
  registry().uninherited.erase(fd_);
}

LentEvent::LentEvent() {
  Registry& all = registry();
  const std::scoped_lock held(all.mutex);
  if (all.spare_events.empty()) all.spare_events.push_back(all.events.emplace_back(os::make_event()).get());
  fd_ = all.spare_events.back();
  all.spare_events.pop_back();
}

void LentEvent::give_back() {
  if (std::exchange(returned_, true)) return;
  const std::scoped_lock held(registry().mutex);
  registry().spare_events.push_back(fd_);
}

}  // namespace perdix::producer
