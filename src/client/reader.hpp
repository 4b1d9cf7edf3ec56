#pragma once

#include <poll.h>

#include "client/location.hpp"
#include "client/merger.hpp"
#include "client/subscription.hpp"

namespace perdix::client {

class FolderFeed;

using Deadline = std::optional<os::Clock::time_point>;

/// Carries out one Read, of a daemon or of folders. Everything that reads streams does it through this.
///
///     Reader reader({.patterns = {"train"}});
///     reader.decode_into(consumer);
///     reader.read_all();
class Reader {
 public:
  /// It starts the daemon if need be, and outlives it.
  explicit Reader(protocol::Read request, const Location& location = {});

  /// The next message if one has come: each stream's Info once, Begin once, Events, Updates, CaughtUp, and Done last.
  /// With Follow::forever, Retired names the ended streams that the caller may forget. Frames are valid until the next
  /// call. Throws what the request is refused with.
  std::optional<protocol::Message> poll();
  /// Waits for it. Nothing after Done, or once the deadline has passed.
  std::optional<protocol::Message> next(Deadline deadline = std::nullopt);
  /// What to wait for, and how long at most, when `poll` or `step` gives nothing.
  pollfd waiting() const { return {daemon_ && !is_done_ ? daemon_->fd() : -1, POLLIN, 0}; }
  os::Timeout timeout() const;
  /// False while it has lost its daemon.
  bool is_connected() const { return folders_ || waiting().fd >= 0; }

  /// For a follower that is about to end: the next CaughtUp comes after all that was written before this call.
  void ask_again();
  /// What a user should hear of hosts since the last call: that one is awaited, has gone silent, or is back.
  std::vector<std::string> take_notices();

  /// Whether the last message said that there is no more for now, and whether any has.
  bool is_caught_up() const { return is_caught_up_; }
  bool has_caught_up() const { return has_caught_up_; }
  bool is_done() const { return is_done_; }
  /// With which a later request can resume this one.
  detail::u64 since() const { return since_; }

  // The rest is for callers who want records, and not frames.

  /// A later call changes the consumer alone.
  void decode_into(Consumer& consumer, Merger::Options options = {});
  /// For a caller who has looked at a message first.
  void decode(const protocol::Message& message) { merger().take(message); }
  /// Decodes the next message, or with `by_frame` one frame. False if there is none for now.
  bool step();
  /// Decodes until Done, and also passes on the records whose ends have yet to be written.
  void read_all();
  Merger& merger() { return *merger_; }

 private:
  std::optional<Subscription> daemon_;
  std::shared_ptr<FolderFeed> folders_;  // In its place. It has no descriptor to wait for.
  std::unique_ptr<Merger> merger_;
  detail::u64 since_ = 0;
  bool is_caught_up_ = false;
  bool has_caught_up_ = false;
  bool is_done_ = false;
};

/// The state that an Info or an Update gives. Null for other messages.
const streams::Info* info_in(const protocol::Message& message);

/// A Read of exactly these streams, from their starts.
protocol::Read read_of(const std::vector<streams::Info>& streams, protocol::Follow follow = protocol::Follow::no);

}  // namespace perdix::client
