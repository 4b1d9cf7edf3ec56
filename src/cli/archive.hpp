#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/flags.hpp"
#include "feed/feed.hpp"

namespace perdix::cli {

Flag& add_hosts(Flags& flags, Patterns& hosts);

/// Hosts' histories as they lie on a shared disk at one moment. It needs no daemon, and writes nothing.
class Archive {
 public:
  struct Host {
    Host(std::string its_name, bool is_shown, detail::u64 its_shift, const os::Path& history);

    /// The patterns, and those that start with the prefix once more without it.
    Patterns local(const Patterns& patterns) const;
    streams::Info shown(streams::Info info) const;

    std::string name;
    std::string prefix;
    detail::u64 shift;  // Added to producers' ids, so that keys differ even between copies of one history.
    const history::Store store;
  };

  /// Null for no hosts. Each is a name or a glob; with several, or a glob, streams are called `host/name`.
  static std::unique_ptr<Archive> open(const Patterns& hosts);
  /// The hosts that have a history, in natural order.
  static std::vector<std::string> known_hosts();

  std::vector<streams::Info> list(const protocol::List& request) const;
  const std::deque<Host>& hosts() const { return hosts_; }

 private:
  friend class ArchiveFeed;

  void require_matches(const Patterns& patterns) const;

  std::deque<Host> hosts_;
};

/// The answer to a Read that does not follow, as a daemon would give it, with the hosts' events merged by time.
class ArchiveFeed {
 public:
  ArchiveFeed(const Archive& archive, const protocol::Read& request);

  /// Done is the last. Frames are valid until the next call.
  protocol::Message next();

 private:
  struct Part {
    Part(const Archive::Host& its_host, const protocol::Read& request) : host(its_host), feed(host.store, request) {}

    const Archive::Host& host;
    feed::Feed feed;
    std::optional<streams::Event> head;
  };

  void advance(Part& part);

  std::deque<Part> parts_;
  std::deque<streams::Info> announcements_;
  Part* taken_from_ = nullptr;
};

}  // namespace perdix::cli
