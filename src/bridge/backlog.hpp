#pragma once

#include <optional>

#include "bridge/bookkeeper.hpp"
#include "bridge/options.hpp"
#include "bridge/shift.hpp"
#include "cli/subscription.hpp"
#include "cursors/pruner.hpp"
#include "parcels/packer.hpp"

namespace perdix::bridge {

/// What this host has yet to push: its history from a named cursor on, as parcels. It reads only a parcel ahead, so
/// the rest waits in history, and slows no job.
class Backlog {
 public:
  Backlog(const Options& options, Shift& shift, Bookkeeper& cursor);

  parcels::Packer& packer() { return packer_; }

  /// Reads until a parcel is full, or else until there is no more for now and `deadline` has passed.
  void gather(os::Clock::time_point deadline);
  /// Until there may be more.
  void wait(os::Timeout timeout) { shift_.wait(history_->fd(), os::sooner(timeout, history_->timeout())); }
  /// With --once: all has been read.
  bool is_done() const { return is_done_; }

  /// The server has stored it.
  void pass(const parcels::Packer::Packed& parcel);

 private:
  cursors::Places& places() { return cursor_.change().by_host[host_]; }
  protocol::Read choose(const Options& options);
  void take(const protocol::Message& message);

  Shift& shift_;
  Bookkeeper& cursor_;
  std::string host_;
  parcels::Packer packer_;
  std::optional<cursors::Pruner> pruner_;
  std::optional<cli::Subscription> history_;
  bool is_done_ = false;
};

}  // namespace perdix::bridge
