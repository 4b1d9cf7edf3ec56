// What arrives over the bridge, and what commands make of it.
#include <csignal>
#include <perdix/perdix.hpp>

#include "alarms/trainer.hpp"
#include "bridge/fixture.hpp"
#include "daemon/peers.hpp"
#include "parcels/packer.hpp"
#include "support/vocabulary.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Fields> without(std::vector<Fields> objects, const std::vector<std::string>& keys) {
  for (Fields& object : objects) {
    for (const std::string& key : keys) object.erase(key);
  }
  return objects;
}

TEST_F(Bridge, RecordsKeepTheirTimesLabelsFormatsTokensAndEnds) {
  on("node1");
  {
    Producer producer;
    Stream loss = producer.open("loss", {{"model", "tiny"}});
    PERDIX_PRINTF(loss.writer(), "step %d loss %.2f\n", 7, 0.25);
    loss.write("diverged\n", Level::error, Role::system);
    TokenBatch batch(producer, byte_vocabulary(), 1);
    batch.assign(0, producer.open("chat"), {.end_tokens = {kEndToken}});
    for (const unsigned token : {0xe6U, 0x97U, 0xa5U, kEndToken}) batch.emit(0, token);
  }
  output_of({"pipe", "empty"});
  EXPECT_EQ(perdix({"run", "-t", "-n", "job", "--", "sh", "-c", R"(printf 'old\033[2J\033[Hnew'; exit 3)"}).status, 3);
  std::map<std::string, std::pair<std::vector<Fields>, Fields>> written;
  for (const std::string name : {"loss", "chat", "empty", "job"}) written[name] = {records(name), listing(name)};
  push();
  EXPECT_EQ(pull(), "");

  for (const auto& [name, there] : written) {
    EXPECT_EQ(without(records("node1/" + name), {"stream"}), without(there.first, {"stream"}));
    EXPECT_EQ(without({listing("node1/" + name)}, {"name", "host"}), without({there.second}, {"name"}));
    EXPECT_EQ(listing("node1/" + name).at("host"), "node1");
  }
  EXPECT_EQ(output_of({"grep", "loss|日"}), "node1/chat:1:日\nnode1/loss:1:step 7 loss 0.25\n");
  EXPECT_EQ(output_of({"cat", "--level", "error", "*/loss"}), "diverged\n");
  EXPECT_THAT(output_of({"cat", "--screen", "node1/job"}), testing::StartsWith("new"));
  EXPECT_EQ(perdix({"wait", "node1/job"}).status, 3);
}

TEST_F(Bridge, ALiveJobIsFollowedAndShownButTakesNoInput) {
  const auto puller = start({"bridge", "pull"});
  const auto follower = start({"cat", "-F", "node1/job"});
  on("node1");
  const auto pusher = start({"bridge", "push"});
  output_of({"run", "-d", "-n", "job", "--", "sh", "-c", "printf ready; read word; echo got $word"});
  follower->await("ready");

  on(kDesk);
  for (const Outcome& refused : {perdix({"send", "node1/job", "no", "--enter"}), perdix({"kill", "node1/job"})}) {
    EXPECT_EQ(refused.status, 1);
    EXPECT_THAT(refused.err, HasSubstr("read-only"));
  }
  Process overview(command({"attach"}), Process::Io::session);
  overview.await("node1/job");
  Process viewer(command({"attach", "node1/job"}), Process::Io::session);
  viewer.await("ready");
  viewer.send("no\r");
  on("node1");
  output_of({"send", "job", "yes", "--enter"});
  viewer.await("got yes");
  for (Process* each : {pusher.get(), puller.get()}) {
    each->signal(SIGTERM);
    EXPECT_EQ(each->finish().status, 0);
  }
}

TEST_F(Bridge, DropsLossesAndRunsStayWhatTheyWere) {
  on("node1");
  {
    Forger forger(78);
    forger.connect();
    forger.open(1, "log");
    forger.write(1, "before\n");
    forger.ring.write_control(records::FrameKind::drops, 1, os::bytes_of(ring::Drops{0, {2, 9}}));
    forger.write(1, "after\n");
    await_stream("log");
    push();
  }
  ASSERT_TRUE(comes_to("log", "state", "lost"));
  const std::vector<Fields> first = records("log");
  output_of({"pipe", "log"}, "again\n");
  push();
  pull();
  EXPECT_EQ(without(records("node1/log@1"), {"stream"}), without(first, {"stream"}));
  EXPECT_THAT(listing("node1/log@1"), testing::IsSupersetOf(Fields{{"state", "lost"}, {"dropped", "2"}}));
  EXPECT_EQ(raw("node1/log"), "again\n");
}

TEST_F(Bridge, AlarmsRaiseFlagsAndRanksOfSeveralHostsAreOneJob) {
  for (const int node : {0, 1}) {
    on("node" + std::to_string(node));
    Trainer rank("train/rank" + std::to_string(node));
    rank.loss(8 - node, NAN);
    await_stream("train");
    push();
  }
  pull();
  EXPECT_EQ(listing("node0/train/rank0").at("attention"), "true");
  EXPECT_EQ(output_of({"grep", "--first", "nan"}), "node1/train/rank1:1:step=7 loss=nan\n");
  Process overview(command({"attach"}), Process::Io::terminal);
  overview.await("first of 2");
}

TEST_F(Bridge, PatternsChooseOnBothSidesAndNothingIsPushedBack) {
  on("node1");
  for (const char* name : {"train/a", "train/b", "secret"}) output_of({"pipe", name}, "text\n");
  output_of({"bridge", "push", "--once", "train"});
  pull({"node1/*/a", "*/secret"});
  EXPECT_THAT(names(), ElementsAre("node1/train/a"));
  output_of({"pipe", "own"}, "text\n");
  push();
  on("laptop");
  output_of({"bridge", "pull", "--once"});
  EXPECT_THAT(names(), ElementsAre("desk/own", "node1/train/a", "node1/train/b"));
}

TEST_F(Bridge, RunsFromBeforeTheFirstPushAndStreamsThatOtherPatternsPassedOverArrive) {
  on("node1");
  for (const char* text : {"first\n", "second\n"}) output_of({"pipe", "train"}, text);
  push();
  pull({"train"});
  EXPECT_THAT(names(), ElementsAre());
  pull({"*/train"});
  EXPECT_EQ(raw("node1/train@1") + raw("node1/train@2"), "first\nsecond\n");
}

TEST_F(Bridge, APullerThatMovesToAnotherServerReadsThatFromItsStart) {
  const NatsServer other({}, 1);
  on("node1");
  for (const char* name : {"a", "b", "c"}) {
    output_of({"pipe", name}, "text\n");
    output_of({"bridge", "push", "--once", "--nats", other.url()});
  }
  on("node2");
  output_of({"pipe", "log"}, "text\n");
  push();
  pull();
  pull({"--nats", other.url()});
  for (const char* name : {"node1/a", "node1/b", "node1/c", "node2/log"}) expect_whole(name, "text\n");
}

TEST_F(Bridge, KillPassesOverRemoteJobsAndNoPasswordTravelsInALabel) {
  on("node1");
  output_of({"run", "-d", "-n", "job", "--", "sh", "-c", "cat", "a://lab:hush@hub,b://hush@hub/@c"});
  push();
  pull();
  EXPECT_EQ(listing("node1/job").at("labels/command"), "sh");
  output_of({"run", "-d", "-n", "own", "--", "cat"});
  output_of({"kill", "**"});
  EXPECT_EQ(listing("own").at("exit"), "143");
  EXPECT_EQ(listing("node1/job").at("state"), "live");
}

TEST_F(Bridge, WhatComesAgainIsStoredOnceAndWhatWasRemovedStaysAway) {
  on("node1");
  const std::string bytes = random_bytes(3 << 20, 1);
  output_of({"pipe", "log"}, bytes);
  push();
  output_of({"bridge", "push", "--once", "--cursor", "another"});
  pull();
  pull({"--cursor", "another"});
  expect_whole("node1/log", bytes);

  output_of({"rm", "node1/log"});
  server_.kill();
  server_.start();
  on("node1");
  push();
  pull();
  EXPECT_THAT(names(), ElementsAre());
}

TEST_F(Bridge, ALiveStreamOfAHostThatIsGoneIsRemovedByItsWholeName) {
  on("node1");
  const auto job = start({"pipe", "log"});
  await_stream("log");
  push();
  pull();
  EXPECT_THAT(perdix({"rm", "node1"}).err, HasSubstr("give its whole name"));
  output_of({"rm", "node1/log"});
  EXPECT_THAT(names(), ElementsAre());
}

TEST_F(Bridge, MoreLiveProducersThanTheDaemonHasDescriptorsKeepOneSegmentEach) {
  constexpr std::size_t kProducers = 60;
  ASSERT_EQ(Process({"sh", "-c", "ulimit -n 50 && exec \"$0\" --detach", program("perdixd")}).finish().status, 0);
  on("node1");
  std::vector<std::unique_ptr<Process>> jobs(kProducers);
  for (std::size_t i = 0; i < kProducers; ++i) jobs[i] = start({"pipe", "rank" + std::to_string(i)});
  for (const char* total : {"5", "10", "15"}) {
    on("node1");
    for (const auto& job : jobs) job->send("line\n");
    for (std::size_t i = 0; i < kProducers; ++i) ASSERT_TRUE(comes_to("rank" + std::to_string(i), "bytes", total));
    push();
    EXPECT_EQ(pull(), "");
  }
  EXPECT_EQ(split_lines(output_of({"grep", "^line$"})).size(), 3 * kProducers);
  std::size_t segments = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(instance_folder().parent_path() / kDesk / "history")) {
    if (file.path().extension() == ".log" || file.path().extension() == ".packed") ++segments;
  }
  EXPECT_EQ(segments, kProducers);
}

TEST_F(Bridge, AFloodEvictsNoQuietProducerOfItsOwnHost) {
  output_of({"ls"});
  output_of({"stop"});
  ASSERT_EQ(Process({program("perdixd"), "--detach", "--retain", "2M"}).finish().status, 0);
  on("node1");
  output_of({"pipe", "quiet"}, "one line\n");
  const std::string flood = random_bytes(12 << 20, 2);
  output_of({"pipe", "flood"}, flood);
  push();
  pull();
  expect_whole("node1/quiet", "one line\n");
  const Outcome kept = perdix({"cat", "--raw", "node1/flood"});
  EXPECT_TRUE(flood.ends_with(kept.out));
  EXPECT_THAT(kept.err, HasSubstr("(" + std::to_string(flood.size() - kept.out.size()) + " bytes) expired"));
}

TEST_F(Hosts, OddNamesAndLongRecordsPassAServerThatTakesOnlySmallMessages) {
  const NatsServer server("max_payload: 1024");
  use(server.url());
  const std::string host = "gpu-7.é *>";
  const std::string longest(255, 'n');
  const std::string bytes = random_bytes(300'000, 3);
  on(host);
  output_of({"pipe", "a.b >*"}, bytes);
  output_of({"pipe", longest}, "text\n");
  push();
  pull();
  ASSERT_THAT(names(), ElementsAre(host + "/a.b >*", testing::StartsWith(host + "/nnnn")));
  expect_whole(names().at(0), bytes);
  expect_whole(names().at(1), "text\n");
}

TEST_F(Bridge, JunkAndForgeriesOnTheServerAreToldAndPassedOver) {
  on("node1");
  output_of({"pipe", "first"}, "1\n");
  push();
  ASSERT_TRUE(ask(server_, "perdix.PERDIX.node1", "junk"));
  output_of({"pipe", "second"}, "2\n");
  push();
  EXPECT_THAT(pull(), HasSubstr("it is no message of perdix's"));
  expect_whole("node1/second", "2\n");

  parcels::Packer packer("node1", "forger");
  packer.add({.key = {5, 1}, .definition = {.name = "forged"}}, {});
  std::string forged = packer.take().bytes;
  parcels::cut(forged, {}, 1 << 20,
               [&](std::string_view part) { ASSERT_TRUE(ask(server_, "perdix.PERDIX.node2", part)); });
  EXPECT_THAT(pull(), HasSubstr("claims to be from the host 'node1'"));
  EXPECT_THAT(names(), ElementsAre("node1/first", "node1/second"));
}

}  // namespace
}  // namespace perdix::test
