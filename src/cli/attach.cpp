#include <limits>

#include "cli/shared_flags.hpp"
#include "client/location.hpp"
#include "views/views.hpp"

namespace perdix::cli {
namespace {

std::optional<streams::Info> find_exactly(const std::string& name) {
  try {
    for (const streams::Info& info : client::Location().list({{name}})) {
      if (overview::is_called(info, name)) return info;
    }
    return std::nullopt;
  } catch (const protocol::Refused&) {
    return std::nullopt;  // Nothing matches yet.
  }
}

}  // namespace

int attach(Flags& flags) {
  overview::Overview::Options options;
  bool read_only = false;
  add_patterns(flags, options.patterns);
  flags.toggle("-r,--read-only", read_only, "Send no keys or sizes to jobs");
  const auto add_highlight = [&](const std::string& regex) { options.highlights.emplace_back(regex); };
  flags.option("--highlight", "REGEX", add_highlight, "Highlight this, as errors and warnings are")
      .repeatable()
      .configurable();
  flags.option("--metric", "NAME", options.metric, "Show this metric's value and sparkline, in place of the loss");
  flags.parse();
  options.detach_key = output::detach_key();
  if (!output::screen_size())
    throw Error("attach needs a terminal; 'perdix tail -F PATTERN' follows streams into a pipe");

  const auto exact = options.patterns.size() == 1 ? find_exactly(options.patterns[0]) : std::nullopt;
  views::Console console;
  if (exact && exact->definition.job == streams::Job::terminal) {
    views::view_job(console, *exact, read_only);
    return 0;
  }
  // Otherwise streams below it that ended later could crowd it out.
  if (exact && exact->ending) options.max_ended = std::numeric_limits<std::size_t>::max();
  views::view_overview(console, options, read_only);
  return 0;
}

}  // namespace perdix::cli
