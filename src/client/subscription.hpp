#pragma once

#include <deque>
#include <map>
#include <optional>

#include "protocol/dial.hpp"

namespace perdix::client {

/// A Read that outlives daemons: when one dies, it starts another and goes on where it was.
class Subscription {
 public:
  explicit Subscription(protocol::Read request);

  /// These are as the Reader's.
  std::optional<protocol::Message> poll();
  int fd() const { return channel_ ? channel_->fd() : -1; }
  os::Timeout timeout() const;
  void ask_again();

 private:
  struct Announced {
    std::string title;
    streams::Position position;
    bool is_over = false;  // Nothing more is due.
    bool is_known = true;  // To the present daemon.
  };

  bool reconnect();
  void take_info(streams::Info info);
  void begin(const protocol::Begin& begin);
  void report_expiry(streams::Key key, streams::Position at);
  void report_departed_streams();
  void report_vanished_streams();
  void forget(const protocol::Retired& retired);
  /// False if it has been given before.
  bool take_event(const streams::Event& event);

  protocol::Instance instance_ = protocol::Instance::from_environment();
  protocol::Read request_;
  std::optional<protocol::Channel> channel_;
  std::optional<detail::u64> since_;
  std::map<streams::Key, streams::Position> starts_;  // Where the request itself resumes.
  std::map<streams::Key, Announced> streams_;
  std::deque<protocol::Message> due_;  // Held back until the first Begin: another daemon might choose other streams.
  protocol::Retries retries_;
  os::Clock::time_point retry_at_;
  int failed_starts_ = 0;
  bool outlasts_stop_ = request_.follow == protocol::Follow::forever;
};

}  // namespace perdix::client
