#include <algorithm>
#include <set>

#include "cli/jobs/commands.hpp"
#include "cli/listing.hpp"
#include "cli/named_cursor.hpp"
#include "protocol/dial.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

std::set<streams::Key> ended_streams(const Patterns& patterns) {
  std::set<streams::Key> keys;
  for (const streams::Info& info : list_streams({.patterns = patterns, .every_run = true, .exact = true})) {
    if (info.ending) keys.insert(info.key);
  }
  return keys;
}

/// Whether a daemon that died had removed them. Throws if it had only begun: a name that has gone might be taken as a
/// glob if the request were made again.
bool are_gone(const std::set<streams::Key>& wanted) {
  const std::size_t left = std::ranges::count_if(ended_streams({}), [&](auto key) { return wanted.contains(key); });
  if (left == 0 || left == wanted.size()) return left != wanted.size();
  throw Error("perdixd went away with " + streams::counted(left, "stream") + " yet to remove; see 'perdix ls -a'");
}

}  // namespace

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
  const std::set<streams::Key> wanted = ended_streams(patterns);
  protocol::converse(instance, [&](protocol::Channel& daemon) {
    try {
      daemon.send(protocol::Remove{patterns});
      daemon.expect<protocol::Done>(std::nullopt);
    } catch (const protocol::Disconnected&) {
      if (!are_gone(wanted)) throw;
    }
  });
  return 0;
}

}  // namespace perdix::cli
