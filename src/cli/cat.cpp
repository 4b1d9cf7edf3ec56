#include <algorithm>

#include "cli/archive.hpp"
#include "cli/forgotten.hpp"
#include "cli/named_cursor.hpp"
#include "cli/reading.hpp"
#include "cli/values.hpp"
#include "cli/view/screen_printer.hpp"
#include "os/clock.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

struct CatOptions {
  Patterns patterns;
  Patterns hosts;
  protocol::Follow follow = protocol::Follow::no;
  bool raw = false;
  bool plain = false;
  bool json = false;
  bool screen = false;
  std::optional<std::chrono::nanoseconds> since;
  Level level = Level::trace;
  std::optional<std::string> cursor;
};

void add_filters(Flags& flags, CatOptions& options) {
  const auto take_since = [&options](const std::string& text) {
    options.since = parse_duration(text);
    if (!options.since)
      throw WrongUsage(streams::quoted(text) + " is not a duration with units, such as 90s, 10m, 1h30m or 2d");
  };
  const auto take_level = [&options](const std::string& text) {
    const std::optional<Level> level = parse_level(text);
    if (!level) throw WrongUsage(streams::quoted(text) + " is not trace, debug, info, warning or error");
    options.level = *level;
  };
  flags.option("--since", "DURATION", take_since, "Only records this recent: 90s, 10m, 1h30m");
  flags.option("--level", "LEVEL", take_level, "Only this level and above: trace, debug, info, warning, error")
      .completes(kLevelNames);
}

/// Those that `cat` and `tail` share, but for --host.
void add_flags(Flags& flags, CatOptions& options) {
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
  add_filters(flags, options);
}

std::unique_ptr<Printer> printer_for(const CatOptions& options, Output output) {
  const bool joins_runs = options.follow == protocol::Follow::forever || options.cursor;
  const bool follows = options.follow != protocol::Follow::no;
  if (options.screen) return make_screen_printer();
  if (options.json) return make_json_printer(std::move(output));
  if (options.plain && joins_runs) return make_plain_printer(PlainStyle::runs, std::move(output));
  if (options.plain) return make_plain_printer(follows ? PlainStyle::fitted : PlainStyle::at_once, std::move(output));
  if (options.raw) return make_text_printer(TextStyle::raw, std::move(output));
  return make_text_printer(joins_runs ? TextStyle::runs : TextStyle::fitted, std::move(output));
}

Filter filter_for(const CatOptions& options) {
  const detail::u64 now = os::wall_time();
  return {.earliest = options.since ? now - std::min<detail::u64>(now, options.since->count()) : 0,
          .lowest = options.level};
}

void print_streams(const CatOptions& options, std::optional<detail::u64> lines) {
  const bool for_ever = options.follow == protocol::Follow::forever;
  if (options.follow != protocol::Follow::no && !options.hosts.empty()) {
    throw WrongUsage("--host reads what is on disk now, and cannot follow; for that, run perdix on the host, by ssh");
  }
  const std::unique_ptr<Archive> archive = Archive::open(options.hosts);
  const protocol::Read request{.patterns = options.patterns,
                               .single = options.raw || options.screen,
                               .may_be_empty = for_ever,
                               .follow = options.follow,
                               .screens = options.screen};
  std::optional<NamedCursor> cursor;
  if (options.cursor) cursor.emplace(*options.cursor, request, archive.get());
  const std::unique_ptr<Printer> printer = printer_for(options, cursor ? cursor->output() : Output());
  if (!cursor && !lines) tell_of_forgotten_streams(request.patterns, archive.get());
  const Filter filter = filter_for(options);
  std::optional<Tty> tty;
  if (screen_size() && !options.raw && !options.plain && !options.json) tty.emplace(Tty::Mode::quiet);
  const auto last = lines ? std::optional(LastLines{*lines, options.plain}) : std::nullopt;
  if (cursor) {
    read_on(*cursor, last, *printer, tty ? &*tty : nullptr, filter, archive.get());
  } else if (last) {
    read_last_lines(request, *last, *printer, tty ? &*tty : nullptr, filter, archive.get());
  } else {
    read(request, *printer, tty ? &*tty : nullptr, filter, archive.get());
  }
}

}  // namespace

int cat(Flags& flags) {
  CatOptions options;
  add_flags(flags, options);
  Flag& screen = flags.toggle("--screen", options.screen, "A job's present screen, as text");
  for (Flag& other : flags.declared()) {
    if (other.is_named() && &other != &screen) screen.excludes(other);
  }
  add_hosts(flags, options.hosts);
  flags.parse();
  print_streams(options, std::nullopt);
  return 0;
}

int tail(Flags& flags) {
  CatOptions options;
  std::optional<detail::u64> lines = 10;
  add_flags(flags, options);
  const auto take_lines = [&lines](const std::string& text) {
    lines = parse_number<detail::u64>(text);
    if (!lines) throw WrongUsage(streams::quoted(text) + " is not a number of lines");
  };
  flags.option("-n,--lines", "LINES", take_lines, "How many lines of each stream (10)");
  add_hosts(flags, options.hosts);
  flags.parse();
  print_streams(options, lines);
  return 0;
}

}  // namespace perdix::cli
