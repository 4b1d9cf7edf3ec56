#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "client/host.hpp"
#include "cursors/choice.hpp"
#include "protocol/channel.hpp"
#include "protocol/instance.hpp"
#include "streams/pattern.hpp"

namespace perdix::client {

class Folders;

/// Where streams are read from: this host's daemon, or hosts' folders on a shared disk. Folders need no daemon, and
/// nothing is written to them. Copies share what has been read, and are for one thread.
class Location {
 public:
  /// The daemon.
  Location() : Location(Patterns()) {}
  /// The daemon if there are no hosts. Each is a name or a glob; with several, or a glob, streams are `host/name`.
  ///
  /// With Follow::no, folders stay as they are now. With Follow::until_ended, a follower fails once all that it waits
  /// for has long been silent. Follow::forever outlasts that, and waits for hosts that are not there yet.
  explicit Location(const Patterns& hosts, protocol::Follow follow = protocol::Follow::no);
  /// The hosts that have a history, in natural order.
  static std::vector<std::string> known_hosts();

  bool is_daemon() const { return !folders_; }
  const std::deque<Host>& hosts() const;
  const std::shared_ptr<Folders>& folders() const { return folders_; }
  /// For a Reader of that stream, which then looks on no other host.
  Location of(const streams::Info& stream) const;
  const std::optional<std::string>& only_host() const { return only_host_; }

  /// It starts the daemon if need be.
  std::vector<streams::Info> list(const protocol::List& request, os::Timeout timeout = protocol::kAnswerTime) const;
  /// Under the host's own names and keys.
  cursors::Inventory inventory(const Host& host, os::Timeout timeout = protocol::kAnswerTime) const;
  /// For folders. Throws an Error, with a suggestion if there is one, for the first pattern that matches nothing.
  void require_matches(const Patterns& patterns) const;
  /// A message for each host whose matching streams stop short, since some of their bytes have not arrived.
  std::vector<std::string> describe_delays(const Patterns& patterns) const;

 private:
  std::deque<Host> own_host_;
  std::shared_ptr<Folders> folders_;  // In its place.
  std::optional<std::string> only_host_;
};

/// Asks a daemon that is connected already.
std::vector<streams::Info> list_streams(protocol::Channel& daemon, const protocol::List& request,
                                        os::Timeout timeout = protocol::kAnswerTime);

}  // namespace perdix::client
