#include "cli/jobs/common.hpp"

#include <algorithm>
#include <set>

#include "streams/name.hpp"

namespace perdix::cli {

using streams::Info;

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

bool await_ends(protocol::Read request, Deadline deadline, const std::function<bool(const Info&)>& on_end) {
  request.states_only = true;
  Subscription subscription(std::move(request));
  std::set<streams::Key> known;
  std::vector<Info> ended;
  bool has_begun = false;
  bool is_current = false;
  while (std::optional<protocol::Message> message = next_message(subscription, deadline, is_current)) {
    if (std::holds_alternative<protocol::Done>(*message)) return true;
    const auto* update = std::get_if<protocol::Update>(&*message);
    const Info* info = update != nullptr ? &update->info : std::get_if<Info>(&*message);
    if (info != nullptr && info->ending && known.insert(info->key).second) ended.push_back(*info);
    has_begun |= std::holds_alternative<protocol::Begin>(*message);
    is_current |= std::holds_alternative<protocol::CaughtUp>(*message);
    if (!has_begun) continue;
    std::ranges::sort(ended, {}, &Info::updated);
    if (!std::ranges::all_of(std::exchange(ended, {}), on_end)) return true;
  }
  return false;
}

void refuse_remote(const Info& info) {
  throw Error(streams::quoted(info.title()) + " is on the host " + streams::quoted(info.definition.imported->host) +
              ", and the bridge is read-only; run this command there");
}

int exit_status(const streams::Ending& ending) {
  return ending.exit.value_or(ending.lost || !ending.reason.empty() ? 1 : 0);
}

}  // namespace perdix::cli
