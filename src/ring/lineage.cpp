#include "ring/lineage.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "os/process.hpp"

namespace perdix::ring {
namespace {

u32 random_word() {
  u32 word = 0;
  if (os::retry([&] { return getrandom(&word, sizeof word, 0); }) < 0) os::fail("cannot get random bytes");
  return word;
}

/// Never 0. The time tells apart the processes that have had one id.
u32 stand_in_for(const os::ProcessState& state) {
  return std::hash<std::string>()(std::to_string(state.id) + " " + state.born) | 1;
}

}  // namespace

u64 new_producer_id() {
  const std::optional<os::ProcessState> state = os::state_of(getpid());
  return detail::join(random_word(), state ? stand_in_for(*state) : random_word());
}

void note_lineage(detail::RingHeader& host_ring) {
  host_ring.process = getpid();
  pid_t process = getppid();
  for (u32& ancestor : host_ring.ancestors) {
    const std::optional<os::ProcessState> state = os::state_of(process);
    if (!state) return;
    ancestor = stand_in_for(*state);
    process = state->parent;
  }
}

bool descends_from(const detail::RingHeader& host_ring, u64 producer) {
  return producer >> 32 != 0 && std::ranges::count(host_ring.ancestors, producer >> 32) != 0;
}

}  // namespace perdix::ring
