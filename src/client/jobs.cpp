#include "client/jobs.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "protocol/job_connection.hpp"
#include "streams/name.hpp"

namespace perdix::client {

using streams::Info;

namespace {

constexpr std::chrono::seconds kTimeToHangUp{5};

std::string_view name_on_its_host(const Info& info) {
  return std::string_view(info.definition.name).substr(streams::escaped(info.read_from).size() + 1);
}

/// Takes the streams of which another host has a later run out of `awaited`. A job that is submitted again seldom gets
/// the same node.
void leave_out_earlier_runs(const std::vector<Info>& streams, std::set<streams::Key>& awaited,
                            const std::function<void(std::string_view)>& on_notice) {
  if (std::ranges::all_of(streams, [&](const Info& info) { return info.read_from == streams.front().read_from; }))
    return;
  std::map<std::string_view, const Info*> newest;
  for (const Info& info : streams) {
    const Info*& known = newest[name_on_its_host(info)];
    if (known == nullptr || info.definition.opened > known->definition.opened) known = &info;
  }
  for (const Info& info : streams) {
    const Info& later = *newest.at(name_on_its_host(info));
    const std::optional<detail::u64> over_at = info.ending ? info.updated : info.silent_since;
    if (later.read_from == info.read_from || !over_at || later.definition.opened <= *over_at) continue;
    awaited.erase(info.key);
    on_notice(streams::quoted(info.title()) + " is left out, since " + streams::quoted(later.title()) +
              " is a later run");
  }
}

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
  std::vector<Info> first;
  bool has_begun = false;
  while (std::optional<protocol::Message> message =
             reader.next(reader.has_caught_up() ? deadline : with_time_to_answer(deadline))) {
    for (const std::string& notice : reader.take_notices()) on_notice(notice);
    if (reader.is_done() || (reader.is_caught_up() && awaited.empty())) return true;
    const Info* info = info_in(*message);
    if (info != nullptr && known.insert(info->key).second) awaited.insert(info->key);
    if (info != nullptr && (info->ending || info->lingers())) ended.push_back(*info);
    if (info != nullptr && !has_begun && !info->read_from.empty()) first.push_back(*info);
    if (std::holds_alternative<protocol::Begin>(*message)) {
      leave_out_earlier_runs(std::exchange(first, {}), awaited, on_notice);
      has_begun = true;
    }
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
