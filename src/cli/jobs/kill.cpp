#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstring>

#include "cli/jobs/commands.hpp"
#include "cli/jobs/common.hpp"
#include "cli/listing.hpp"
#include "cli/output.hpp"
#include "job/child.hpp"
#include "os/socket.hpp"
#include "protocol/remote.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

using namespace std::chrono_literals;
using streams::Info;

namespace {

constexpr auto kTimeToHangUp = 5s;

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

bool is_live_job(const Info& info) {
  return !info.ending && info.definition.job != streams::Job::none && !info.definition.imported;
}

/// It does not wait for their holders, so one that stands still keeps no other job from its signal.
void post_to(const protocol::Instance& instance, const std::vector<Info>& jobs, const protocol::Message& message) {
  for (const Info& job : jobs) protocol::Remote(instance, job.key).post(message);
}

/// Leaves in `jobs` those that have not ended in time.
void await(std::vector<Info>& jobs, os::Clock::duration time) {
  if (jobs.empty()) return;
  await_ends(following(jobs), os::Clock::now() + time, [&jobs](const Info& ended) {
    std::erase_if(jobs, [&](const Info& job) { return job.key == ended.key; });
    return true;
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

  std::vector<Info> jobs = list_streams({.patterns = patterns, .most_ended = 0, .exact = true});
  if (!jobs.empty() && std::ranges::none_of(jobs, is_live_job)) {
    if (jobs.front().definition.imported) refuse_remote(jobs.front());
    throw Error(streams::quoted(jobs.front().title()) + " is no job; only what 'perdix run' starts can be killed here");
  }
  std::erase_if(jobs, std::not_fn(is_live_job));

  const protocol::Instance instance = protocol::Instance::from_environment();
  const int signal = chosen.value_or(SIGTERM);
  if (!job::asks_to_end(signal)) {
    for (const Info& job : jobs) protocol::Remote(instance, job.key).call(protocol::Signal{signal});
    return 0;
  }
  post_to(instance, jobs, protocol::Signal{signal});
  if (!chosen) post_to(instance, jobs, protocol::Signal{SIGCONT});  // A stopped job could not act on it.
  await(jobs, job::kTimeToEnd);
  if (!chosen) {
    post_to(instance, jobs, protocol::Signal{SIGKILL});
    await(jobs, job::kTimeToEnd);
  }
  for (const Info& job : jobs) complain(streams::quoted(job.title()) + " is still running 10 s after the signal");
  return jobs.empty() ? 0 : kTimedOut;
}

bool has_jobs(const protocol::Instance& instance) {
  const os::Path sample = instance.job_socket(0);
  std::error_code none;
  const std::filesystem::directory_iterator entries(sample.parent_path(), none);
  return std::any_of(begin(entries), end(entries), [&](const std::filesystem::directory_entry& entry) {
    return entry.path().extension() == sample.extension() && os::connect_to(entry.path());
  });
}

void hang_up_jobs(const protocol::Instance& instance, protocol::Channel daemon) {
  daemon.send(protocol::List{.most_ended = 0});
  std::vector<Info> jobs;
  for (protocol::Message message; std::holds_alternative<Info>(message = daemon.receive(protocol::kAnswerTime));) {
    if (is_live_job(std::get<Info>(message))) jobs.push_back(std::get<Info>(message));
  }
  post_to(instance, jobs, protocol::Stop{});
  await(jobs, kTimeToHangUp);
}

}  // namespace perdix::cli
