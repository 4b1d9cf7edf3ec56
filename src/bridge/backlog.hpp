#pragma once

#include <optional>

#include "bridge/cursor_saver.hpp"
#include "bridge/options.hpp"
#include "bridge/retry_loop.hpp"
#include "client/reader.hpp"
#include "cursors/pruner.hpp"
#include "parcels/packer.hpp"

namespace perdix::bridge {

/// What this host has yet to push: its history from a named cursor on, as parcels. It reads only a parcel ahead, so
/// the rest waits in history, and slows no job.
class Backlog {
 public:
  Backlog(const Options& options, RetryLoop& retry_loop, CursorSaver& cursor);

  parcels::Packer& packer() { return packer_; }

  /// Reads until a parcel is full, or else until there is no more for now and `deadline` has passed.
  void gather(os::Clock::time_point deadline);
  /// Until there may be more.
  void wait(os::Timeout timeout) { retry_loop_.wait(history_->waiting().fd, os::sooner(timeout, history_->timeout())); }
  /// With --once: all has been read.
  bool is_done() const { return history_->is_done(); }

  /// The server has stored it.
  void pass(const parcels::Packer::Packed& parcel);

 private:
  cursors::Places& places() { return cursor_.change().by_host[host_]; }
  protocol::Read choose(const Options& options);
  void take(const protocol::Message& message);

  RetryLoop& retry_loop_;
  CursorSaver& cursor_;
  std::string host_;
  parcels::Packer packer_;
  std::optional<cursors::Pruner> pruner_;
  std::optional<client::Reader> history_;
};

}  // namespace perdix::bridge
