// Logging in to a server with libnats.
#pragma once

#include <nats/nats.h>

#include <memory>
#include <string>

#include "bridge/options.hpp"
#include "bridge/retry_loop.hpp"

namespace perdix::bridge {

template <auto kDestroy>
struct Destroyer {
  void operator()(auto* object) const { kDestroy(object); }
};
template <class T, auto kDestroy>
using Owned = std::unique_ptr<T, Destroyer<kDestroy>>;
using NatsConnection = Owned<natsConnection, natsConnection_Destroy>;

/// Throws TransientError. Wrong credentials or certificates are an Error instead, unless they have worked before.
NatsConnection connect(const Options& options, RetryLoop& retry_loop);

/// libnats's words for this thread's last failure, without the place in its source.
std::string reason_for(natsStatus status);

}  // namespace perdix::bridge
