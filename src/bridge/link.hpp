#pragma once

#include <nats/nats.h>

#include <memory>
#include <optional>
#include <string>

#include "bridge/options.hpp"
#include "bridge/shift.hpp"
#include "parcels/parts.hpp"

namespace perdix::bridge {

using detail::u64;

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* object) const { kDestroy(object); }
};
template <class T, auto kDestroy>
using Owned = std::unique_ptr<T, Destroyer<kDestroy>>;
using NatsMessage = Owned<natsMsg, natsMsg_Destroy>;
using NatsSubscription = Owned<natsSubscription, natsSubscription_Destroy>;

std::string_view payload_of(const NatsMessage& message);

/// One connection to one server, on which the stream exists. It never reconnects: after any Trouble its user makes
/// another, and starts again from what it knows to be safe. So nothing is ever sent or delivered out of turn.
class Link {
 public:
  struct Stream {
    u64 first = 0;  // The sequence numbers that the server has. With no messages, `first` is above `last`.
    u64 last = 0;
    std::int64_t created = 0;  // Tells it from another of its name, whose numbers mean something else.
    std::optional<u64> most_bytes;
    std::size_t longest_message = 0;
  };

  /// Creates the stream if the server has none. Wrong credentials or certificates are no Trouble, but an Error, unless
  /// they have worked before.
  Link(const Options& options, Shift& shift);

  natsConnection* connection() const { return connection_.get(); }
  jsCtx* jetstream() const { return jetstream_.get(); }
  const std::string& name() const { return options_.stream; }
  /// `token` is a host's, or `*`.
  std::string subject(std::string_view token) const { return "perdix." + name() + "." + std::string(token); }

  /// As it was when the link was made, or last looked.
  const Stream& stream() const { return stream_; }
  void look();

  /// Nothing if none comes in time. It does not wait long in any case, so that its caller can mind signals.
  NatsMessage next(const NatsSubscription& subscription, os::Clock::duration timeout) const;

  /// Unless all is well, throws "cannot `doing`: why".
  void check(natsStatus status, std::string_view doing) const;
  [[noreturn]] void fail(std::string_view doing, const std::string& why) const;

 private:
  void connect(Shift& shift);
  natsStatus ask(jsErrCode& code);
  void create();
  void check_permissions() const;

  const Options& options_;
  std::string server_;
  Owned<natsConnection, natsConnection_Destroy> connection_;
  Owned<jsCtx, jsCtx_Destroy> jetstream_;
  Stream stream_;
};

}  // namespace perdix::bridge
