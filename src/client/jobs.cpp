#include "client/jobs.hpp"

#include <algorithm>
#include <set>

#include "protocol/job_connection.hpp"
#include "streams/name.hpp"

namespace perdix::client {

using streams::Info;

namespace {

constexpr std::chrono::seconds kTimeToHangUp{5};

}  // namespace

Deadline with_time_to_answer(Deadline deadline) {
  return deadline ? std::max(deadline, Deadline(os::Clock::now() + std::chrono::seconds(1))) : std::nullopt;
}

Info find_stream(const std::string& name, Deadline deadline, const Location& location) {
  deadline = deadline.value_or(os::Clock::now() + protocol::kAnswerTime);
  Reader reader({.patterns = {name}, .single = true, .states_only = true, .exact = true}, location);
  while (std::optional<protocol::Message> message = reader.next(with_time_to_answer(deadline))) {
    if (auto* info = std::get_if<Info>(&*message)) return std::move(*info);
  }
  throw protocol::NoAnswer();
}

bool await_ends(protocol::Read request, Deadline deadline, const std::function<Then(const Info&)>& on_end,
                const Location& location, const std::function<void(std::string_view)>& on_notice) {
  request.states_only = true;
  Reader reader(std::move(request), location);
  std::set<streams::Key> known;
  std::set<streams::Key> awaited;
  std::vector<Info> ended;
  bool has_begun = false;
  while (std::optional<protocol::Message> message =
             reader.next(reader.has_caught_up() ? deadline : with_time_to_answer(deadline))) {
    for (const std::string& notice : reader.take_notices()) on_notice(notice);
    if (reader.is_done() || (reader.is_caught_up() && awaited.empty())) return true;
    const Info* info = info_in(*message);
    if (info != nullptr && known.insert(info->key).second) awaited.insert(info->key);
    if (info != nullptr && (info->ending || info->lingers())) ended.push_back(*info);
    has_begun |= std::holds_alternative<protocol::Begin>(*message);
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
  await_ends(read_of(jobs, protocol::Follow::until_ended), os::Clock::now() + kTimeToHangUp,
             [](const Info&) { return Then::await_its_end; });
}

bool is_live_job(const Info& info) {
  return !info.ending && info.definition.job != streams::Job::none && !info.definition.imported;
}

std::string describe_leftovers(const std::string& title) {
  return streams::quoted(title) +
         " left processes behind, which are still recorded; 'perdix cat -f' shows their output, and 'perdix kill' ends "
         "them";
}

void refuse_remote(const Info& info) {
  throw Error(streams::quoted(info.title()) + " is on the host " + streams::quoted(info.definition.imported->host) +
              ", and the bridge is read-only; run this command there");
}

}  // namespace perdix::client
