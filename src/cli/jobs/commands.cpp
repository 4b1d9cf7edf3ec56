#include "cli/jobs/commands.hpp"

namespace perdix::cli {

std::vector<Command> job_commands() { return {}; }

}  // namespace perdix::cli
