#include <algorithm>

#include "cli/shared_flags.hpp"
#include "client/listing.hpp"
#include "os/clock.hpp"
#include "output/named_cursor.hpp"
#include "output/reading.hpp"

namespace perdix::cli {
namespace {

std::unique_ptr<output::Printer> printer_for(const CatOptions& options, output::Output out) {
  using namespace output;
  const bool joins_runs = options.follow == protocol::Follow::forever || options.cursor;
  const PlainStyle plain = options.follow != protocol::Follow::no ? PlainStyle::fitted : PlainStyle::at_once;
  if (options.screen) return make_screen_printer();
  if (options.json) return make_json_printer(std::move(out));
  if (options.plain) return make_plain_printer(joins_runs ? PlainStyle::runs : plain, std::move(out));
  if (options.raw) return make_text_printer(TextStyle::raw, std::move(out));
  return make_text_printer(joins_runs ? TextStyle::runs : TextStyle::fitted, std::move(out));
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
  if (!cursor && !options.last_lines) {
    for (const auto& each : client::find_forgotten(request.patterns, location)) output::complain(each.message);
  }
  std::optional<output::Tty> tty;
  if (output::screen_size() && !options.raw && !options.plain && !options.json) tty.emplace(output::Tty::Mode::quiet);
  const output::ReadSettings settings{location, filter_for(options), tty ? &*tty : nullptr,
                                      cursor ? &*cursor : nullptr};
  const auto last =
      options.last_lines ? std::optional(output::LastLines{*options.last_lines, options.plain}) : std::nullopt;
  // A cursor's `cat` can go on from a `tail` that was stopped early.
  if (last || cursor) return output::read_last_lines(request, last, *printer, settings);
  output::read(request, *printer, settings);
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
