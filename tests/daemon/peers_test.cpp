// Bad clients, of the daemon and of a job.
#include "daemon/peers.hpp"

#include <csignal>
#include <deque>

#include "os/socket.hpp"

namespace perdix::test {
namespace {

using protocol::Channel;
using testing::HasSubstr;

constexpr detail::u16 kListType = 4;

std::vector<std::pair<std::string, const char*>> junk_with_reasons() {
  return {{"GET / HTTP/1.1\r\n\r\n", "longer than the limit"},
          {std::string(os::bytes_of(protocol::Envelope{0, 9, kListType})), "versions 9 and 3"},
          {enveloped(999, ""), "unknown kind"},
          {enveloped(kListType, "{{{"), "malformed"},
          {enveloped(kListType, R"({"patterns":7})"), "malformed"},
          {enveloped(kListType, std::string(1 << 20, '[')), "nested too deeply"}};
}

/// Each connection gets all but the end of the longest message. Returns the reason that the last is given.
std::string hoard(const std::function<Channel()>& connect) {
  std::string nearly_all = enveloped(kListType, std::string(protocol::kLargestMessage, ' '));
  nearly_all.resize(nearly_all.size() - 100);
  std::deque<Channel> channels;
  while (channels.size() < 5) send_bytes(channels.emplace_back(connect()), nearly_all);
  return last_words(channels.back());
}

TEST_F(Peers, JunkIsCutOffWithItsReason) {
  auto cases = junk_with_reasons();
  cases.insert(cases.end(), {{enveloped(1, ""), "not a request"},
                             {enveloped(3, ""), "not a request"},
                             {enveloped(2, R"({"producer":1,"pid":1,"program":""})"), "without its descriptor"}});
  for (const auto& [bytes, why] : cases) {
    Channel channel = connect();
    send_bytes(channel, bytes);
    expect_cut_off(channel, why);
  }
  EXPECT_EQ(status().at("refused_peers"), std::to_string(cases.size()));
}

TEST_F(Peers, BracketsInTextAreNotNesting) {
  const std::string name = "\\\"" + std::string(100, '[');
  output_of({"pipe", name}, "text");
  EXPECT_EQ(raw(name), "text");
}

TEST_F(Peers, NothingOrHalfAMessageIsCutOffAfterAWhile) {
  Channel silent = connect();
  Channel half = connect();
  send_bytes(half, enveloped(kListType, "{}").substr(0, 9));
  Forger producer(1);
  producer.connect();
  send_bytes(*producer.channel, "abc");
  for (Channel* channel : {&silent, &half, &*producer.channel}) expect_cut_off(*channel, "within 10 seconds");
  EXPECT_THAT(status().at("metrics/perdix_refused_peers_total"), HasSubstr(R"("silence":3)"));
}

TEST_F(Peers, HalfMessagesCannotFillTheDaemonsMemory) {
  // On a very slow machine the first have run out of time before the last comes.
  EXPECT_THAT(hoard(connect), testing::AnyOf(HasSubstr("too many long messages"), HasSubstr("within 10 seconds")));
}

TEST_F(Peers, ASecondRequestIsCutOff) {
  Channel channel = connect();
  channel.send(protocol::Read{.patterns = {"bystander"}, .follow = protocol::Follow::forever});
  channel.send(protocol::List{});
  expect_cut_off(channel, "a second request");
}

TEST_F(Peers, WhatAPeerSaysCannotFillTheLog) {
  const os::Fd event = os::make_event();
  Channel channel = connect();
  channel.send(protocol::Produce{1, 1, "forged\n" + std::string(100'000, 'x')}, &event);
  channel.expect<protocol::Done>(kDeadline);
  EXPECT_THAT(daemon_log(), HasSubstr("forged\\x0axxx"));
  EXPECT_LT(daemon_log().size(), 10'000);
}

TEST_F(Peers, AViewerThatReadsNothingHoldsNobodyUpAndMissesNothing) {
  Producer producer({.ring_bytes = std::size_t{64} << 10});
  Stream log = producer.open("log");
  log.write("start");
  Process viewer(command({"cat", "-f", "--raw", "log"}));
  viewer.await("start");
  const std::string flood = random_bytes(std::size_t{16} << 20, 1);
  {
    const Frozen stalled(viewer.pid());
    for (std::size_t at = 0; at < flood.size(); at += 4096)
      ASSERT_TRUE(log.write(std::string_view(flood).substr(at, 4096)));
    ASSERT_TRUE(producer.close());
    EXPECT_TRUE(raw("log") == "start" + flood);
    EXPECT_EQ(status().at("clients"), "2");
  }
  EXPECT_TRUE(viewer.finish().out == "start" + flood);
}

class JobPeers : public Sandbox {
 protected:
  void SetUp() override {
    output_of({"run", "-d", "-n", "job", "--", "sh", "-c", "trap '' USR1; echo ready; read x; echo got $x."});
    output_of({"wait", "job", "--for", "ready"});
  }

  void TearDown() override {
    output_of({"send", "job", "word\n"});
    EXPECT_EQ(output_of({"cat", "-f", "--plain", "job"}), "ready\nword\ngot word.\n");
  }

  Channel connect() const {
    for (const auto& entry : std::filesystem::directory_iterator(runtime_folder() / "producers")) {
      if (entry.is_socket()) return Channel(os::connect_to(entry).value());
    }
    throw Error("the job has no socket");
  }
};

TEST_F(JobPeers, JunkIsCutOffWithItsReason) {
  auto cases = junk_with_reasons();
  cases.emplace_back(enveloped(1, ""), "not for a job");
  for (const auto& [bytes, why] : cases) {
    Channel channel = connect();
    send_bytes(channel, bytes);
    EXPECT_THAT(last_words(channel), HasSubstr(why));
  }
}

TEST_F(JobPeers, HalfMessagesCannotFillTheHoldersMemory) {
  EXPECT_THAT(hoard([this] { return connect(); }), HasSubstr("too many long messages"));
}

TEST_F(JobPeers, OneThatAsksAndNeverReadsIsCutOff) {
  Channel channel = connect();
  const auto ask_on = [&] {
    for (int i = 0; i < 1'000'000; ++i) channel.send(protocol::Signal{SIGUSR1});
  };
  EXPECT_THROW(ask_on(), protocol::Disconnected);
}

TEST_F(JobPeers, SilenceHalfAMessageAndAFloodKeepNobodyOut) {
  const Channel silent = connect();
  const Channel half = connect();
  send_bytes(half, "abc");
  std::string repaints;
  for (int i = 0; i < 4000; ++i) protocol::encode(protocol::Repaint{}, repaints);
  const std::jthread flood([&, channel = connect()](const std::stop_token& stop) {
    while (!stop.stop_requested()) send_bytes(channel, repaints);
  });
  output_of({"kill", "-s", "USR1", "job"});
}

}  // namespace
}  // namespace perdix::test
