#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>

#include "cli/shared_flags.hpp"
#include "client/jobs.hpp"
#include "client/location.hpp"
#include "job/child.hpp"
#include "os/signals.hpp"
#include "output/output.hpp"
#include "protocol/job_connection.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

using streams::Info;

namespace {

/// `TERM`, `sigterm` or `15`.
int parse_signal(const std::string& text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && number > 0 && number <= SIGRTMAX) return number;
  const char* name = text.c_str() + (strncasecmp(text.c_str(), "SIG", 3) == 0 ? 3 : 0);
  if (const std::optional<int> named = os::signal_named(name)) return *named;
  throw Error(streams::quoted(text) + " is no signal; try TERM, INT, KILL or a number");
}

/// Leaves in `jobs` those that have not ended in time. It does not wait for their holders, so one that stands still
/// keeps no other job from its signal.
void end_jobs(const protocol::Instance& instance, std::vector<Info>& jobs, std::optional<int> chosen) {
  if (jobs.empty()) return;
  const protocol::Signal request{.number = chosen.value_or(SIGTERM), .escalates = !chosen};
  for (const Info& job : jobs) protocol::JobConnection(instance, job.key).post(request);
  const bool ends_leftovers = !chosen || chosen == SIGTERM || chosen == SIGKILL;
  const auto deadline = os::Clock::now() + (chosen ? 1 : 2) * protocol::kTimeToEnd;
  client::await_ends(client::read_of(jobs, protocol::Follow::until_ended), deadline, [&](const Info& now) {
    const auto job = std::ranges::find(jobs, now.key, &Info::key);
    if (!now.ending && (ends_leftovers || job->lingers())) return client::Then::await_its_end;
    jobs.erase(job);
    return client::Then::go_on;
  });
}

}  // namespace

int kill(Flags& flags) {
  Patterns patterns;
  std::optional<int> chosen;
  flags
      .option(
          "-s,--signal", "SIGNAL", [&chosen](const std::string& text) { chosen = parse_signal(text); },
          "This one alone, in place of TERM and, 10 s later, KILL")
      .completes(Kind::signal);
  add_patterns(flags, patterns).required();
  flags.parse();

  std::vector<Info> jobs =
      client::Location().list({.patterns = patterns, .every_run = true, .max_ended = 0, .exact = true});
  if (!jobs.empty() && std::ranges::none_of(jobs, client::is_live_job)) {
    if (jobs.front().definition.imported) client::refuse_remote(jobs.front());
    throw Error(streams::quoted(jobs.front().title()) + " is no job; only what 'perdix run' starts can be killed here");
  }
  std::erase_if(jobs, std::not_fn(client::is_live_job));

  const protocol::Instance instance = protocol::Instance::from_environment();
  if (chosen && !job::asks_to_end(*chosen)) {
    for (const Info& job : jobs) protocol::JobConnection(instance, job.key).call(protocol::Signal{*chosen});
    return 0;
  }
  end_jobs(instance, jobs, chosen);
  for (const Info& job : jobs)
    output::complain(streams::quoted(job.title()) + " is still running 10 s after the signal");
  return jobs.empty() ? 0 : kTimedOut;
}

}  // namespace perdix::cli
