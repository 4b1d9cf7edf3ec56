#include "cli/jobs/common.hpp"

#include <algorithm>
#include <set>

#include "cli/output.hpp"
#include "protocol/job_connection.hpp"
#include "streams/name.hpp"

namespace perdix::cli {

using streams::Info;

namespace {

constexpr std::chrono::seconds kTimeToHangUp{5};

}  // namespace

std::optional<protocol::Message> next_message(Subscription& subscription, Deadline deadline, bool is_current) {
  // A time-out of 0 still gets its answer, but a daemon that stands still does not hold the command for ever.
  if (deadline && !is_current) deadline = std::max(*deadline, os::Clock::now() + std::chrono::seconds(1));
  for (;;) {
    const os::Timeout left = deadline ? os::Timeout(*deadline - os::Clock::now()) : std::nullopt;
    if (left && left->count() <= 0) return std::nullopt;
    if (std::optional<protocol::Message> message = subscription.poll()) return message;
    os::wait_for(subscription.fd(), POLLIN, os::sooner(left, subscription.timeout()));
  }
}

Info find_stream(const std::string& name, Deadline deadline) {
  deadline = deadline.value_or(os::Clock::now() + protocol::kAnswerTime);
  Subscription subscription({.patterns = {name}, .single = true, .states_only = true, .exact = true});
  while (std::optional<protocol::Message> message = next_message(subscription, deadline, false)) {
    if (auto* info = std::get_if<Info>(&*message)) return std::move(*info);
  }
  throw protocol::NoAnswer();
}

protocol::Read following(const std::vector<Info>& streams) {
  // A single read takes no new matches.
  protocol::Read request{
      .single = true, .follow = protocol::Follow::until_ended, .resume = protocol::Resume{~detail::u64{0}}};
  for (const Info& info : streams) request.resume->bookmarks.push_back({info.key});
  return request;
}

bool await_ends(protocol::Read request, Deadline deadline, const std::function<Then(const Info&)>& on_end) {
  request.states_only = true;
  Subscription subscription(std::move(request));
  std::set<streams::Key> known;
  std::set<streams::Key> awaited;
  std::vector<Info> ended;
  bool has_begun = false;
  bool is_current = false;
  while (std::optional<protocol::Message> message = next_message(subscription, deadline, is_current)) {
    const bool has_caught_up = std::holds_alternative<protocol::CaughtUp>(*message);
    if (std::holds_alternative<protocol::Done>(*message) || (has_caught_up && awaited.empty())) return true;
    const auto* update = std::get_if<protocol::Update>(&*message);
    const Info* info = update != nullptr ? &update->info : std::get_if<Info>(&*message);
    if (info != nullptr && known.insert(info->key).second) awaited.insert(info->key);
    if (info != nullptr && (info->ending || info->lingers())) ended.push_back(*info);
    has_begun |= std::holds_alternative<protocol::Begin>(*message);
    is_current |= has_caught_up;
    if (!has_begun) continue;
    std::ranges::sort(ended, {}, &Info::updated);
    for (const Info& each : std::exchange(ended, {})) {
      if (!awaited.contains(each.key)) continue;
      const Then then = on_end(each);
      if (then == Then::stop) return true;
      if (then == Then::go_on || each.ending) awaited.erase(each.key);
    }
  }
  return false;
}

void stop_jobs(const protocol::Instance& instance, const std::vector<Info>& jobs) {
  if (jobs.empty()) return;
  for (const Info& job : jobs) protocol::JobConnection(instance, job.key).post(protocol::Stop{});
  await_ends(following(jobs), os::Clock::now() + kTimeToHangUp, [](const Info&) { return Then::await_its_end; });
}

void tell_of_leftovers(const std::string& title) {
  complain(streams::quoted(title) +
           " left processes behind, which are still recorded; 'perdix cat -f' shows their output, and 'perdix kill' "
           "ends them");
}

void refuse_remote(const Info& info) {
  throw Error(streams::quoted(info.title()) + " is on the host " + streams::quoted(info.definition.imported->host) +
              ", and the bridge is read-only; run this command there");
}

}  // namespace perdix::cli
