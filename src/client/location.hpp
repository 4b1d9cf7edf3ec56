#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cursors/choice.hpp"
#include "protocol/channel.hpp"
#include "protocol/instance.hpp"
#include "streams/pattern.hpp"

namespace perdix::history {
class Store;
}

namespace perdix::client {

using streams::Patterns;

/// Where streams are read from: this host's daemon, or hosts' folders on a shared disk as they are at one moment.
/// Folders need no daemon, and nothing is written to them.
class Location {
 public:
  struct Host {
    /// The patterns, and those that start with the prefix once more without it.
    Patterns local(const Patterns& patterns) const;
    streams::Info shown(streams::Info info) const;

    std::string name;
    os::Path history;
    std::string prefix;
    detail::u64 shift = 0;  // Added to producers' ids, so that keys differ even between copies of one history.
    std::shared_ptr<const history::Store> store;  // Null for the daemon's.
  };

  /// The daemon.
  Location() : Location(Patterns()) {}
  /// The daemon if there are no hosts. Each is a name or a glob; with several, or a glob, streams are `host/name`.
  explicit Location(const Patterns& hosts);
  /// The hosts that have a history, in natural order.
  static std::vector<std::string> known_hosts();

  bool is_daemon() const { return !hosts_.front().store; }
  const std::vector<Host>& hosts() const { return hosts_; }

  /// It starts the daemon if need be.
  std::vector<streams::Info> list(const protocol::List& request, os::Timeout timeout = protocol::kAnswerTime) const;
  /// Under the host's own names and keys.
  cursors::Inventory inventory(const Host& host, os::Timeout timeout = protocol::kAnswerTime) const;
  /// For folders. Throws an Error, with a suggestion if there is one, for the first pattern that matches nothing.
  void require_matches(const Patterns& patterns) const;

 private:
  std::vector<Host> hosts_;
};

/// Asks a daemon that is connected already.
std::vector<streams::Info> list_streams(protocol::Channel& daemon, const protocol::List& request,
                                        os::Timeout timeout = protocol::kAnswerTime);

}  // namespace perdix::client
