#include <unistd.h>

#include <algorithm>

#include "bridge/options.hpp"
#include "cli/commands.hpp"
#include "os/process.hpp"

namespace perdix::cli {

/// The work is another program's, so that perdix itself needs neither libnats nor OpenSSL.
int run_bridge(Flags& flags) {
  // Help and completion work without that program. Neither returns.
  const auto is_help = [](const std::string& argument) { return argument == "-h" || argument == "--help"; };
  if (flags.is_only_inspected() || std::ranges::any_of(flags.arguments(), is_help)) bridge::parse_options(flags);
  const std::optional<os::Path> program = os::find_program("perdix-bridge");
  if (!program) {
    throw Error(
        "cannot find perdix-bridge beside perdix or on PATH; to get it, install libnats and build perdix with CMake");
  }
  std::vector<std::string> arguments = flags.arguments();
  arguments.insert(arguments.begin(), *program);
  execv(program->c_str(), os::pointers_to(arguments).data());
  os::fail("cannot run", program->native());
}

}  // namespace perdix::cli
