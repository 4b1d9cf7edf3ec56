// What the tests of bad peers share.
#pragma once

#include <gmock/gmock.h>

#include <perdix/perdix.hpp>
#include <thread>

#include "os/bytes.hpp"
#include "producer/host_ring.hpp"
#include "protocol/dial.hpp"
#include "ring/control.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {

/// A producer by hand, which can say what the library never would.
struct Forger {
  explicit Forger(detail::u64 producer, detail::u64 capacity = 64 << 10, bool with_annex = false)
      : id(producer), ring(ring::Pages::create(id, 0, capacity, with_annex), 0, event.get(), event.get()) {}

  void greet() {
    channel = protocol::connect_or_start(instance);
    channel->send(protocol::Produce{id}, &event);
  }

  void offer(const os::Fd& file) { channel->send(protocol::OfferRing{}, &file); }

  void connect() {
    greet();
    offer(ring.pages().file());
  }

  bool write(detail::u32 stream, std::string_view text) {
    return ring.write(slot, stream, {records::FrameKind::text}, text);
  }
  void open(detail::u32 stream, const std::string& name) {
    ring.write_control(records::FrameKind::open, stream, ring::encode(ring::Opening{name}));
  }
  bool is_drained() const { return ring.tail() == ring.head(); }

  protocol::Instance instance = protocol::Instance::from_environment();
  detail::u64 id;
  os::Fd event = os::make_event();
  producer::HostRing ring;
  detail::HostSlot slot{};
  std::optional<protocol::Channel> channel;
};

inline std::string enveloped(detail::u16 type, const std::string& payload) {
  const protocol::Envelope envelope{static_cast<detail::u32>(payload.size()), protocol::kProtocolVersion, type};
  return std::string(os::bytes_of(envelope)) + payload;
}

/// Sends what it can before the other side hangs up.
inline void send_bytes(const protocol::Channel& channel, std::string_view bytes) {
  try {
    os::write_all(channel.fd(), bytes, "the socket");
  } catch (const os::SystemError& error) {
    if (error.code() != EPIPE && error.code() != ECONNRESET) throw;
  }
}

/// Reads to the end, and returns the reason that was given, if any.
inline std::string last_words(protocol::Channel& channel) {
  std::string reason;
  for (;;) {
    try {
      channel.receive(kDeadline);
    } catch (const protocol::Refused& refusal) {
      reason = refusal.what();
    } catch (const protocol::Disconnected&) {
      return reason;
    }
  }
}

/// A good producer and its follower work all through each test, and must not notice anything.
class Peers : public Sandbox {
 protected:
  void SetUp() override {
    producer_.emplace(ProducerOptions{.ring_bytes = std::size_t{64} << 10, .patience = kDeadline});
    stream_ = producer_->open("bystander");
    stream_->write(written_);
    await_stream("bystander");
    follower_.emplace(command({"cat", "-f", "bystander"}));
    follower_->await(written_);
    daemon_ = daemon_pid();
    writer_ = std::jthread([this](const std::stop_token& stop) {
      for (int number = 0; !stop.stop_requested(); ++number) {
        stream_->write(std::to_string(number) + "\n");
        written_ += std::to_string(number) + "\n";
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    });
  }

  void TearDown() override { expect_no_harm(); }

  void expect_no_harm() {
    if (!writer_.joinable()) return;
    writer_ = {};
    EXPECT_TRUE(producer_->close());
    const Outcome followed = follower_->finish();
    EXPECT_EQ(followed.status, 0);
    EXPECT_EQ(followed.err, "");
    EXPECT_TRUE(followed.out == written_);
    EXPECT_EQ(daemon_pid(), daemon_);
  }

  static protocol::Channel connect() { return protocol::connect_or_start(protocol::Instance::from_environment()); }
  std::string daemon_log() const { return os::read_file(instance_folder() / "perdixd.log"); }

  /// The peer is told why, and so is the log.
  void expect_cut_off(protocol::Channel& channel, const std::string& why) const {
    const std::string reason = last_words(channel);
    EXPECT_THAT(reason, testing::HasSubstr(why));
    EXPECT_THAT(daemon_log(), testing::HasSubstr(reason));
  }

 private:
  std::optional<Producer> producer_;
  std::optional<Stream> stream_;
  std::optional<Process> follower_;
  std::string written_ = "start\n";
  pid_t daemon_ = 0;
  std::jthread writer_;
};

}  // namespace perdix::test
