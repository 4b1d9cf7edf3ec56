#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "protocol/dial.hpp"

namespace perdix::cli {

int pty(Flags& flags) {
  std::string name;
  flags.positional("NAME", name, "The stream").required().completes(Kind::stream);
  flags.parse();
  protocol::converse(protocol::Instance::from_environment(), [&](protocol::Channel& daemon) {
    daemon.send(protocol::OpenPty{name});
    print(daemon.expect<protocol::PtyOpened>(protocol::kAnswerTime).path + '\n');
  });
  return 0;
}

}  // namespace perdix::cli
