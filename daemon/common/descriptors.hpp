// Running out of descriptors. It passes, so nobody is refused and nothing is dropped for it: they wait.
#pragma once

#include <cstddef>
#include <exception>
#include <string>

#include "os/fd.hpp"

namespace perdix::daemon {

bool is_shortage(const std::exception& error);

/// Logs it, once a minute at most. Any thread may call it.
void note_shortage(const std::string& what);

/// Whether a file could be opened now. `any` is an open descriptor.
bool has_spare_descriptor(const os::Fd& any);

/// How many producers, followers and PTYs fit the process's limit, with their files, and leave room for commands.
std::size_t max_lasting_peers();

}  // namespace perdix::daemon
