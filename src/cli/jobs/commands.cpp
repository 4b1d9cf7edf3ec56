#include "cli/commands.hpp"

namespace perdix::cli {

std::vector<Command> job_commands() {
  return {{"run", "Run a command as a stream, and show it", run_job},
          {"send", "Type text and keys into a job", send},
          {"wait", "Wait for streams to end, or for what one prints", wait},
          {"kill", "Signal jobs, and wait for them to end", kill},
          {"rm", "Remove streams that have ended", rm}};
}

}  // namespace perdix::cli
