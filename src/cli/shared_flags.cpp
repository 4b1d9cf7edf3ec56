#include "cli/shared_flags.hpp"

#include "flags/times.hpp"
#include "flags/values.hpp"
#include "os/clock.hpp"
#include "output/output.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

Flag& add_patterns(Flags& flags, Patterns& patterns) {
  return flags
      .positional("PATTERN", patterns,
                  "Names or groups; * stops at /, ** does not; NAME@1 is a first run, @-1 the last but one, @* all")
      .completes(Kind::stream);
}

Flag& add_hosts(Flags& flags, Patterns& hosts) {
  return flags
      .option("--host", "HOST", hosts, "Read that host through a shared disk, with no daemon; a glob, or repeated")
      .completes(Kind::host);
}

client::Location locate(const Patterns& hosts, const Patterns& patterns, protocol::Follow follow) {
  client::Location location(hosts, follow);
  for (const std::string& message : location.describe_delays(patterns)) output::complain(message);
  return location;
}

Flag& add_cursor(Flags& flags, std::optional<std::string>& name, std::string_view help) {
  const auto take = [&name](const std::string& text) {
    streams::check_name(text, "cursor");
    name = text;
  };
  return flags.option("--cursor", "NAME", take, help).completes(Kind::cursor);
}

void add_cat_flags(Flags& flags, CatOptions& options) {
  using protocol::Follow;
  add_patterns(flags, options.patterns);
  Flag& follow = flags.toggle(
      "-f,--follow", [&options] { options.follow = Follow::until_ended; },
      "Follow, new matches too, until all have ended; with no PATTERN, everything for ever");
  flags
      .toggle(
          "-F,--follow-forever", [&options] { options.follow = Follow::forever; },
          "Also wait for a first match, follow new runs, and never end")
      .excludes(follow);
  Flag& raw = flags.toggle("--raw", options.raw, "One stream's bytes, exactly");
  Flag& json = flags.toggle("--json", options.json, "A JSON object for each record").excludes(raw);
  flags.toggle("--plain", options.plain, "The transcript: no escapes, and redrawn lines in their final state")
      .excludes(raw)
      .excludes(json);
  flags.toggle("-t,--timestamps", options.timestamps, "Start each line with its time; --json has times already")
      .excludes(raw)
      .excludes(json);
  add_cursor(flags, options.cursor, "Start where the last reader with this name stopped");
  const detail::u64 now = os::wall_time();
  const auto take_since = [&options, now](const std::string& text) {
    options.filter.earliest = flags::parse_start(text, now);
    options.since = text;
  };
  const auto take_until = [&options, now](const std::string& text) {
    options.filter.latest = flags::parse_end(text, now, options.since);
    if (options.filter.latest >= options.filter.earliest) return;
    throw WrongUsage(streams::quoted(text) + " is earlier than --since " + streams::quoted(*options.since));
  };
  const auto take_level = [&options](const std::string& text) {
    const std::optional<Level> level = streams::parse_level(text);
    if (!level) throw WrongUsage(streams::quoted(text) + " is not trace, debug, info, warning or error");
    options.filter.lowest = *level;
  };
  flags.option("--since", "TIME", take_since,
               "Only records from then on: 90s or 1h30m ago, 14:30, a date or a timestamp");
  flags.option("--until", "TIME", take_until, "Only records up to then, when a follower ends too");
  flags.option("--level", "LEVEL", take_level, "Only this level and above: trace, debug, info, warning, error")
      .completes(streams::kLevelNames);
}

}  // namespace perdix::cli
