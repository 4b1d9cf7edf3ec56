// A daemon that is started on demand inherits the limits of whoever came first, but serves everyone.
#pragma once

#include "protocol/instance.hpp"

namespace perdix::protocol {

/// Set for a daemon that a command or a producer starts.
constexpr const char* kOnDemand = "PERDIX_ON_DEMAND";

/// Gives up this process's soft limits, CPU mask and low priority, as far as the system lets it.
void shed_confinement();

/// Notes what is left for peers to see, or that the daemon was started by hand and has the limits that it should.
void publish_confinement(const Instance& instance, bool is_on_demand);

/// Whether a daemon that this process started would be less confined than the one that runs, and in no way more.
bool is_freer_than_daemon(const Instance& instance);

}  // namespace perdix::protocol
