// What a peer can send to a socket.
#include <sys/socket.h>

#include "fuzz/target.hpp"
#include "os/bytes.hpp"
#include "protocol/channel.hpp"

namespace perdix::fuzz {
namespace {

using protocol::Envelope;
using protocol::Message;

std::string encoded(const Message& message) {
  std::string bytes;
  protocol::encode(message, bytes);
  return bytes;
}

/// A byte for its type, and its payload.
void fuzz_message(std::string_view bytes) {
  Input input(bytes);
  const Envelope envelope{0, protocol::kProtocolVersion, static_cast<detail::u16>(input.number())};
  const auto message = unless_refused([&] { return protocol::decode(envelope, input.rest()); });
  if (!message) return;
  require(message->index() == envelope.type, "a message is of its envelope's type");
  const std::string first = encoded(*message);
  const Message again = protocol::decode(os::load<Envelope>(first), std::string_view(first).substr(sizeof envelope));
  require_equal(encoded(again), first, "a message is read as it was written");
}

/// One of each type as it is made, and some with every part filled in.
template <std::size_t... kIndex>
Strings sample_messages(std::index_sequence<kIndex...> /*types*/) {
  const streams::Ending ending{true, "why", 3};
  const streams::Checkpoint checkpoint{.at = 5, .columns = 80, .rows = 24, .modes = "\x1b[H"};
  const streams::Info info{
      .definition = {"a/b", 2, {{"k", "v"}}, 7, streams::Job::terminal}, .ending = ending, .checkpoint = checkpoint};
  const protocol::Read read{.patterns = {"a*", "b"}, .last_bytes = 9, .resume = protocol::Resume{1, {{}}}};
  return {encoded(Message(std::in_place_index<kIndex>))...,
          encoded(info),
          encoded(read),
          encoded(streams::Event{.what = streams::Frames{"frames"}}),
          encoded(streams::Event{.what = streams::Gap{"dropped", {1, 2}}}),
          encoded(streams::Event{.what = ending}),
          encoded(streams::Event{.what = checkpoint})};
}

Strings channel_seeds() {
  Strings seeds = sample_messages(std::make_index_sequence<std::variant_size_v<Message>>());
  for (std::string& seed : seeds) seed += encoded(protocol::Keys{"typed"});
  seeds.push_back(encoded(protocol::Pasted{std::string(3000, 'x')}) + encoded(protocol::Done{}));
  return seeds;
}

Strings message_seeds() {
  Strings seeds = sample_messages(std::make_index_sequence<std::variant_size_v<Message>>());
  for (std::string& seed : seeds)
    seed.replace(0, sizeof(Envelope), 1, static_cast<char>(os::load<Envelope>(seed).type));
  return seeds;
}

/// The messages that a Channel makes of these writes, and then why it refused to go on, if it did.
std::string received_from(const std::vector<std::string_view>& writes) {
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0, "there is a socket");
  const os::Fd peer(ends[0]);
  protocol::Channel channel{os::Fd(ends[1])};
  std::string received;
  try {
    for (const std::string_view bytes : writes) {
      os::write_all(peer.get(), bytes, "a socket");
      while (const std::optional<Message> message = channel.poll()) received += encoded(*message);
      require(!channel.has_buffered(), "a channel that gives nothing holds no whole message");
    }
  } catch (const Error& error) {
    received += error.what();
  }
  return received;
}

void fuzz_channel(std::string_view bytes) {
  // Each write is a system call, so only the first bytes and the last go in small pieces.
  Input input(bytes);
  std::vector<std::string_view> writes = pieces_of(input.take(12));
  writes.push_back(input.take(bytes.size() / 2));
  writes.push_back(input.take(bytes.size() % 11));
  writes.push_back(input.rest());
  require_equal(received_from(writes), received_from({bytes}), "messages do not depend on how they are cut");
}

}  // namespace

Strings json_words() {
  return {"null",
          "true",
          "false",
          "[]",
          "{}",
          "\"\"",
          "-1",
          "1e99",
          "0.5",
          "4294967296",
          "18446744073709551616",
          "\\u0000",
          "\\ud800",
          "[[[[",
          "\"exit\":",
          "\"job\":",
          "\"terminal\"",
          "\"pipes\"",
          "\"forever\""};
}

Targets protocol_targets() {
  return {{"messages", fuzz_message, message_seeds, json_words(), 2048, 3000},
          {"channel", fuzz_channel, channel_seeds, json_words(), 4096, 1500}};
}

}  // namespace perdix::fuzz
