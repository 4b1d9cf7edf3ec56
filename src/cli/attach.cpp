#include <limits>

#include "cli/commands.hpp"
#include "cli/listing.hpp"
#include "cli/overview/watch.hpp"
#include "cli/view/job_view.hpp"

namespace perdix::cli {
namespace {

std::optional<streams::Info> find_exactly(const std::string& name) {
  try {
    for (const streams::Info& info : list_streams({{name}})) {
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
  flags.parse();
  options.detach_key = detach_key();
  if (!screen_size()) throw Error("attach needs a terminal; 'perdix tail -F PATTERN' follows streams into a pipe");

  const auto exact = options.patterns.size() == 1 ? find_exactly(options.patterns[0]) : std::nullopt;
  Console console;
  if (exact && exact->definition.job == streams::Job::terminal) {
    view_job(console, *exact, read_only);
    return 0;
  }
  // Otherwise streams below it that ended later could crowd it out.
  if (exact && exact->ending) options.max_ended = std::numeric_limits<std::size_t>::max();
  watch(console, options, read_only);
  return 0;
}

}  // namespace perdix::cli
