#include "cli/jobs/commands.hpp"
#include "cli/named_cursor.hpp"
#include "protocol/dial.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

int rm(Flags& flags) {
  Patterns patterns;
  std::optional<std::string> cursor;
  add_patterns(flags, patterns);
  add_cursor(flags, cursor, "Remove this cursor instead, so that its next reader starts over");
  flags.parse();
  if (patterns.empty() && !cursor) throw WrongUsage("PATTERN is required");
  if (!patterns.empty() && cursor) throw WrongUsage("--cursor removes a cursor and no streams, so it takes no PATTERN");

  const protocol::Instance instance = protocol::Instance::from_environment();
  if (cursor) {
    if (!cursors::File(instance.cursors(), *cursor).remove())
      throw Error("there is no cursor " + streams::quoted(*cursor));
    return 0;
  }
  protocol::Channel daemon = protocol::connect_or_start(instance);
  daemon.send(protocol::Remove{patterns});
  daemon.expect<protocol::Done>(std::nullopt);
  return 0;
}

}  // namespace perdix::cli
