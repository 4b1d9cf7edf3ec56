#pragma once

#include <deque>
#include <list>
#include <set>

#include "client/folders.hpp"
#include "client/location.hpp"
#include "feed/feed.hpp"

namespace perdix::client {

/// The answer to a Read of hosts' folders, as a daemon would give it, with the hosts' events merged by time. A follower
/// also gets an Update for each live stream of a host that falls silent or is back.
class FolderFeed final : private Folders::Listener {
 public:
  FolderFeed(const Location& location, protocol::Read request);
  ~FolderFeed() override { folders_->unsubscribe(*this); }

  /// These are as the Reader's.
  std::optional<protocol::Message> poll();
  os::Timeout timeout() const;
  void ask_again();
  std::vector<std::string> take_notices() { return std::exchange(notices_, {}); }

 private:
  struct Part {
    Part(const Host& its_host, const protocol::Read& request) : host(its_host), feed(*host.store, request) {}

    const Host& host;
    feed::Feed feed;
    std::optional<streams::Event> head;
    std::set<streams::Key> live;  // As far as the reader has been told, under the host's own keys.
    bool has_match = false;
    bool may_have_more = true;
    bool is_done = false;
    bool is_shown_silent = false;
    bool is_told_silent = false;
  };

  void join(const Host& host) override;
  void notice(const Host& host, const history::Store::Changes& changes) override;
  void add_part(const Host& host, protocol::Read request);
  void keep_one_host();
  void advance(Part& part);
  void take(Part& part, protocol::Message message);
  void tell_of_silence(Part& part);
  std::optional<protocol::Message> next_at_hand();
  bool is_done() const;
  void give_up_if_gone() const;

  std::shared_ptr<Folders> folders_;
  protocol::Read request_;
  bool takes_new_hosts_;
  std::list<Part> parts_;
  std::deque<protocol::Message> announcements_;
  std::vector<std::string> notices_;
  Part* taken_from_ = nullptr;
  os::Clock::time_point polled_at_;
  bool said_caught_up_ = false;
  bool was_asked_again_ = false;
};

}  // namespace perdix::client
