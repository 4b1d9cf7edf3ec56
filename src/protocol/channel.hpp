#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"
#include "protocol/messages.hpp"

namespace perdix::protocol {

/// The peer has closed the connection.
class Disconnected : public Error {
 public:
  Disconnected() : Error("perdixd went away") {}
};

/// The daemon has not answered by the deadline, or in any reasonable time.
class NoAnswer : public Error {
 public:
  NoAnswer() : Error("perdixd does not answer; it may be stopped, or stuck on its disk") {}
};

/// The daemon answered with a Failure, or the peer is of another version.
class Refused : public Error {
 public:
  using Error::Error;
};

/// Messages over a socket. The daemon uses the calls that never wait; its peers use `send` and `receive`.
class Channel {
 public:
  explicit Channel(os::Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  void close() { socket_.reset(); }

  /// Lets the socket hold several chunks, if the system allows, so that both sides can work at once.
  void widen() const;

  void queue(const Message& message) { encode(message, outgoing_); }
  std::size_t queued_bytes() const { return outgoing_.size() - sent_; }
  /// Sends what the socket will take. True if nothing is left. Throws Disconnected.
  bool flush();

  /// A message, if a whole one has come. What it points into lasts until the next call. Throws Disconnected, or an
  /// Error for junk.
  std::optional<Message> poll();
  /// Whether `poll` has a message that it will give although the socket may not be readable.
  bool has_buffered() const;
  /// What has come of messages that `poll` has yet to give.
  std::size_t unparsed_bytes() const { return received_ - parsed_; }
  /// Frees the room that a long message took. The last message must be out of use.
  void shrink();
  /// The descriptor that came with the last message. Throws if none did.
  os::Fd take_descriptor();

  /// Throws Disconnected or NoAnswer.
  void send(const Message& message, const os::Fd* attached = nullptr);
  /// As `send`, and throws Refused for a Failure.
  Message receive(os::Timeout timeout);

  /// Receives a message that must be a T.
  template <class T>
  T expect(os::Timeout timeout) {
    Message message = receive(timeout);
    if (!std::holds_alternative<T>(message)) throw Error("perdixd gave an unexpected answer");
    return std::get<T>(std::move(message));
  }

 private:
  std::optional<Message> parse_buffered();

  os::Fd socket_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  std::vector<char> incoming_;
  std::size_t parsed_ = 0;
  std::size_t received_ = 0;
  std::deque<os::Fd> descriptors_;
};

/// For whoever serves many peers: throws if `channel` is well into a long message, and `all_unparsed_bytes` says that
/// the peers together hold too much memory that way.
void check_unparsed(const Channel& channel, const std::function<std::size_t()>& all_unparsed_bytes);

/// How long a peer waits for an answer that takes the daemon no real work.
constexpr std::chrono::seconds kAnswerTime{30};

}  // namespace perdix::protocol
