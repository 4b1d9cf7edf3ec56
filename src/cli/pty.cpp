#include <unistd.h>

#include "cli/commands.hpp"
#include "os/process.hpp"
#include "output/output.hpp"
#include "views/pty_server.hpp"

namespace perdix::cli {

int pty(Flags& flags) {
  std::string name;
  flags.positional("NAME", name, "The stream").required().completes(Kind::stream);
  flags.parse();
  views::PtyServer server(name);
  // A process of its own, since a terminal that went with the daemon would look to its reader like the stream's end.
  if (!os::fork_orphan()) {
    output::print(server.path() + '\n');
    return 0;
  }
  if (setsid() < 0 || chdir("/") != 0) os::fail("cannot detach");
  os::close_all_but(server.descriptors());
  server.serve();
  return 0;
}

}  // namespace perdix::cli
