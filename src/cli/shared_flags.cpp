#include "cli/shared_flags.hpp"

#include "flags/values.hpp"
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
      .option("--host", "HOST", hosts, "Read its history from a shared disk, with no daemon; a glob, or repeated")
      .completes(Kind::host);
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
  add_patterns(flags, options.patterns).required();
  Flag& follow = flags.toggle(
      "-f,--follow", [&options] { options.follow = Follow::until_ended; },
      "Follow, new matches too, until all have ended");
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
  add_cursor(flags, options.cursor, "Start where the last reader with this name stopped");
  const auto take_since = [&options](const std::string& text) {
    options.since = flags::parse_duration(text);
    if (!options.since)
      throw WrongUsage(streams::quoted(text) + " is not a duration with units, such as 90s, 10m, 1h30m or 2d");
  };
  const auto take_level = [&options](const std::string& text) {
    const std::optional<Level> level = streams::parse_level(text);
    if (!level) throw WrongUsage(streams::quoted(text) + " is not trace, debug, info, warning or error");
    options.level = *level;
  };
  flags.option("--since", "DURATION", take_since, "Only records this recent: 90s, 10m, 1h30m");
  flags.option("--level", "LEVEL", take_level, "Only this level and above: trace, debug, info, warning, error")
      .completes(streams::kLevelNames);
}

}  // namespace perdix::cli
