#include "cli/jobs/commands.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {

int rm(Flags& flags) {
  Patterns patterns;
  add_patterns(flags, patterns).required();
  flags.parse();
  protocol::Channel daemon = protocol::connect_or_start(protocol::Instance::from_environment());
  daemon.send(protocol::Remove{patterns});
  daemon.expect<protocol::Done>(std::nullopt);
  return 0;
}

}  // namespace perdix::cli
