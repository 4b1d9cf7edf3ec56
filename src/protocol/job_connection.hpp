#pragma once

#include <poll.h>

#include <chrono>
#include <optional>

#include "protocol/channel.hpp"
#include "protocol/instance.hpp"

namespace perdix::protocol {

/// What `perdix kill` allows between TERM and KILL.
constexpr std::chrono::seconds kTimeToEnd{10};

/// Nothing if the job has ended. If its socket has been deleted, the daemon has it listen again.
std::optional<Channel> connect_to_job(const Instance& instance, streams::Key job);

/// The connection to a job's holder. It needs no daemon.
class JobConnection {
 public:
  /// Reaches nothing if the job has ended.
  JobConnection(const Instance& instance, streams::Key job);

  /// For a viewer's Keys, Resize and Repaint. It never waits, so a job that reads no input cannot hold its viewer up.
  void post(const Message& message);
  /// Sends more of what was posted.
  void flush();
  /// The descriptor on which `flush` wants POLLOUT, or -1.
  int waiting_fd() const { return channel_ && channel_->queued_bytes() != 0 ? channel_->fd() : -1; }
  /// What `flush` and `poll` wait for.
  pollfd waiting() const;
  /// A message from the holder, if one has come. What it points into lasts until the next call.
  std::optional<Message> poll();
  bool has_buffered() const { return channel_ && channel_->has_buffered(); }

  /// Sends what was posted and then `request`, and waits for the answer. False if the job ended first. Throws Refused.
  bool call(const Message& request);

 private:
  std::optional<Channel> channel_;
};

/// Whether any job listens on its socket.
bool has_jobs(const Instance& instance);

/// Clears a stream's `attention`. It waits only briefly, and does nothing if no daemon runs.
void look_at(const Instance& instance, streams::Key key);

}  // namespace perdix::protocol
