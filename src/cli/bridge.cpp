#include <unistd.h>

#include "bridge/options.hpp"
#include "cli/commands.hpp"
#include "os/process.hpp"

namespace perdix::cli {

/// The work is another program's, so that perdix itself needs neither libnats nor OpenSSL.
int run_bridge(Flags& flags) {
  bridge::parse_options(flags);
  const std::optional<os::Path> program = os::find_program("perdix-bridge");
  if (!program) {
    throw Error("cannot find perdix-bridge beside perdix or on PATH; it is built only where libnats is installed");
  }
  std::vector<std::string> arguments = flags.arguments();
  arguments.insert(arguments.begin(), *program);
  execv(program->c_str(), os::pointers_to(arguments).data());
  os::fail("cannot run", program->native());
}

}  // namespace perdix::cli
