#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <perdix/producer.hpp>

#include <algorithm>
#include <fstream>

#include "daemon/disk_fixture.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

TEST_F(FaultyDisk, EachWriteIsSyncedWhileItsProducerLives) {
  Producer producer;
  const Stream stream = producer.open("slow");
  for (int round = 0; round < 2; ++round) {
    std::filesystem::remove(controls() / "synced");
    stream.write("line\n");
    ASSERT_TRUE(producer.flush());
    ASSERT_TRUE(eventually([] { return metric("sync_lag_seconds") == 0; }));
    const os::Path segment = in_history(".log").at(0);
    EXPECT_THAT(synced(), testing::Contains(segment.native()));
    if (round != 0) continue;
    EXPECT_THAT(synced(), IsSupersetOf({segment.parent_path().native(), history().native()}));
  }
}

TEST_F(FaultyDisk, AStopLeavesNothingUnsynced) {
  Producer producer;
  const Stream kept = producer.open("kept");
  producer.open("removed").write("line\n");
  output_of({"rm", "removed"});
  output_of({"pipe", "other"}, "line\n");
  output_of({"stop", "--force"});
  EXPECT_THAT(in_history("marks"), testing::SizeIs(1));
  EXPECT_THAT(synced(), IsSupersetOf(in_history()));
  output_of({"ls"});
}

TEST_F(FaultyDisk, WhatAKilledDaemonLeftUnsyncedIsSyncedByTheNext) {
  fail("sync", 0);
  output_of({"pipe", "early"}, "line\n");
  kill_daemon();
  mend("sync");
  ASSERT_THAT(synced(), testing::IsEmpty());
  output_of({"ls"});
  ASSERT_TRUE(eventually([] { return metric("sync_lag_seconds") == 0; }));
  EXPECT_THAT(synced(), IsSupersetOf(in_history()));
}

TEST_F(FaultyDisk, AHungSyncStopsNeitherTheDrainNorRetention) {
  set_variable("PERDIX_RETAIN", "1m");
  fail("sync", 0);
  output_of({"pipe", "before"}, "line\n");
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(controls() / "hanging"); }));
  output_of({"pipe", "during"}, random_bytes(6 << 20, 1) + "\nlast\n");
  EXPECT_EQ(output_of({"tail", "-n", "1", "during"}), "last\n");
  EXPECT_LE(std::stoull(status().at("history_bytes")), 1 << 20);
  const double lag = metric("sync_lag_seconds");
  ASSERT_TRUE(eventually([lag] { return metric("sync_lag_seconds") > lag + 1; }));
  mend("sync");
  EXPECT_TRUE(eventually([] { return metric("sync_lag_seconds") == 0; }));
  EXPECT_GT(metric("slow_syncs_total"), 0);
}

TEST_F(FaultyDisk, AFailedSyncIsCountedAndLogged) {
  fail("sync", EIO);
  output_of({"pipe", "first"}, "line\n");
  ASSERT_TRUE(eventually([] { return metric("failed_syncs_total") > 0 && metric("sync_lag_seconds") == 0; }));
  EXPECT_THAT(daemon_log(), testing::ContainsRegex("cannot sync .*: Input/output error"));
  EXPECT_EQ(raw("first"), "line\n");
}

TEST_F(FaultyDisk, LossesAreCountedAndShownAndWritingResumes) {
  for (const int code : {ENOSPC, EIO}) {
    const std::string name = "stream" + std::to_string(code);
    Producer producer;
    const Stream stream = producer.open(name);
    stream.write("before\n");
    ASSERT_TRUE(producer.flush());
    fail("write", code);
    // More than its ring holds, so it would wait if the daemon did.
    for (int i = 0; i < 600; ++i) ASSERT_TRUE(stream.write(std::string(10'000, 'x')));
    EXPECT_FALSE(producer.flush());
    const std::string gap = "perdix: " + name + ": 600 records (6000000 bytes) dropped\n";
    EXPECT_EQ(listing(name).at("dropped"), "600");
    EXPECT_EQ(perdix({"cat", name}).err, gap);
    EXPECT_THAT(daemon_log(), HasSubstr(std::generic_category().message(code) + "; output is dropped"));

    mend("write");
    stream.write("after\n");
    producer.close();
    output_of({"stop"});
    const Outcome read = perdix({"cat", name});
    EXPECT_EQ(read.out, "before\nafter\n");
    EXPECT_EQ(read.err, gap);
  }
}

TEST_F(FaultyDisk, AJobThatLeavesAProcessBehindGivesItsStatusOnAFullDisk) {
  output_of({"ls"});
  fail("write", ENOSPC);
  EXPECT_EQ(perdix({"run", "-t", "-n", "job", "--", "sh", "-c", "sleep 600 & exit 3"}).status, 3);
  EXPECT_EQ(perdix({"wait", "job"}).status, 3);
  output_of({"kill", "job"});
}

TEST_F(FaultyDisk, AJobStartsAndEndsOnAFullDisk) {
  output_of({"ls"});
  fail("write", ENOSPC);
  output_of({"run", "-d", "-n", "job", "--", "sh", "-c", "head -c 1000000 /dev/zero; exit 3"});
  EXPECT_EQ(perdix({"wait", "job"}).status, 3);
  const auto all_dropped = ElementsAre(IsSupersetOf(Fields{{"gap/reason", "dropped"}, {"gap/bytes", "1000000"}}));
  EXPECT_THAT(records("job"), all_dropped);
  EXPECT_EQ(perdix({"pipe", "piped"}, "line\n").status, 1);
  const Outcome wrapped = perdix({"run", "-n", "wrapped", "--", "echo", "seen"});
  EXPECT_EQ(wrapped.out, "seen\n");
  EXPECT_EQ(wrapped.status, 0);

  // Nothing new is written to prompt it.
  mend("write");
  ASSERT_TRUE(eventually([&] { return in_history(".index").size() == 3; }));
  kill_daemon();
  EXPECT_THAT(records("job"), all_dropped);
  EXPECT_EQ(listing("job").at("exit"), "3");
}

TEST_F(FaultyDisk, LossesStayExactAndNamedThroughKillsOfTheDaemon) {
  Producer producer;
  const Stream old = producer.open("old");
  old.write("before\n");
  ASSERT_TRUE(producer.flush());
  fail("write", ENOSPC);
  const Stream fresh = producer.open("fresh");
  for (int round = 0; round < 3; ++round) {
    old.write("refused\n");
    fresh.write("refused\n");
    ASSERT_FALSE(producer.flush());
    EXPECT_EQ(listing("fresh").at("dropped"), std::to_string(round + 1));
    kill_daemon();
  }
  mend("write");
  for (const Stream* stream : {&old, &fresh}) stream->write("after\n");
  producer.close();
  kill_daemon();
  for (const std::string name : {"old", "fresh"}) {
    const Outcome read = perdix({"cat", name});
    EXPECT_EQ(read.out, name == "old" ? "before\nafter\n" : "after\n");
    EXPECT_EQ(read.err, "perdix: " + name + ": 3 records (24 bytes) dropped\n");
  }
  EXPECT_THAT(os::read_file(instance_folder() / "history.reserve"), testing::Not(HasSubstr("fresh")));
}

TEST_F(FaultyDisk, WithNoReserveLossesThatAKilledDaemonCouldNotStoreAreAGapOfUnknownSize) {
  Producer producer;
  ASSERT_TRUE(std::filesystem::remove(instance_folder() / "history.reserve"));
  const Stream stream = producer.open("stream");
  stream.write("before\n");
  ASSERT_TRUE(producer.flush());
  fail("write", ENOSPC);
  stream.write("refused\n");
  ASSERT_FALSE(producer.flush());
  kill_daemon();
  mend("write");
  stream.write("after\n");
  producer.close();
  EXPECT_THAT(
      records("stream"),
      ElementsAre(IsSupersetOf(Fields{{"text", "before\n"}}),
                  IsSupersetOf(Fields{{"gap/reason", "dropped"}, {"gap/records", "null"}, {"gap/bytes", "null"}}),
                  IsSupersetOf(Fields{{"text", "after\n"}})));
}

TEST_F(FaultyDisk, AStreamWhoseOpeningWasNeverStoredBeginsWithSuchAGap) {
  output_of({"ls"});
  ASSERT_TRUE(std::filesystem::remove(instance_folder() / "history.reserve"));
  fail("write", ENOSPC);
  Producer producer;
  const Stream stream = producer.open("stream");
  stream.write("refused\n");
  ASSERT_FALSE(producer.flush());
  kill_daemon();
  mend("write");
  stream.write("after\n");
  producer.close();
  EXPECT_THAT(records("**"), ElementsAre(IsSupersetOf(Fields{{"gap/reason", "dropped"}, {"gap/records", "null"}}),
                                         IsSupersetOf(Fields{{"text", "after\n"}})));
}

TEST_F(FaultyDisk, RecordsThatOvertakeTheirOpeningAreNoSignOfALossThatTheReserveHas) {
  Producer producer({.ring_bytes = 64 << 10});
  const Stream first = producer.open("first");
  fail("write", ENOSPC);
  first.write("refused\n");
  ASSERT_FALSE(producer.flush());
  kill_daemon();
  mend("write");
  output_of({"ls"});
  std::vector<Stream> late;
  {
    const Frozen stalled(daemon_pid());
    for (int i = 0; i < 2000; ++i) late.push_back(producer.open("late/" + std::to_string(i)));
  }
  late.back().write("early\n");
  producer.close();
  EXPECT_THAT(records("late/1999"), ElementsAre(IsSupersetOf(Fields{{"text", "early\n"}})));
}

TEST_F(FaultyDisk, ATornBatchCastsNoDoubtOnAStreamWhoseEndIsInTheReserve) {
  Producer producer;
  const Stream stream = producer.open("stream");
  stream.write("before\n");
  ASSERT_TRUE(producer.flush());
  fail("write", ENOSPC);
  stream.write("refused\n");
  producer.close();
  kill_daemon();
  std::ofstream(in_history(".log").at(0), std::ios::app) << "the start of a batch";
  mend("write");
  EXPECT_THAT(records("stream"), ElementsAre(IsSupersetOf(Fields{{"text", "before\n"}}),
                                             IsSupersetOf(Fields{{"gap/reason", "dropped"}, {"gap/records", "1"}})));
}

TEST_F(FaultyDisk, ABadSectorCostsOnlyItsChunks) {
  Producer producer;
  const Stream stream = producer.open("stream");
  for (int i = 0; i < 20; ++i) {
    stream.write(std::string(1000, 'x'));
    ASSERT_TRUE(producer.flush());
  }
  fail("read", 8192);
  const std::vector<Fields> read = records("stream");
  std::size_t lost = 0;
  std::size_t kept = 0;
  for (const Fields& each : read) {
    if (each.contains("text")) ++kept;
    if (!each.contains("text") && each.at("gap/reason") == "damaged") lost += std::stoul(each.at("gap/records"));
  }
  EXPECT_THAT(lost, testing::AnyOf(3, 4, 5));
  EXPECT_EQ(kept + lost, 20);
}

TEST_F(FaultyDisk, ALogThatCannotBeReadAtAStartIsKeptForTheNext) {
  output_of({"pipe", "stream"}, "line\n");
  output_of({"stop"});
  ASSERT_TRUE(std::filesystem::remove(in_history(".index").at(0)));
  fail("read", 0);
  output_of({"ls"});
  EXPECT_EQ(metric("damage_found_total"), 1);
  output_of({"stop"});
  mend("read");
  EXPECT_EQ(raw("stream"), "line\n");
}

/// The whole instance lies on a small file system of its own, which only this test's processes see.
class SmallDisk : public Sandbox {
 protected:
  void SetUp() override {
    os::make_private_directory(disk());
    if (unshare(CLONE_NEWNS) != 0 || mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0 ||
        mount("tmpfs", disk().c_str(), "tmpfs", 0, "size=2m,mode=700") != 0) {
      GTEST_SKIP() << "this process may not mount a file system";
    }
  }

  void TearDown() override {
    perdix({"stop", "--force"});
    umount2(disk().c_str(), MNT_DETACH);
  }

  os::Path disk() const { return instance_folder().parent_path(); }

  void fill() const {
    const os::Fd file = os::open_file(disk() / "filler", O_WRONLY | O_CREAT | O_APPEND);
    EXPECT_THROW(os::write_all(file.get(), std::string(2 << 20, 'x'), "filler"), os::SystemError);
  }
};

TEST_F(SmallDisk, ARunThatFailsWhileItIsFullStillAnswersForItsName) {
  const auto run = [](const std::string& script) {
    output_of({"run", "-d", "-n", "train", "--", "sh", "-c", script});
    return perdix({"wait", "train"}).status;
  };
  ASSERT_EQ(run("echo passed"), 0);
  output_of({"stop"});
  output_of({"ls"});
  fill();
  ASSERT_EQ(run("printf FATAL; exit 3"), 3);
  const auto expect_both_runs = [] {
    EXPECT_EQ(perdix({"wait", "train"}).status, 3);
    EXPECT_THAT(records("train"), ElementsAre(IsSupersetOf(Fields{{"gap/reason", "dropped"}, {"gap/bytes", "5"}})));
    EXPECT_EQ(output_of({"cat", "--plain", "train@1"}), "passed\n");
    EXPECT_THAT(output_of({"ls", "--host", "test-host", "train"}), HasSubstr("exit 3"));
  };
  kill_daemon();
  expect_both_runs();
  kill_daemon();
  std::filesystem::remove(disk() / "filler");
  expect_both_runs();
  output_of({"stop"});
  std::filesystem::remove(instance_folder() / "history.reserve");
  expect_both_runs();
}

TEST_F(SmallDisk, AStreamThatLeavesWhileItIsFullIsStillReportedToACursor) {
  output_of({"pipe", "job/1"}, "read\n");
  ASSERT_EQ(output_of({"cat", "--cursor", "mine", "job/*"}), "read\n");
  output_of({"pipe", "job/2"}, "unread\n");
  fill();
  output_of({"rm", "job/2"});
  std::filesystem::remove(disk() / "filler");
  EXPECT_THAT(perdix({"cat", "--cursor", "mine", "job/*"}).err, testing::Not(testing::IsEmpty()));
}

TEST_F(SmallDisk, WhenItIsFullTheDaemonStartsAndServesAndRmMakesRoom) {
  const std::string large = random_bytes(1 << 20, 1);
  output_of({"pipe", "large"}, large);
  output_of({"pipe", "small"}, "line\n");
  output_of({"stop"});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(disk())) {
    if (entry.path().extension() == ".index" || entry.path().filename() == "perdixd.log") {
      std::filesystem::resize_file(entry, 0);
    }
  }
  fill();

  EXPECT_TRUE(raw("large") == large);
  const Outcome refused = perdix({"pipe", "refused"}, "line\n");
  EXPECT_EQ(refused.status, 1) << refused.err;
  EXPECT_EQ(listing("refused").at("dropped"), "1");
  output_of({"rm", "large"});
  output_of({"pipe", "taken"}, "line\n");
  EXPECT_EQ(output_of({"cat", "small"}) + raw("taken"), "line\nline\n");
}

}  // namespace
}  // namespace perdix::test
