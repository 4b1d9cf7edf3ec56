#pragma once

#include "cli/flags.hpp"

namespace perdix::cli {

std::vector<Command> job_commands();

}  // namespace perdix::cli
