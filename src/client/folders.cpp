#include "client/folders.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <set>
#include <system_error>
#include <thread>

#include "client/host_pattern.hpp"
#include "history/owner.hpp"
#include "os/process.hpp"
#include "streams/name.hpp"

namespace perdix::client {

using namespace std::chrono_literals;

namespace {

constexpr std::size_t kMaxHostsNamed = 20;
// Loading a host is mostly waiting for the file server.
constexpr std::size_t kLoadedAtOnce = 8;
constexpr auto kPauseForHosts = 1s;
constexpr auto kPauseForBeats = history::kBeatInterval / 2;
// Looks that come due within this time are made together.
constexpr auto kShortestPause = 50ms;
// Looks that find nothing take at most one part of the time in this many, however slow the server or many the logs.
constexpr int kPartsOfTime = 10;
constexpr auto kLongestRest = 5s;

[[noreturn]] void refuse_host(const std::string& host, const os::Path& place, const std::vector<std::string>& known) {
  std::string message = "no host matches " + streams::quoted(host) + " in " + place.native();
  if (known.empty())
    throw Error(message + ", which has no history yet; if a job has run, set PERDIX_DIR to what it had");
  message += "; it has ";
  for (std::size_t i = 0; i < std::min(known.size(), kMaxHostsNamed); ++i) message += (i == 0 ? "" : ", ") + known[i];
  if (known.size() > kMaxHostsNamed) message += " and " + std::to_string(known.size() - kMaxHostsNamed) + " more";
  throw Error(message);
}

/// Calls `work` with each number below `count`, on several threads, and throws what the first that failed has thrown.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto take_turns = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (const std::exception&) {
        failures[i] = std::current_exception();
      }
    }
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < std::min(count, kLoadedAtOnce)) {
    try {
      helpers.push_back(os::background_thread("load_hosts", take_turns));
    } catch (const std::system_error&) {
      break;  // A login node may allow few threads.
    }
  }
  take_turns();
  for (std::thread& helper : helpers) helper.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void listen_to(Host& host, detail::u64 written, os::Clock::time_point now) {
  host.pulse.listen(history::last_heard(host.history), written, now, os::wall_time());
}

detail::u64 last_written(const history::Store& store) {
  detail::u64 latest = 0;
  for (const auto& [producer, log] : store.logs()) latest = std::max(latest, log.updated);
  return latest;
}

}  // namespace

std::vector<std::string> known_hosts(const protocol::Instance& instance) {
  std::vector<std::string> hosts = instance.hosts();
  std::ranges::sort(hosts, streams::natural_less);
  return hosts;
}

Folders::Folders(Patterns patterns, protocol::Follow follow) : patterns_(std::move(patterns)), follow_(follow) {
  const std::vector<std::string> known = known_hosts(instance_);
  for (const std::string& pattern : patterns_) {
    if (is_host_glob(pattern) && std::ranges::count(known, pattern) == 0) globs_.push_back(pattern);
    const bool has_match = std::ranges::any_of(known, [&](const std::string& name) { return matches(pattern, name); });
    if (!has_match && follow != protocol::Follow::forever) refuse_host(pattern, instance_.hosts_folder(), known);
  }
  add_hosts(known, os::Clock::now());
}

bool Folders::matches(const std::string& pattern, const std::string& name) const {
  return std::ranges::count(globs_, pattern) != 0 ? matches_host(pattern, name) : pattern == name;
}

Patterns Folders::unmatched() const {
  Patterns left = patterns_;
  std::erase_if(left, [this](const std::string& pattern) {
    return std::ranges::any_of(hosts_, [&](const Host& host) { return matches(pattern, host.name); });
  });
  return left;
}

void Folders::add_hosts(const std::vector<std::string>& known, Time now) {
  std::set<std::string> present;
  for (const Host& host : hosts_) present.insert(host.name);
  std::vector<Host> added;
  for (const std::string& name : known) {
    const auto takes_it = [&](const std::string& pattern) { return matches(pattern, name); };
    if (present.contains(name) || std::ranges::none_of(patterns_, takes_it)) continue;
    added.push_back({name, instance_.history_of(name), shows_hosts() ? streams::escaped(name) + '/' : "",
                     hosts_.size() + added.size()});
  }
  std::vector<std::shared_ptr<history::Mirror>> mirrors(added.size());
  side_by_side(added.size(), [&](std::size_t i) {
    Host& host = added[i];
    if (follow_ == protocol::Follow::no) {
      host.store = std::make_shared<const history::Store>(host.history, history::Store::ReadOnly{});
    } else {
      mirrors[i] = std::make_shared<history::Mirror>(host.history, now);
      host.store = {mirrors[i], &mirrors[i]->store()};
    }
    listen_to(host, last_written(*host.store), now);
  });
  for (std::size_t i = 0; i < added.size(); ++i) {
    if (mirrors[i]) followed_.push_back({mirrors[i], now});
    Host& host = hosts_.emplace_back(std::move(added[i]));
    if (!listeners_.empty()) host.pulse.note_life();
    for (Listener* listener : listeners_) listener->join(host);
  }
}

void Folders::look_for_hosts(Time now, bool is_thorough) {
  hosts_due_ = globs_.empty() && unmatched().empty() ? Time::max() : now + kPauseForHosts;
  if (hosts_due_ == Time::max()) return;
  bool may_be_new = folder_.may_have_changed(now) || is_thorough;
  for (auto& [path, watch] : bare_folders_) may_be_new = watch.may_have_changed(now) || may_be_new;
  if (!may_be_new) return;
  const std::vector<std::string> known = known_hosts(instance_);
  std::set<os::Path> taken;
  for (const std::string& name : known) taken.insert(instance_.history_of(name).parent_path());
  std::map<os::Path, history::FolderWatch> before = std::exchange(bare_folders_, {});
  std::error_code error;
  for (std::filesystem::directory_iterator each(instance_.hosts_folder(), error), end; !error && each != end;
       each.increment(error)) {
    std::error_code unknown;
    if (taken.contains(each->path()) || !each->is_directory(unknown)) continue;
    bare_folders_.insert(*before.try_emplace(each->path(), each->path()).first);
  }
  add_hosts(known, now);
}

bool Folders::look_at(Host& host, Followed& followed, Time now) {
  history::Mirror& mirror = *followed.mirror;
  const auto judgement = [&host] { return std::pair(host.pulse.silent_since().has_value(), host.pulse.is_gone()); };
  const auto before = judgement();
  const bool was_idle = !mirror.has_unfinished_logs();
  // The beat comes first, so that all that a host wrote before it fell silent is read before that is told.
  if (!was_idle && now >= followed.listen_at) {
    listen_to(host, mirror.last_written(), now);
    followed.listen_at = now + kPauseForBeats;
    mirror.set_silent(host.pulse.silent_since().has_value());
    if (judgement() != before) mirror.hurry();
  }
  const history::Store::Changes changes = now >= mirror.due() ? mirror.catch_up(now) : history::Store::Changes{};
  if (was_idle && mirror.has_unfinished_logs()) host.pulse.note_life();
  const bool has_news = !changes.logs.empty() || !changes.marked.empty() || judgement() != before;
  if (!has_news) return false;
  for (Listener* listener : listeners_) listener->notice(host, changes);
  return true;
}

void Folders::look(bool is_thorough) {
  const Time now = os::Clock::now();
  if (is_thorough || now >= hosts_due_) look_for_hosts(now, is_thorough);
  Time due = hosts_due_;
  os::Clock::duration in_vain{};
  for (std::size_t i = 0; i < followed_.size(); ++i) {
    const Time began = os::Clock::now();
    history::Mirror& mirror = *followed_[i].mirror;
    if (is_thorough) mirror.hurry();
    if (!look_at(hosts_[i], followed_[i], now)) in_vain += os::Clock::now() - began;
    due = std::min({due, mirror.due(), mirror.has_unfinished_logs() ? followed_[i].listen_at : Time::max()});
  }
  is_behind_ = due <= now;
  const auto rest = std::clamp<os::Clock::duration>(in_vain * (kPartsOfTime - 1), kShortestPause, kLongestRest);
  due_ = is_behind_ ? now : std::max(due, os::Clock::now() + rest);
}

void Folders::poll() {
  if (os::Clock::now() >= due_) look(false);
}

void Folders::refresh() { look(true); }

}  // namespace perdix::client
