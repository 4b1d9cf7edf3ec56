#pragma once

#include <optional>
#include <vector>

#include "daemon/server/handles.hpp"
#include "daemon/server/metrics.hpp"
#include "feed/feed.hpp"
#include "protocol/channel.hpp"

namespace perdix::daemon {

class Server;

/// One connection: a producer, or a client with one request.
class Session {
 public:
  Session(Server& server, detail::u64 id, os::Fd socket);
  ~Session();

  std::optional<detail::u64> producer() const { return producer_; }
  detail::u64 lag() const { return feed_ ? feed_->lag() : 0; }
  /// Whether it is a producer or a follower.
  bool stays() const { return producer_ || follows_; }
  std::size_t unparsed_bytes() const { return channel_.unparsed_bytes(); }
  void finish_with(const protocol::Message& last);
  void end_import(const std::string& failure);

  // Each of these may end by having the server destroy the session.
  void notice(const history::Store::Changes& changes);
  /// Sends it, unless the peer has yet to take earlier messages.
  void hint(const protocol::Message& message);
  /// Tells the peer why, and closes.
  void cut_off(Refusal kind, const std::string& reason);
  /// Runs `work`, and then sends what there is to send.
  void act(const Callback& work);

 private:
  void read_requests();
  bool awaits_message() const { return !has_request_ || channel_.unparsed_bytes() != 0; }
  void check_silence();
  [[noreturn]] void refuse(Refusal kind, const std::string& reason);
  void begin(const protocol::Message& request);
  void answer(const protocol::Message& request);
  /// Of a listing or a feed.
  std::optional<protocol::Message> next_answer();
  /// False once the session is over.
  bool send();

  Server& server_;
  detail::u64 id_;
  protocol::Channel channel_;
  Poll poll_;
  Timer silence_;
  bool has_request_ = false;
  bool follows_ = false;
  bool finished_ = false;
  bool imports_ = false;
  bool takes_import_ = false;  // The last has been answered.
  detail::u32 rings_ = 0;
  std::optional<detail::u64> producer_;
  std::optional<feed::Feed> feed_;
  std::optional<std::vector<streams::Key>> listing_;  // What is left of it, from the back.
};

}  // namespace perdix::daemon
