#include "job/control.hpp"

#include <algorithm>

#include "os/socket.hpp"

namespace perdix::job {
namespace {

constexpr std::chrono::milliseconds kAcceptPause{200};
constexpr std::size_t kMaxUnreadBytes = 4096;

void flush(protocol::Channel& channel) try { channel.flush(); } catch (const Error&) {
  return;  // Reading from it will show that it has gone.
}

}  // namespace

void Control::accept_peers() {
  try {
    while (std::optional<os::Fd> socket = os::accept_from(listener_.socket())) {
      if (os::peer_is_this_user(*socket)) peers_.try_emplace(++last_peer_, Peer{protocol::Channel(std::move(*socket))});
    }
  } catch (const Error&) {
    can_accept_ = false;  // Out of descriptors. The listener would stay readable, and the loop would spin.
  }
}

void Control::answer(PeerId peer, const protocol::Message& message) {
  const auto found = peers_.find(peer);
  if (found == peers_.end()) return;
  found->second.channel.queue(message);
  flush(found->second.channel);
}

bool Control::offer(PeerId peer, const protocol::Message& message) {
  const auto found = peers_.find(peer);
  if (found == peers_.end() || found->second.channel.queued_bytes() != 0) return false;
  answer(peer, message);
  found->second.offered_bytes = found->second.channel.queued_bytes();
  return true;
}

bool Control::has_unsent() const {
  return std::ranges::any_of(peers_, [](const auto& each) { return each.second.channel.queued_bytes() != 0; });
}

void Control::read_from(PeerId peer) {
  try {
    protocol::Channel& channel = peers_.at(peer).channel;
    // The socket is read once a turn, so that a peer who never stops keeps nothing else waiting.
    while (const std::optional<protocol::Message> message = channel.poll()) {
      handler_.on_message(peer, *message);
      if (channel.queued_bytes() > peers_.at(peer).offered_bytes + kMaxUnreadBytes)
        throw Error("its answers are not being read");
      if (!channel.has_buffered()) break;
    }
    channel.shrink();
    protocol::check_unparsed(channel, [this] {
      std::size_t bytes = 0;
      for (const auto& [id, each] : peers_) bytes += each.channel.unparsed_bytes();
      return bytes;
    });
  } catch (const Error& error) {
    answer(peer, protocol::Failure{error.what()});
    peers_.erase(peer);
    handler_.on_leave(peer);
  }
}

void Control::serve(std::span<pollfd> others, os::Timeout timeout) {
  const bool accepts = std::exchange(can_accept_, true);
  events_.assign(others.begin(), others.end());
  events_.push_back({listener_.restored(), POLLIN, 0});
  events_.push_back({accepts ? listener_.socket().get() : -1, POLLIN, 0});
  for (const auto& [id, peer] : peers_) {
    const int wanted = (handler_.has_room_for(id) ? POLLIN : 0) | (peer.channel.queued_bytes() != 0 ? POLLOUT : 0);
    events_.push_back({peer.channel.fd(), static_cast<short>(wanted), 0});
  }
  os::wait_for_any(events_, accepts ? timeout : os::sooner(timeout, kAcceptPause));
  std::copy_n(events_.begin(), others.size(), others.begin());

  auto event = events_.begin() + std::ssize(others);
  if (event->revents != 0) os::clear_event(listener_.restored());
  const bool has_callers = (++event)->revents != 0;
  for (auto next = peers_.begin(); next != peers_.end();) {
    const PeerId peer = (next++)->first;
    if (((++event)->revents & POLLOUT) != 0) flush(peers_.at(peer).channel);
    if ((event->revents & ~POLLOUT) != 0) read_from(peer);
  }
  if (has_callers) accept_peers();
}

}  // namespace perdix::job
