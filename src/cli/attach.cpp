#include <algorithm>
#include <limits>

#include "cli/shared_flags.hpp"
#include "client/location.hpp"
#include "streams/pattern.hpp"
#include "views/scrollback_view.hpp"
#include "views/views.hpp"

namespace perdix::cli {
namespace {

/// With several hosts, also if just one of them has a stream of that name.
std::optional<streams::Info> find_exactly(const std::string& name, const client::Location& location) {
  std::vector<streams::Info> matches;
  try {
    matches = location.list({{name}});
  } catch (const protocol::Refused&) {
    return std::nullopt;  // Nothing matches yet.
  } catch (const Error&) {
    if (location.is_daemon()) throw;
  }
  std::vector<streams::Info> on_hosts;
  for (const streams::Info& info : matches) {
    if (overview::is_called(info, name)) return info;
    if (!location.is_daemon() && overview::is_called(info, streams::escaped(info.read_from) + '/' + name))
      on_hosts.push_back(info);
  }
  const auto is_on_that_host = [&](const streams::Info& info) { return info.read_from == on_hosts[0].read_from; };
  return on_hosts.size() == 1 && std::ranges::all_of(matches, is_on_that_host) ? std::optional(on_hosts[0])
                                                                               : std::nullopt;
}

/// A name or a group that the one pattern may be a slip for.
std::optional<std::string> suggest_name(const overview::Overview::Options& options, const client::Location& location) {
  if (options.patterns.size() != 1 || options.patterns[0].find('*') != std::string::npos) return std::nullopt;
  const std::vector<streams::Info> known = location.list({.max_ended = options.max_ended});
  std::vector<std::string_view> names;
  for (const streams::Info& info : known) {
    const std::string_view name = info.definition.name;
    for (std::size_t end = name.find('/'); end != std::string_view::npos; end = name.find('/', end + 1)) {
      names.push_back(name.substr(0, end));
    }
    names.push_back(name);
  }
  const std::optional<std::string> nearest = streams::nearest_name(options.patterns[0], names);
  return nearest == options.patterns[0] ? std::nullopt : nearest;
}

/// Returns the name that the user has taken in place of a misspelt one.
std::optional<std::string> show(std::optional<views::Console>& console, const client::Location& location,
                                overview::Overview::Options options) {
  const auto exact = options.patterns.size() == 1 ? find_exactly(options.patterns[0], location) : std::nullopt;
  if (!exact) options.suggestion = suggest_name(options, location);
  if (exact && !overview::is_called(*exact, options.patterns[0]))
    options.patterns[0].insert(0, streams::escaped(exact->read_from) + '/');
  if (!console) console.emplace();
  if (exact && exact->definition.job == streams::Job::terminal) {
    views::attach_job(*console, location, *exact, options);
    return std::nullopt;
  }
  // Otherwise streams below it that ended later could crowd it out.
  if (exact && exact->ending) options.max_ended = std::numeric_limits<std::size_t>::max();
  const bool takes_it =
      views::view_overview(*console, location, options) == overview::Overview::Leaving::takes_suggestion;
  return takes_it ? options.suggestion : std::nullopt;
}

}  // namespace

int attach(Flags& flags) {
  overview::Overview::Options options;
  Patterns hosts;
  add_patterns(flags, options.patterns);
  flags.toggle("-r,--read-only", options.read_only, "Send no keys or sizes to jobs, and kill or remove nothing");
  const auto add_highlight = [&](const std::string& regex) { options.highlights.emplace_back(regex); };
  flags.option("--highlight", "REGEX", add_highlight, "Highlight this, as errors and warnings are")
      .repeatable()
      .configurable();
  flags.option("--metric", "NAME", options.metric, "Show this metric's value and sparkline, in place of the loss");
  add_hosts(flags, hosts).help = "Watch that host through a shared disk, read-only; a glob, or repeated";
  flags.parse();
  options.reads_folders = !hosts.empty();
  options.read_only = options.read_only || options.reads_folders;
  options.detach_key = output::detach_key();
  options.scroll_key = output::scroll_key();
  if (!output::screen_size())
    throw Error("attach needs a terminal; 'perdix tail -F PATTERN' follows streams into a pipe");

  const client::Location location(hosts, protocol::Follow::forever);
  std::optional<views::Console> console;
  while (const std::optional<std::string> name = show(console, location, options)) options.patterns = {*name};
  return 0;
}

}  // namespace perdix::cli
