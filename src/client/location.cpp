#include "client/location.hpp"

#include <algorithm>

#include "client/folders.hpp"
#include "history/departures.hpp"
#include "history/selector.hpp"
#include "protocol/dial.hpp"
#include "streams/name.hpp"

namespace perdix::client {

using streams::Info;

std::vector<std::string> Location::known_hosts() { return client::known_hosts(protocol::Instance::from_environment()); }

Location::Location(const Patterns& hosts, protocol::Follow follow) {
  if (hosts.empty()) {
    own_host_.push_back({streams::host_name(), protocol::Instance::from_environment().history()});
  } else {
    folders_ = std::make_shared<Folders>(hosts, follow);
  }
}

const std::deque<Host>& Location::hosts() const { return folders_ ? folders_->hosts() : own_host_; }

Location Location::of(const Info& stream) const {
  Location narrowed = *this;
  if (folders_) narrowed.only_host_ = stream.read_from;
  return narrowed;
}

void Location::require_matches(const Patterns& patterns) const {
  for (const std::string& pattern : patterns) {
    const auto has_match = [&](const Host& host) {
      return !history::Selector(*host.store, host.local({pattern})).select(true, std::nullopt).empty();
    };
    if (std::ranges::any_of(hosts(), has_match)) continue;
    std::vector<std::string_view> names;
    for (const Host& host : hosts()) {
      for (const history::Names::Run& run : host.store->names()) names.push_back(run.stream->name());
    }
    streams::refuse_no_match(pattern, names, " with the same --host");
  }
}

std::vector<std::string> Location::describe_delays(const Patterns& patterns) const {
  std::vector<std::string> messages;
  for (const Host& host : hosts()) {
    const auto is_delayed = [](const auto& log) { return log.second.is_delayed; };
    if (!host.store || std::ranges::none_of(host.store->logs(), is_delayed)) continue;
    std::vector<Info> streams = history::Selector(*host.store, host.local(patterns)).select(false, std::nullopt);
    std::erase_if(
        streams, [&](const Info& info) { return info.ending || !host.store->logs().at(info.key.producer).is_delayed; });
    if (streams.empty()) continue;
    messages.push_back("more of " + streams::quoted(host.shown(streams.front()).title()) +
                       (streams.size() > 1 ? " and " + streams::counted(streams.size() - 1, "other stream") : "") +
                       " has been written than has reached this machine; try again in a moment");
  }
  return messages;
}

std::vector<Info> Location::list(const protocol::List& request, os::Timeout timeout) const {
  std::vector<Info> streams;
  if (is_daemon()) {
    protocol::converse(protocol::Instance::from_environment(),
                       [&](protocol::Channel& daemon) { streams = list_streams(daemon, request, timeout); });
    return streams;
  }
  require_matches(request.patterns);
  for (const Host& host : hosts()) {
    const history::Selector selector(*host.store, host.local(request.patterns));
    for (Info& info : selector.select(request.every_run, request.max_ended)) {
      streams.push_back(host.shown(std::move(info)));
    }
  }
  return streams;
}

cursors::Inventory Location::inventory(const Host& host, os::Timeout timeout) const {
  std::vector<Info> streams =
      host.store ? history::Selector(*host.store, {}).select(true, std::nullopt) : list({.every_run = true}, timeout);
  // Read last, so that a stream which goes meanwhile is in both lists rather than in neither.
  history::Departures departures = history::read_departures(host.history);
  return {std::move(streams), std::move(departures.streams), departures.forgotten};
}

std::vector<Info> list_streams(protocol::Channel& daemon, const protocol::List& request, os::Timeout timeout) {
  daemon.send(request);
  std::vector<Info> streams;
  for (protocol::Message message; std::holds_alternative<Info>(message = daemon.receive(timeout));) {
    streams.push_back(std::get<Info>(std::move(message)));
  }
  return streams;
}

}  // namespace perdix::client
