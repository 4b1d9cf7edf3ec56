#pragma once

#include <deque>

#include "client/location.hpp"
#include "feed/feed.hpp"

namespace perdix::client {

/// The answer to a Read that does not follow, as a daemon would give it, with the hosts' events merged by time.
class FolderFeed {
 public:
  FolderFeed(Location folders, const protocol::Read& request);

  /// Done is the last. Frames are valid until the next call.
  protocol::Message next();

 private:
  struct Part {
    Part(const Location::Host& its_host, const protocol::Read& request) : host(its_host), feed(*host.store, request) {}

    const Location::Host& host;
    feed::Feed feed;
    std::optional<streams::Event> head;
  };

  void advance(Part& part);

  Location folders_;
  std::deque<Part> parts_;
  std::deque<streams::Info> announcements_;
  Part* taken_from_ = nullptr;
};

}  // namespace perdix::client
