#pragma once

#include "bridge/link.hpp"

namespace perdix::bridge {

/// The stream's messages, in order. It keeps nothing on the server that outlasts it. Calls throw Trouble.
class Receiver {
 public:
  struct Delivery {
    NatsMessage message;
    parcels::Mark mark;
  };

  /// Starts at this message if the server has it. Otherwise at the next that it has, or else at its last.
  Receiver(const Options& options, Shift& shift, u64 sequence);

  const Link& link() const { return link_; }
  /// Nothing if none comes in time, or soon.
  std::optional<Delivery> next(os::Clock::duration timeout);
  /// Asks whether the server has more to give.
  bool has_had_all() const;

 private:
  Link link_;
  NatsSubscription subscription_;
  u64 delivered_ = 0;
};

}  // namespace perdix::bridge
