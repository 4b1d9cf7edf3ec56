#include "cli/jobs/commands.hpp"
#include "cli/jobs/wait_for.hpp"
#include "cli/output.hpp"
#include "cli/values.hpp"
#include "streams/name.hpp"

namespace perdix::cli {
namespace {

flags::Take seconds_into(std::optional<std::chrono::nanoseconds>& target) {
  return [&target](const std::string& text) {
    target = parse_duration(text);
    if (text.find_first_not_of("0123456789.") == std::string::npos) target = parse_duration(text + "s");
    if (!target) throw Error(streams::quoted(text) + " is no time; try 30, 0.5 or 10m");
  };
}

/// For a stream that has ended, or whose job has exited. A job without a status is not known to have succeeded.
int exit_status(const streams::Info& info) {
  if (const std::optional<int> exit = info.exit()) return *exit;
  return info.ending->lost || !info.ending->reason.empty() || info.definition.job != streams::Job::none ? 1 : 0;
}

/// Nothing at the deadline.
std::optional<int> wait_for_ends(const Patterns& patterns, bool any, Deadline deadline) {
  int status = 0;
  const auto on_end = [&](const streams::Info& info) {
    if (info.lingers()) tell_of_leftovers(info.title());
    if (info.ending && (info.ending->lost || !info.ending->reason.empty()))
      complain(info.title() + ": " + describe(*info.ending));
    if (status == 0) status = exit_status(info);
    return any ? Then::stop : Then::go_on;
  };
  const protocol::Read request{.patterns = patterns, .follow = protocol::Follow::until_ended};
  return await_ends(request, deadline, on_end) ? std::optional(status) : std::nullopt;
}

}  // namespace

int wait(Flags& flags) {
  Patterns patterns;
  Conditions conditions;
  bool any = false;
  std::optional<std::chrono::nanoseconds> timeout;
  add_patterns(flags, patterns).required();
  Flag& first = flags.toggle("--any", any, "Only for the first to end");
  flags.option("--timeout", "SECONDS", seconds_into(timeout), "Exit with 124 after this long");
  flags
      .option(
          "--for", "REGEX", [&conditions](const std::string& text) { conditions.match.emplace(text); },
          "For a match in a line of the transcript, and print it")
      .excludes(first);
  flags.toggle("--after-send", conditions.after_send, "Search only what came after the last 'perdix send'");
  flags.option("--idle", "SECONDS", seconds_into(conditions.idle), "For this long a silence").excludes(first);
  flags.toggle("--attention", conditions.attention, "For a bell or a notification").excludes(first);
  flags.parse();

  const bool has_condition = conditions.match || conditions.idle || conditions.attention;
  if (has_condition && patterns.size() != 1) throw WrongUsage("--for, --idle and --attention take one stream's name");
  if (conditions.after_send && !has_condition) throw WrongUsage("--after-send needs a condition, such as --for");
  const Deadline deadline = timeout ? Deadline(os::Clock::now() + *timeout) : std::nullopt;
  if (!has_condition) {
    if (const std::optional<int> status = wait_for_ends(patterns, any, deadline)) return *status;
  } else if (wait_for(patterns.front(), conditions, deadline)) {
    return 0;
  }
  complain("timed out waiting for " + streams::quoted(patterns.front()) + (patterns.size() > 1 ? " and the rest" : ""));
  return kTimedOut;
}

}  // namespace perdix::cli
