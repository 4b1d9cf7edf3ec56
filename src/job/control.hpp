#pragma once

#include <map>
#include <vector>

#include "job/listener.hpp"
#include "protocol/channel.hpp"

namespace perdix::job {

using PeerId = detail::u64;

/// A job's socket, through which viewers and commands reach it. It never waits for any of them.
class Control {
 public:
  class Handler {
   public:
    virtual ~Handler() = default;
    /// An Error that it throws goes to the peer.
    virtual void on_message(PeerId peer, const protocol::Message& message) = 0;
    virtual void on_leave(PeerId /*peer*/) {}
    /// False leaves the peer's messages in its socket for now.
    virtual bool has_room_for(PeerId /*peer*/) const { return true; }
  };

  Control(const Listener& listener, Handler& handler) : listener_(listener), handler_(handler) {}

  /// Waits for one of `others`, the timeout or a peer, and serves the peers. It sets the `revents` of `others`.
  void serve(std::span<pollfd> others, os::Timeout timeout);

  /// Does nothing if the peer has gone.
  void answer(PeerId peer, const protocol::Message& message);
  /// For what the peer has not asked for. False if it has gone, or its socket has yet to take the last message.
  bool offer(PeerId peer, const protocol::Message& message);
  bool has_unsent() const;

 private:
  struct Peer {
    protocol::Channel channel;
    std::size_t offered_bytes = 0;  // What the last offer left unsent.
  };

  void accept_peers();
  void read_from(PeerId peer);

  const Listener& listener_;
  Handler& handler_;
  bool can_accept_ = true;
  std::map<PeerId, Peer> peers_;
  PeerId last_peer_ = 0;
  std::vector<pollfd> events_;
};

}  // namespace perdix::job
