#include "protocol/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "os/bytes.hpp"
#include "os/socket.hpp"

namespace perdix::protocol {
namespace {

constexpr std::size_t kSmallestBuffer = 1024;
constexpr std::size_t kLargestIdleBuffer = std::size_t{64} << 10;
constexpr std::size_t kMaxUnparsedBytes = std::size_t{64} << 20;
constexpr std::size_t kMaxWaitingDescriptors = 4;
constexpr int kWideSocketBytes = 512 << 10;  // Linux doubles it.

/// Only a newer side's Failure passes, since it knows the remedy. What a server throws here goes to its peer.
void check_other_version(const Envelope& envelope) {
  const bool is_failure = envelope.type == Message(Failure()).index();
  const bool is_older = envelope.version < kProtocolVersion;
  if (is_failure && !is_older) return;
  const std::string versions =
      " (protocol versions " + std::to_string(envelope.version) + " and " + std::to_string(kProtocolVersion) + "); ";
  if (is_older && !is_failure) {
    throw Refused("this program's perdix is older than the running perdixd" + versions +
                  "upgrade it, or link the program again with the newer perdix");
  }
  throw Refused("the running perdixd or job is older than this program" + versions +
                "let its jobs end, and run the newer 'perdixd --replace --detach'");
}

}  // namespace

void Channel::widen() const { setsockopt(fd(), SOL_SOCKET, SO_SNDBUF, &kWideSocketBytes, sizeof kWideSocketBytes); }

bool Channel::flush() {
  while (sent_ < outgoing_.size()) {
    const auto sent = os::send_some(socket_, std::string_view(outgoing_).substr(sent_));
    if (!sent) throw Disconnected();
    if (*sent == 0) return false;
    sent_ += *sent;
  }
  outgoing_.clear();
  sent_ = 0;
  return true;
}

std::optional<Message> Channel::parse_buffered() {
  const std::string_view bytes(incoming_.data() + parsed_, received_ - parsed_);
  if (bytes.size() < sizeof(Envelope)) return std::nullopt;
  const auto envelope = os::load<Envelope>(bytes);
  if (envelope.size > kLargestMessage) throw Error("a message is longer than the limit of 16 MiB");
  if (envelope.version != kProtocolVersion) check_other_version(envelope);
  if (bytes.size() < sizeof envelope + envelope.size) return std::nullopt;
  parsed_ += sizeof envelope + envelope.size;
  return decode(envelope, bytes.substr(sizeof envelope, envelope.size));
}

bool Channel::has_buffered() const {
  const std::string_view bytes(incoming_.data() + parsed_, received_ - parsed_);
  return bytes.size() >= sizeof(Envelope) && bytes.size() - sizeof(Envelope) >= os::load<Envelope>(bytes).size;
}

std::optional<Message> Channel::poll() {
  for (;;) {
    if (auto message = parse_buffered()) return message;
    // The buffer grows with what has arrived, not with what an envelope claims will.
    const bool was_filled = received_ == incoming_.size();
    if (parsed_ != 0) std::memmove(incoming_.data(), incoming_.data() + parsed_, received_ - parsed_);
    received_ -= std::exchange(parsed_, 0);
    if (was_filled && received_ >= incoming_.size() / 4)
      incoming_.resize(std::max(kSmallestBuffer, 2 * incoming_.size()));

    const auto count = os::receive_some(socket_, std::span(incoming_).subspan(received_), descriptors_);
    if (!count) throw Disconnected();
    if (descriptors_.size() > kMaxWaitingDescriptors) throw Error("descriptors came with no message that needs them");
    if (*count == 0) return std::nullopt;
    received_ += *count;
  }
}

void Channel::shrink() {
  if (outgoing_.empty() && outgoing_.capacity() > kLargestIdleBuffer) outgoing_.shrink_to_fit();
  if (parsed_ != received_ || incoming_.size() <= kLargestIdleBuffer) return;
  incoming_ = std::vector<char>();
  parsed_ = received_ = 0;
}

os::Fd Channel::take_descriptor() {
  if (descriptors_.empty()) throw Error("a message came without its descriptor");
  os::Fd descriptor = std::move(descriptors_.front());
  descriptors_.pop_front();
  return descriptor;
}

void Channel::send(const Message& message, const os::Fd* attached) {
  queue(message);
  while (attached != nullptr && sent_ == 0) {
    if (!os::wait_for(fd(), POLLOUT, kAnswerTime)) throw NoAnswer();
    const auto sent = os::send_some(socket_, outgoing_, attached);
    if (!sent) throw Disconnected();
    sent_ = *sent;
  }
  while (!flush()) {
    if (!os::wait_for(fd(), POLLOUT, kAnswerTime)) throw NoAnswer();
  }
}

Message Channel::receive(os::Timeout timeout) {
  for (;;) {
    if (std::optional<Message> message = poll()) {
      if (const auto* failure = std::get_if<Failure>(&*message)) throw Refused(failure->message);
      return std::move(*message);
    }
    if (!os::wait_for(fd(), POLLIN, timeout)) throw NoAnswer();
  }
}

void check_unparsed(const Channel& channel, const std::function<std::size_t()>& all_unparsed_bytes) {
  if (channel.unparsed_bytes() > kLargestIdleBuffer && all_unparsed_bytes() > kMaxUnparsedBytes) {
    throw Error("too many long messages are on their way at once");
  }
}

}  // namespace perdix::protocol
