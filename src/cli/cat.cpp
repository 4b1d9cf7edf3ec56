#include <algorithm>

#include "cli/shared_flags.hpp"
#include "client/location.hpp"
#include "os/clock.hpp"
#include "output/named_cursor.hpp"
#include "output/notes.hpp"
#include "output/reading.hpp"
#include "output/screen_printer.hpp"

namespace perdix::cli {
namespace {

std::unique_ptr<output::Printer> printer_for(const CatOptions& options, output::Output output) {
  const bool joins_runs = options.follow == protocol::Follow::forever || options.cursor;
  const bool follows = options.follow != protocol::Follow::no;
  if (options.screen) return output::make_screen_printer();
  if (options.json) return output::make_json_printer(std::move(output));
  if (options.plain && joins_runs) return output::make_plain_printer(output::PlainStyle::runs, std::move(output));
  if (options.plain)
    return output::make_plain_printer(follows ? output::PlainStyle::fitted : output::PlainStyle::at_once,
                                      std::move(output));
  if (options.raw) return output::make_text_printer(output::TextStyle::raw, std::move(output));
  return output::make_text_printer(joins_runs ? output::TextStyle::runs : output::TextStyle::fitted, std::move(output));
}

output::Filter filter_for(const CatOptions& options) {
  const detail::u64 now = os::wall_time();
  return {.earliest = options.since ? now - std::min<detail::u64>(now, options.since->count()) : 0,
          .lowest = options.level};
}

}  // namespace

void print_streams(const CatOptions& options) {
  const bool for_ever = options.follow == protocol::Follow::forever;
  if (options.follow != protocol::Follow::no && !options.hosts.empty()) {
    throw WrongUsage("--host reads what is on disk now, and cannot follow; for that, run perdix on the host, by ssh");
  }
  const client::Location location(options.hosts);
  const protocol::Read request{.patterns = options.patterns,
                               .single = options.raw || options.screen,
                               .may_be_empty = for_ever,
                               .follow = options.follow,
                               .screens = options.screen};
  std::optional<output::NamedCursor> cursor;
  if (options.cursor) cursor.emplace(*options.cursor, request, location);
  const std::unique_ptr<output::Printer> printer = printer_for(options, cursor ? cursor->output() : output::Output());
  if (!cursor && !options.last_lines) output::note_forgotten_streams(request.patterns, location);
  const output::Filter filter = filter_for(options);
  std::optional<output::Tty> tty;
  if (output::screen_size() && !options.raw && !options.plain && !options.json) tty.emplace(output::Tty::Mode::quiet);
  const auto last =
      options.last_lines ? std::optional(output::LastLines{*options.last_lines, options.plain}) : std::nullopt;
  if (cursor) {
    output::read_on(*cursor, last, *printer, tty ? &*tty : nullptr, filter, location);
  } else if (last) {
    output::read_last_lines(request, *last, *printer, tty ? &*tty : nullptr, filter, location);
  } else {
    output::read(request, *printer, tty ? &*tty : nullptr, filter, location);
  }
}

int cat(Flags& flags) {
  CatOptions options;
  add_cat_flags(flags, options);
  Flag& screen = flags.toggle("--screen", options.screen, "A job's present screen, as text");
  for (Flag& other : flags.declared()) {
    if (other.is_named() && &other != &screen) screen.excludes(other);
  }
  add_hosts(flags, options.hosts);
  flags.parse();
  print_streams(options);
  return 0;
}

}  // namespace perdix::cli
