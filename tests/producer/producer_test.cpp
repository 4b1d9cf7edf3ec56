#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <perdix/perdix.hpp>
#include <thread>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Producing = Sandbox;

constexpr std::size_t kSmallRing = std::size_t{64} << 10;

static_assert(std::is_trivially_copyable_v<Writer> && sizeof(Writer) <= 40);

TEST_F(Producing, RecordsKeepTheirLevelAndRoleAndStreamsTheirLabels) {
  {
    Producer producer;
    const Stream chat = producer.open("chat", {{"model", "tiny"}, {"gpu", "0"}});
    chat.write("be brief", Level::debug, Role::system);
    chat.writer().with(Role::user).with(Level::error).write("why?");
    chat.writer().write(std::string("a\0b", 3));
  }
  const std::vector<Fields> all = records("chat");
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(all[0].at("text") + all[0].at("level") + all[0].at("role"), "be briefdebugsystem");
  EXPECT_EQ(all[1].at("text") + all[1].at("level") + all[1].at("role"), "why?erroruser");
  EXPECT_EQ(all[2].at("text") + all[2].at("level"), std::string("a\0binfo", 7));
  EXPECT_FALSE(all[2].contains("role"));
  EXPECT_EQ(listing("chat").at("labels"), R"({"gpu":"0","model":"tiny"})");
  EXPECT_EQ(listing("chat").at("state"), "ended");
}

TEST_F(Producing, ThreadsLongRecordsComeOutWholeAndInEachThreadsOrder) {
  const auto line = [](int thread, int number) {
    return std::string(number % 20 == 0 ? 200'000 : number, static_cast<char>('a' + thread)) + std::to_string(number);
  };
  {
    Producer producer({.ring_bytes = kSmallRing});
    const Stream log = producer.open("log");
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread, out = log.writer()] {
        for (int number = 0; number < 200; ++number) out.write(line(thread, number) + "\n");
      });
    }
  }
  std::vector<int> next(4);
  for (const std::string& found : split_lines(raw("log"))) {
    const int thread = found.at(0) - 'a';
    ASSERT_TRUE(found == line(thread, next.at(thread)++));
  }
  EXPECT_THAT(next, testing::Each(200));
}

TEST_F(Producing, DropsShowAsAGapWhereTheyHappened) {
  Producer producer({.ring_bytes = kSmallRing, .overflow = Overflow::drop});
  const Stream log = producer.open("log");
  int accepted = 0;
  {
    const Frozen daemon(daemon_pid());
    for (int i = 0; i < 5000; ++i) accepted += log.write("12345\n") ? 1 : 0;
  }
  // With no later record and no call from the program.
  EXPECT_TRUE(eventually([&] { return listing("log").at("dropped") == std::to_string(5000 - accepted); }));
  log.write("after\n");

  const std::vector<Fields> all = records("log");
  int gap = 0;
  for (std::size_t i = accepted; i + 1 < all.size(); ++i) gap += std::stoi(all[i].at("gap/records"));
  EXPECT_EQ(accepted + gap, 5000);
  EXPECT_EQ(all.at(accepted).at("gap/reason"), "dropped");
  EXPECT_EQ(all.back().at("text"), "after\n");
  EXPECT_THAT(perdix({"cat", "--raw", "log"}).err, HasSubstr(" bytes) dropped"));
}

TEST_F(Producing, AStuckDaemonHoldsAJobUpOnlyForItsPatience) {
  Producer producer({.ring_bytes = kSmallRing, .patience = 500ms});
  const Stream log = producer.open("log");
  std::vector<Stream> late;
  {
    const Frozen daemon(daemon_pid());
    for (int i = 0; i < 5000; ++i) log.write("12345\n");
    EXPECT_FALSE(producer.flush());
    // More than fit the room that is kept for them.
    for (int i = 0; i < 200; ++i) late.push_back(producer.open("late/" + std::to_string(i)));
  }
  ASSERT_TRUE(eventually([&] { return producer.flush(); }));
  EXPECT_EQ(std::stoi(listing("log").at("records")) + std::stoi(listing("log").at("dropped")), 5000);
  EXPECT_EQ(status().at("live_streams"), "201");
}

TEST_F(Producing, ALiveNameGetsANumberAndAnEndedOneANewRun) {
  Producer producer;
  Producer other;
  Stream first = producer.open("job");
  EXPECT_EQ(first.name(), "job");
  const Stream second = other.open("job");
  EXPECT_EQ(second.name(), "job-2");
  first.write("first run");
  first.close();
  EXPECT_FALSE(first.write("too late"));
  const Stream third = producer.open("job");
  third.write("second run");
  EXPECT_EQ(third.name(), "job");
  EXPECT_EQ(raw("job"), "second run");
  EXPECT_EQ(raw("job@1"), "first run");
}

TEST_F(Producing, NamesTakeTheRankHostAndJob) {
  Producer producer;
  EXPECT_EQ(producer.open("alone/{rank}").name(), "alone/0");
  set_variable("RANK", "3");
  set_variable("WORLD_SIZE", "8");
  set_variable("SLURM_JOB_ID", "77");
  EXPECT_EQ(producer.open("train/loss").name(), "train/loss/rank3");
  EXPECT_EQ(producer.open("{job}/{host}-{rank}/{other}").name(), "77/test-host-3/{other}");
}

TEST_F(Producing, BadArgumentsAreRefusedByName) {
  EXPECT_THAT([] { Producer({.ring_bytes = 100'000}); }, ThrowsMessage<Error>(HasSubstr("power of two")));
  EXPECT_THAT([] { Producer({.device_ring_bytes = 0}); }, ThrowsMessage<Error>(HasSubstr("device_ring_bytes")));
  EXPECT_THAT([] { Producer({.patience = 0ms}); }, ThrowsMessage<Error>(HasSubstr("Overflow::drop")));
  Producer producer;
  EXPECT_THAT([&] { return producer.open("a\tb"); }, ThrowsMessage<Error>(HasSubstr("control")));
  EXPECT_TRUE(producer.close());
  EXPECT_THAT([&] { return producer.open("late"); }, ThrowsMessage<Error>(HasSubstr("has closed")));
}

TEST_F(Producing, OneStreamTooManyIsRefused) {
  set_variable("PERDIX_DAEMON", folder() / "missing");  // Storing them would only take time.
  Producer producer;
  std::vector<Stream> live;
  while (live.size() < 20'000) live.push_back(producer.open("s"));
  EXPECT_THAT([&] { return producer.open("s"); }, ThrowsMessage<Error>(HasSubstr("at most 20000 live streams")));
  live.pop_back();
  EXPECT_TRUE(producer.open("s").write(""));
}

TEST_F(Producing, AWriteThatRacesTheCloseIsStoredIfItSaysSo) {
  for (int round = 0; round < 30; ++round) {
    Producer producer;
    Stream stream = producer.open("log");
    std::atomic<int> accepted = 0;
    std::vector<std::jthread> racing(6);
    for (std::jthread& thread : racing) {
      thread = std::jthread([&accepted, out = stream.writer()] {
        while (out.write("x")) ++accepted;
      });
    }
    ASSERT_TRUE(eventually([&] { return accepted > 100; }));
    ASSERT_TRUE(producer.close());
    racing.clear();
    ASSERT_EQ(listing("log").at("records"), std::to_string(accepted));
    EXPECT_FALSE(stream.write("late"));
  }
  EXPECT_FALSE(Writer().write("nowhere"));
}

TEST_F(Producing, ALevelOrRoleOutOfRangeHarmsNothing) {
  Producer producer;
  producer.open("log").write("odd", Level{30}, Role{9});  // NOLINT(*EnumCastOutOfRange)
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(records("log").at(0).at("level"), "error");
  EXPECT_FALSE(records("log").at(0).contains("role"));
}

TEST_F(Producing, ExitEndsTheStreamsOfAProducerThatItDoesNotDestroy) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    Producer producer;
    const Stream log = producer.open("log");
    log.write("bye");
    std::exit(0);
  }
  EXPECT_EQ(os::wait_for_exit(child), 0);
  EXPECT_EQ(raw("log"), "bye");
  EXPECT_EQ(listing("log").at("state"), "ended");
}

TEST_F(Producing, ADeletedLockFileDoesNotCostTheRunAtTheNextDaemon) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("before ");
  ASSERT_TRUE(producer.flush());
  std::filesystem::remove_all(runtime_folder() / "producers");
  kill_daemon();
  log.write("after");
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(raw("log"), "before after");
}

TEST_F(Producing, WithNoDaemonItSaysSoOnceAndPrints) {
  set_variable("PERDIX_DAEMON", folder() / "missing");
  const std::string big(300'000, 'x');
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  {
    Producer producer({.ring_bytes = kSmallRing});
    producer.open("a").write("one\n");
    producer.open("b").write(big);
  }
  const std::string errors = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(testing::internal::GetCapturedStdout() == "one\n" + big);
  EXPECT_THAT(split_lines(errors), testing::ElementsAre(HasSubstr("missing: No such file or directory; printing")));
}

TEST_F(Producing, AfterAForcedStopItWaitsForACommandToStartTheDaemon) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("before ");
  output_of({"stop", "--force"});
  log.write("between ");
  EXPECT_FALSE(producer.flush());
  EXPECT_EQ(perdix({"status"}).status, 1);
  output_of({"ls"});
  EXPECT_TRUE(eventually([&] { return producer.flush(); }));
  EXPECT_EQ(raw("log"), "before between ");
}

TEST_F(Producing, WhatAStoppedDaemonNeverTookIsPrintedAtTheClose) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("stored\n");
  output_of({"stop", "--force"});
  log.write("printed\n");
  testing::internal::CaptureStdout();
  EXPECT_FALSE(producer.close());
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "printed\n");
  EXPECT_EQ(raw("log"), "stored\n");
}

TEST_F(Producing, AForkedChildDoesNoHarm) {
  std::optional<Producer> producer(std::in_place);
  std::optional<Stream> log = producer->open("log");
  log->write("before ");
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = !log->write("child ");
    log.reset();
    producer.reset();
    _exit(refused ? 0 : 1);
  }
  EXPECT_EQ(os::wait_for_exit(child), 0);
  EXPECT_TRUE(log->write("after"));
  EXPECT_TRUE(producer->flush());
  EXPECT_EQ(raw("log"), "before after");
  EXPECT_EQ(listing("log").at("state"), "live");
}

}  // namespace
}  // namespace perdix::test
