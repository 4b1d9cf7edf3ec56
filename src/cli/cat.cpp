#include <utility>

#include "cli/shared_flags.hpp"
#include "client/folders.hpp"
#include "client/listing.hpp"
#include "os/clock.hpp"
#include "output/named_cursor.hpp"
#include "output/reading.hpp"

namespace perdix::cli {
namespace {

std::unique_ptr<output::Printer> printer_for(const CatOptions& options, output::Labels labels, output::Output out) {
  using namespace output;
  const bool joins_runs = options.follow == protocol::Follow::forever || options.cursor;
  const PlainStyle plain = options.follow != protocol::Follow::no ? PlainStyle::fitted : PlainStyle::at_once;
  if (options.screen) return make_screen_printer();
  if (options.json) return make_json_printer(std::move(out));
  if (options.plain) return make_plain_printer(joins_runs ? PlainStyle::runs : plain, labels, std::move(out));
  if (options.raw) return make_text_printer(TextStyle::raw, {}, std::move(out));
  return make_text_printer(joins_runs ? TextStyle::runs : TextStyle::fitted, labels, std::move(out));
}

std::optional<output::LastLines> last_lines_for(const CatOptions& options, output::Labels labels) {
  if (!options.last_lines) return std::nullopt;
  output::LastLines last{*options.last_lines, options.plain};
  if (options.raw || options.plain || options.json) return last;
  // A stream on its own reaches a pipe byte for byte.
  last.coloured_from = output::screen_size() || labels.times || labels.names ? 1 : 2;
  return last;
}

void choose_everything(CatOptions& options) {
  if (options.raw || options.screen) throw WrongUsage("PATTERN is required, to name one stream");
  if (options.follow == protocol::Follow::no) throw WrongUsage("PATTERN is required without -f; '**' is every stream");
  options.patterns = {"**"};
  options.follow = protocol::Follow::forever;
}

}  // namespace

void print_streams(CatOptions options) {
  output::Labels labels{.times = options.timestamps, .names = options.patterns.empty()};
  if (options.patterns.empty()) choose_everything(options);
  const bool for_ever = options.follow == protocol::Follow::forever;
  const bool is_over = options.filter.latest < os::wall_time();
  const protocol::Read request{.patterns = options.patterns,
                               .single = options.raw || options.screen,
                               .may_be_empty = for_ever,
                               .follow = is_over ? protocol::Follow::no : options.follow,
                               .screens = options.screen};
  const client::Location location = locate(options.hosts, request.patterns, request.follow);
  // The first host to answer is seldom the only one.
  if (for_ever && !location.is_daemon() && location.folders()->shows_hosts()) labels.names = true;
  std::optional<output::NamedCursor> cursor;
  if (options.cursor) cursor.emplace(*options.cursor, request, location);
  const std::unique_ptr<output::Printer> printer =
      printer_for(options, labels, cursor ? cursor->output() : output::Output());
  if (!cursor && !options.last_lines) {
    for (const auto& each : client::find_forgotten(request.patterns, location)) output::complain(each.message);
  }
  std::optional<output::Tty> tty;
  if (output::screen_size() && !options.raw && !options.plain && !options.json) tty.emplace(output::Tty::Mode::quiet);
  const output::ReadSettings settings{location, options.filter, tty ? &*tty : nullptr, cursor ? &*cursor : nullptr,
                                      cursor && options.filter.latest != output::Filter::kNever};
  const std::optional<output::LastLines> last = last_lines_for(options, labels);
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
  for (const char* name : {"-n", "--lines", "--tail"}) flags.advise(name, "'perdix tail -n 20' prints the last lines");
  flags.parse();
  print_streams(std::move(options));
  return 0;
}

}  // namespace perdix::cli
