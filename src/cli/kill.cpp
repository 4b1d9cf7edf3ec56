#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>

#include "cli/shared_flags.hpp"
#include "client/jobs.hpp"
#include "client/location.hpp"
#include "job/child.hpp"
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
  for (number = 1; number < SIGRTMIN; ++number) {
    if (const char* known = sigabbrev_np(number); known != nullptr && strcasecmp(name, known) == 0) return number;
  }
  throw Error(streams::quoted(text) + " is no signal; try TERM, INT, KILL or a number");
}

/// Sends each job the signals, and leaves in `jobs` those that have not ended in time. It does not wait for their
/// holders, so one that stands still keeps no other job from its signal.
void end_jobs(const protocol::Instance& instance, std::vector<Info>& jobs, const std::vector<int>& signals) {
  if (jobs.empty()) return;
  const auto signal = [&](const Info& job) {
    for (const int number : signals) protocol::JobConnection(instance, job.key).post(protocol::Signal{number});
  };
  std::ranges::for_each(jobs, signal);
  const bool ends_all = signals.front() == SIGTERM || signals.front() == SIGKILL;
  client::await_ends(client::read_of(jobs, protocol::Follow::until_ended), os::Clock::now() + job::kTimeToEnd,
                     [&](const Info& now) {
                       const auto job = std::ranges::find(jobs, now.key, &Info::key);
                       if (now.ending || (!ends_all && !job->lingers())) {
                         jobs.erase(job);
                         return client::Then::go_on;
                       }
                       // What it has left behind is outside its process group, and has not had the signal.
                       if (!std::exchange(*job, now).lingers()) signal(now);
                       return client::Then::await_its_end;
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
  if (!chosen) end_jobs(instance, jobs, {SIGTERM, SIGCONT});  // A stopped job could not act on TERM alone.
  end_jobs(instance, jobs, {chosen.value_or(SIGKILL)});
  for (const Info& job : jobs)
    output::complain(streams::quoted(job.title()) + " is still running 10 s after the signal");
  return jobs.empty() ? 0 : kTimedOut;
}

}  // namespace perdix::cli
