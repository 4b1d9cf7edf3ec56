#pragma once

#include <map>
#include <optional>

#include "protocol/channel.hpp"
#include "protocol/instance.hpp"

namespace perdix::cli {

/// A Read that outlives daemons: when one dies, it starts another and goes on where it was.
class Subscription {
 public:
  explicit Subscription(protocol::Read request);

  /// The next message if one has come: each stream's Info once, Begin once, Events, Updates, CaughtUp, and Done last.
  /// Its frames are valid until the next call. Throws what the daemon refuses with.
  std::optional<protocol::Message> poll();

  /// What to wait for, and how long at most, when `poll` gives nothing.
  int fd() const { return channel_ ? channel_->fd() : -1; }
  os::Timeout timeout() const;

 private:
  bool reconnect();
  bool is_news(const protocol::Message& message);

  protocol::Instance instance_ = protocol::Instance::from_environment();
  protocol::Read request_;
  std::optional<protocol::Channel> channel_;
  std::optional<detail::u64> since_;
  std::map<streams::Key, streams::Position> starts_;     // Where the request itself resumes.
  std::map<streams::Key, streams::Position> positions_;  // Of the streams that have been announced.
  int fruitless_attempts_ = 0;
};

}  // namespace perdix::cli
