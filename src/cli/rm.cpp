#include <algorithm>
#include <set>

#include "cli/shared_flags.hpp"
#include "client/jobs.hpp"
#include "client/location.hpp"
#include "cursors/file.hpp"
#include "output/output.hpp"
#include "protocol/dial.hpp"
#include "streams/name.hpp"
#include "streams/pattern.hpp"

namespace perdix::cli {
namespace {

std::vector<streams::Info> runs_of(const Patterns& patterns) {
  return client::Location().list({.patterns = patterns, .every_run = true, .exact = true});
}

bool is_over(const streams::Info& info) { return info.ending || (info.lingers() && !info.definition.imported); }

/// A job that has exited can be removed, whatever it has left behind. Nothing is done if the daemon is going to refuse.
void stop_leftovers(const protocol::Instance& instance, const Patterns& patterns, std::vector<streams::Info> runs) {
  const auto is_refused = [&](const streams::Info& info) {
    const std::string& name = info.definition.name;
    return !is_over(info) && !info.definition.imported && std::ranges::any_of(patterns, [&](const std::string& text) {
      return streams::Pattern(text, [&](std::string_view other) { return other == name; }).is(name);
    });
  };
  if (std::ranges::any_of(runs, is_refused)) return;
  std::erase_if(runs, [](const streams::Info& info) { return info.ending || !is_over(info); });
  client::stop_jobs(instance, runs);
}

/// Whether a daemon that died had removed them. Throws if it had only begun: a name that has gone might be taken as a
/// glob if the request were made again.
bool are_gone(const std::set<streams::Key>& wanted) {
  const std::size_t left =
      std::ranges::count_if(runs_of({}), [&](const streams::Info& info) { return wanted.contains(info.key); });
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
  const std::vector<streams::Info> runs = runs_of(patterns);
  stop_leftovers(instance, patterns, runs);
  std::set<streams::Key> wanted;
  for (const streams::Info& info : runs) {
    if (is_over(info)) wanted.insert(info.key);
  }
  protocol::converse(instance, [&](protocol::Channel& daemon) {
    try {
      daemon.send(protocol::Remove{patterns});
      daemon.expect<protocol::Done>(std::nullopt);
    } catch (const protocol::Disconnected&) {
      if (!are_gone(wanted)) throw;
    }
  });
  const auto is_kept = [](const streams::Info& info) { return !is_over(info) && !info.definition.imported; };
  if (const auto kept = std::ranges::count_if(runs, is_kept))
    output::complain("kept " + streams::counted(kept, "live stream"));
  return 0;
}

}  // namespace perdix::cli
