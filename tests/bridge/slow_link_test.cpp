// The bridge over links that are slow, that break, or that fall silent.
#include <csignal>
#include <string>

#include "bridge/fixture.hpp"
#include "bridge/proxy.hpp"
#include "parcels/packer.hpp"
#include "ring/forged.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SlowLink : public Hosts {
 protected:
  /// As node1/log. Returns its bytes.
  std::string write(std::size_t size) {
    on("node1");
    std::string bytes = random_bytes(size, 1);
    output_of({"pipe", "log"}, bytes);
    return bytes;
  }

  /// The same on the server, in one message, as the pushers of 0.2.0 sent up to 1 MiB.
  static std::string store_in_one_message(const NatsServer& server, std::size_t size) {
    const std::string text(size, 'x');
    const std::string frame = forged_frame(records::FrameKind::text, 1, text);
    const streams::Position end{1, {1, size}};
    parcels::Packer packer("node1", "old");
    packer.add({.key = {5, 1}, .definition = {.name = "log", .run = 1}}, {});
    packer.add({{5, 1}, {}, end, 1, streams::Frames{frame}});
    packer.add({{5, 1}, end, {2, end.before}, 2, streams::Ending{}});
    std::string parcel = packer.take().bytes;
    parcels::cut(parcel, {}, 1 << 20, [&](std::string_view part) {
      EXPECT_EQ(ask(server, "perdix.PERDIX.node1", part).value().at("seq"), "1");
    });
    return text;
  }

  /// Returns what it said.
  static std::string push_through(const Proxy& link) {
    const Outcome outcome = perdix({"bridge", "push", "--once", "--nats", link.url()});
    EXPECT_EQ(outcome.status, 0);
    return outcome.err;
  }
};

TEST_F(SlowLink, AMessageThatTakesLongerThanAnyTimeoutIsPulledOnce) {
  const NatsServer server;
  use(server.url());
  pull();
  const std::string text = store_in_one_message(server, 140'000);
  const Proxy link(server, {.bytes_per_second = 20'000});
  const auto puller = start({"bridge", "pull", "--nats", link.url()});
  expect_whole("node1/log", text);
  puller->signal(SIGTERM);
  EXPECT_EQ(puller->finish().err, "");
  EXPECT_EQ(link.connections(), 1);

  const Proxy again(server, {});
  pull({"--nats", again.url()});
  EXPECT_LT(again.carried(), text.size() / 10);
}

TEST_F(SlowLink, SoIsSuchAParcelPushedThoughATunnelHasTakenItAllAtOnce) {
  const NatsServer server;
  use(server.url());
  const std::string bytes = write(24'000);
  const Proxy link(server, {.bytes_per_second = 4000});
  EXPECT_EQ(push_through(link), "");
  EXPECT_EQ(link.connections(), 1);
  pull();
  expect_whole("node1/log", bytes);
}

TEST_F(SlowLink, APullerAsksForLittleUntilItHasSeenTheLinkCarryMore) {
  const NatsServer server;
  use(server.url());
  write(1 << 20);
  push();
  const Proxy link(server, {.stall_after = 10'000});
  on(kDesk);
  const auto puller = start({"bridge", "pull", "--nats", link.url()});
  ASSERT_TRUE(eventually([&] { return link.carried() >= 10'000; }));
  const std::string names = ask(server, "$JS.API.CONSUMER.NAMES.PERDIX").value().at("consumers");  // ["NAME"]
  const Fields consumer = ask(server, "$JS.API.CONSUMER.INFO.PERDIX." + names.substr(2, names.size() - 4)).value();
  EXPECT_GT(std::stoi(consumer.at("num_pending")), std::stoi(consumer.at("delivered/consumer_seq")));
}

TEST_F(SlowLink, AUserWhoMayNotAskGetsAllQuietlyThoughTheServerKeepsDroppingIt) {
  const NatsServer server(
      "write_deadline: '200ms'\nno_auth_user: desk\nauthorization {users: [{user: desk, password: hush, "
      "permissions: {publish: {deny: '$JS.API.CONSUMER.MSG.>'}}}]}");
  use(server.url());
  const std::string bytes = write(800'000);
  push();
  const Proxy link(server, {.bytes_per_second = 400'000});
  EXPECT_EQ(pull({"--nats", link.url()}), "");
  expect_whole("node1/log", bytes);
  EXPECT_GT(link.connections(), 2);
}

TEST_F(SlowLink, BothDirectionsGoOnWithinAParcelWhenNoConnectionLastsForAWholeOne) {
  const NatsServer server;
  const std::string bytes = write(1 << 20);
  const Proxy link(server, {.bytes_per_second = 2'000'000, .cut_after = 150'000});
  push_through(link);
  pull({"--nats", link.url()});
  expect_whole("node1/log", bytes);
  EXPECT_LT(link.carried(), 3 * bytes.size());
}

TEST_F(SlowLink, AMessageThatIsAlwaysCutOffIsAnErrorAndIsNotLost) {
  const NatsServer server;
  use(server.url());
  pull();
  const std::string text = store_in_one_message(server, 140'000);
  const Proxy link(server, {.cut_after = 50'000});
  const Outcome outcome = perdix({"bridge", "pull", "--nats", link.url()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(split_lines(outcome.err), ElementsAre(HasSubstr("connection is lost"), HasSubstr("write_deadline")));
  pull();
  expect_whole("node1/log", text);
}

// Its kernel still takes and acknowledges what is sent.
TEST_F(SlowLink, AServerThatFallsSilentIsReportedByBothAndSoIsItsReturn) {
  const NatsServer server;
  use(server.url());
  on("node1");
  const auto job = start({"pipe", "log"});
  const auto pusher = start_merged({"bridge", "push"});
  on(kDesk);
  const auto puller = start_merged({"bridge", "pull"});
  job->send("before\n");
  ASSERT_TRUE(comes_to("node1/log", "bytes", "7"));
  {
    const Frozen still(server.pid());
    job->send("meanwhile\n");
    for (Process* each : {pusher.get(), puller.get()}) each->await("fallen silent");
  }
  job->finish();
  expect_whole("node1/log", "before\nmeanwhile\n");
  for (Process* each : {pusher.get(), puller.get()}) {
    each->await("works again");
    each->signal(SIGTERM);
    EXPECT_THAT(split_lines(each->finish().out), testing::Contains(HasSubstr("works again")).Times(1));
  }
}

}  // namespace
}  // namespace perdix::test
