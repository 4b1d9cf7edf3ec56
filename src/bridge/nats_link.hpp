#pragma once

#include <nats/nats.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "bridge/connect.hpp"
#include "bridge/options.hpp"
#include "bridge/retry_loop.hpp"
#include "bridge/tcp_socket.hpp"
#include "parcels/parts.hpp"

namespace perdix::bridge {

using detail::u64;

using NatsMessage = Owned<natsMsg, natsMsg_Destroy>;

std::string_view payload_of(const NatsMessage& message);

/// The server's permissions do not let this user do something.
class Forbidden : public Error {
 public:
  using Error::Error;
};

/// Why JetStream does not serve, when its server does.
constexpr const char* kNoLeader =
    "JetStream has no leader; more than half of a cluster's servers, so both of two, must run with JetStream and "
    "reach each other";

/// A subscription to the subjects that end in a number of its user's choice.
struct Inbox {
  std::string subject(u64 number) const { return prefix + std::to_string(number); }
  /// Nothing for a message on any other subject.
  std::optional<u64> number_of(const NatsMessage& message) const;

  std::string prefix;
  Owned<natsSubscription, natsSubscription_Destroy> subscription;
};

/// What JetStream's API has said.
struct ApiReply {
  int code = 0;  // A jsErrCode, unless all is well.
  std::string error;
  nlohmann::json body = nlohmann::json::object();
};

/// One connection to one server. It never reconnects: after any TransientError its user makes another, and starts again
/// from what it knows to be safe. So nothing is ever sent or delivered out of turn.
///
/// No wait has a deadline. It fails only when the socket has stopped moving bytes.
class NatsLink {
 public:
  NatsLink(const Options& options, RetryLoop& retry_loop);

  const Options& options() const { return options_; }
  RetryLoop& retry_loop() const { return retry_loop_; }
  const std::string& server() const { return server_; }
  /// The stream's.
  const std::string& name() const { return options_.stream; }
  /// `token` is a host's, or `*`.
  std::string subject(std::string_view token) const { return "perdix." + name() + "." + std::string(token); }
  std::size_t max_payload() const { return max_payload_; }
  /// Of the quickest request so far. There must have been one.
  os::Clock::duration round_trip() const { return round_trip_; }
  /// With those of messages that are not whole yet.
  u64 received_bytes() const { return socket_.read().received; }

  /// The start of subjects that nobody else uses, up to its last dot.
  std::string new_prefix() const;
  Inbox subscribe() const { return subscribe(new_prefix() + "*"); }
  Inbox subscribe(const std::string& subject) const;
  /// `reply` may be empty.
  void publish(const std::string& subject, const std::string& reply, std::string_view payload) const;
  /// While corked, what is published goes out in full packets, and not in three writes for each message.
  void cork(bool is_corked) const { socket_.cork(is_corked); }
  /// For use while giving up: it waits only a moment for the server to take the request, and throws nothing.
  void request_best_effort(const std::string& subject) const noexcept;

  /// Nothing if none comes in time. It does not wait long in any case, so that its caller can mind signals. Call it
  /// only while the server owes a message, since a link that stays silent is TransientError.
  NatsMessage next(const Inbox& inbox, os::Clock::duration timeout, std::string_view doing);
  /// A cluster drops requests during an election, and those that it hands to a server that has died. So this one is
  /// repeated, with a new body, whenever a ping shows that the link is not what holds up the answer.
  ApiReply request(const std::string& subject, std::string_view doing,
                   const std::function<nlohmann::json()>& body = {});
  ApiReply parse_answer(const NatsMessage& message, std::string_view doing) const;
  /// Throws a Refusal if the answer is an error.
  void require(const ApiReply& answer, std::string_view doing) const;

  /// Throws "cannot `doing`: why".
  template <class Kind = TransientError>
  [[noreturn]] void fail(std::string_view doing, const std::string& why) const {
    throw Kind(server_ + ": cannot " + std::string(doing) + ": " + why);
  }

 private:
  /// Since the last message.
  struct Wait {
    TcpSocket::Reading moved;     // When the link last moved.
    os::Clock::duration pause{};  // Since then. It counts only time spent waiting, as this process may be held up too.
  };

  void check(natsStatus status, std::string_view doing) const;
  void check_permissions() const;
  void note_waiting(os::Clock::duration time, std::string_view doing);

  const Options& options_;
  RetryLoop& retry_loop_;
  NatsConnection connection_;
  TcpSocket socket_;
  std::string server_;
  std::size_t max_payload_;
  Inbox answers_;
  u64 requests_ = 0;
  os::Clock::duration round_trip_ = os::Clock::duration::max();
  std::optional<Wait> wait_;
};

}  // namespace perdix::bridge
