#include <perdix/producer.hpp>

#include "daemon/disk_fixture.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

class Capped : public FaultyDisk {
 protected:
  Capped() { set_variable("PERDIX_RETAIN", "1 MiB"); }

  /// Lines of 100 bytes, numbered from 1. Unless they are `plain` they hardly shrink, however slow the test is.
  static std::string numbered_lines(std::size_t count, bool plain = false) {
    std::string text = random_bytes(count * 100, 1);
    for (char& c : text) c = plain ? '.' : static_cast<char>('/' + static_cast<unsigned char>(c) % 80);
    for (std::size_t line = 1; line <= count; ++line) {
      const std::string end = "." + std::to_string(line) + "\n";
      text.replace(line * 100 - end.size(), end.size(), end);
    }
    return text;
  }

  /// Checks that `cat --json` gave each byte in its place or an exact gap, and returns how many have expired.
  static std::size_t expired_bytes(const std::string& json, const std::string& written) {
    std::size_t at = 0;
    std::size_t expired = 0;
    for (const Fields& each : parse_json_lines(json)) {
      if (each.contains("text")) {
        EXPECT_TRUE(written.compare(at, each.at("text").size(), each.at("text")) == 0) << "at " << at;
        at += each.at("text").size();
      } else {
        EXPECT_EQ(each.at("gap/reason"), "expired");
        at += std::stoul(each.at("gap/bytes"));
        expired += std::stoul(each.at("gap/bytes"));
      }
    }
    EXPECT_EQ(at, written.size());
    return expired;
  }
};

TEST_F(Capped, ADebugFloodLeavesItsOwnProcessesLossStreamWhole) {
  const std::string noise = numbered_lines(160);
  std::string losses;
  Producer producer;
  const Stream loss = producer.open("loss");
  const Stream debug = producer.open("debug");
  for (int step = 0; step < 600; ++step) {
    const std::string line = "step " + std::to_string(step) + "\n";
    loss.write(line);
    losses += line;
    debug.write(noise, Level::debug);
    if (step != 400) continue;
    ASSERT_TRUE(producer.flush());
    kill_daemon();
  }
  producer.close();
  EXPECT_THAT(perdix({"cat", "debug"}).err, HasSubstr("expired"));
  EXPECT_EQ(raw("loss"), losses);
  EXPECT_EQ(output_of({"cat", "--host", "test-host", "loss"}), losses);
}

TEST_F(Capped, SizesAreReadAsPeopleTypeThem) {
  const auto cap = [] {
    output_of({"ls"});
    const double bytes = metric("history_limit_bytes");
    output_of({"stop"});
    return bytes;
  };
  for (const auto& [typed, mebibytes] : std::map<std::string, double>{
           {"3g", 3072}, {"3GB", 3072}, {" 3 GiB", 3072}, {"1.5G", 1536}, {"512m", 512}, {"2097152", 2}, {"", 4096}}) {
    set_variable("PERDIX_RETAIN", typed.empty() ? std::nullopt : std::optional(typed));
    EXPECT_EQ(cap(), mebibytes * (1 << 20)) << typed;
  }
  os::replace_file(folder() / "config.toml", "retain = \"2 TiB\"\n");
  set_variable("PERDIX_RETAIN", std::nullopt);
  set_variable("PERDIX_CONFIG", folder() / "config.toml");
  EXPECT_EQ(cap(), 2.0 * (1 << 20) * (1 << 20));
}

TEST_F(Capped, TheCapIsStoredAndFallsOnlyWhenSomeoneLowersIt) {
  const auto mebibytes_after_restart = [] {
    kill_daemon();
    output_of({"ls"});
    return metric("history_limit_bytes") / (1 << 20);
  };
  const auto replace_with = [](const std::string& cap) {
    EXPECT_EQ(Process({program("perdixd"), "--replace", "--detach", "--retain", cap}).finish().status, 0);
  };
  replace_with("20M");
  const std::string written = random_bytes(3 << 20, 1);
  output_of({"pipe", "large"}, written);
  EXPECT_EQ(mebibytes_after_restart(), 20);  // The variable still says 1 MiB, as it did then.
  set_variable("PERDIX_RETAIN", std::nullopt);
  EXPECT_EQ(mebibytes_after_restart(), 20);
  EXPECT_TRUE(raw("large") == written);

  set_variable("PERDIX_RETAIN", "10M");
  EXPECT_EQ(mebibytes_after_restart(), 10);
  replace_with("30M");
  replace_with("10M");
  EXPECT_EQ(mebibytes_after_restart(), 10);
}

TEST_F(Capped, AHistoryWithNoStoredCapIsKeptHoweverLarge) {
  output_of({"pipe", "old"}, "line\n");
  output_of({"stop"});
  os::replace_file(instance_folder() / "history.cap", "{\"cap\": 10");
  std::filesystem::resize_file(in_history(".log").at(0), std::uintmax_t{6} << 30);  // Sparse.
  set_variable("PERDIX_RETAIN", std::nullopt);
  EXPECT_EQ(raw("old"), "line\n");
  EXPECT_EQ(metric("history_limit_bytes"), 8.0 * (1 << 30));
}

TEST_F(Capped, AnyOtherSizeIsRefusedWithTheReason) {
  for (const auto& [typed, reason] : std::map<std::string, std::string>{{"lots", "is not a size"},
                                                                        {"-1g", "is not a size"},
                                                                        {"1,5G", "is not a size"},
                                                                        {"4 gigs", "is not a size"},
                                                                        {"G", "is not a size"},
                                                                        {"2000000.5", "is not a size"},
                                                                        {"99999999999999999999", "is too large"},
                                                                        {"16385P", "is too large"},
                                                                        {"0", "the least is 1 MiB"},
                                                                        {"1023k", "the least is 1 MiB"}}) {
    const Outcome refused = Process({program("perdixd"), "--retain=" + typed}).finish();
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, testing::AllOf(HasSubstr("--retain"), HasSubstr(typed), HasSubstr(reason)));
  }
}

TEST_F(Capped, AFloodKeepsToTheCapAndEveryCommandSaysWhatHasExpired) {
  output_of({"pipe", "quiet"}, "still here\n");
  const std::string written = numbered_lines(30'000);
  output_of({"pipe", "flood"}, written);
  const std::size_t expired = expired_bytes(output_of({"cat", "--json", "flood"}), written);
  EXPECT_GT(expired, 1 << 20);
  EXPECT_LT(expired, written.size() - 300'000);
  EXPECT_EQ(metric("expired_bytes_total"), expired);
  EXPECT_EQ(listing("flood").at("bytes"), std::to_string(written.size()));
  output_of({"stop"});
  EXPECT_LE(bytes_in_files(), 1 << 20);
  EXPECT_EQ(expired_bytes(output_of({"cat", "--json", "--host", "test-host", "flood"}), written), expired);

  EXPECT_EQ(raw("quiet"), "still here\n");
  const Outcome last = perdix({"tail", "-n", "1", "flood"});
  EXPECT_EQ(last.out + last.err, written.substr(written.size() - 100));
  for (const std::vector<std::string>& arguments : {std::vector<std::string>{"tail", "-n", "20000", "flood"},
                                                    {"cat", "--raw", "flood"},
                                                    {"grep", "\\.29999$", "flood"},
                                                    {"wait", "flood", "--for", "\\.29999$"}}) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments[0];
    EXPECT_THAT(outcome.out, HasSubstr(".29999")) << arguments[0];
    EXPECT_THAT(outcome.err, testing::EndsWith("(" + std::to_string(expired) + " bytes) expired\n")) << arguments[0];
  }
}

TEST_F(Capped, AFollowerThatIsOvertakenGetsAnExactGapAlsoFromTheNextDaemon) {
  const std::string written = numbered_lines(50'000);
  const std::string_view text = written;
  Process writer(command({"pipe", "flood"}));
  writer.send(text.substr(0, 100));
  await_stream("flood");
  Process follower(command({"cat", "-f", "--json", "flood"}));
  follower.await(".1\\n");
  {
    const Frozen frozen(follower.pid());
    writer.send(text.substr(100, 2'500'000));
    kill_daemon();
    writer.send(text.substr(2'500'100));
    ASSERT_EQ(writer.finish().status, 0);
  }
  EXPECT_GT(expired_bytes(follower.finish().out, written), 0);
}

TEST_F(Capped, AJobWhoseOutputHasAllExpiredKeepsItsStatus) {
  // Random, so that compression cannot make it small enough to be spared.
  output_of({"run", "-d", "-n", "old", "--", "sh", "-c", "head -c 150000 /dev/urandom | base64; exit 7"});
  ASSERT_EQ(perdix({"wait", "old"}).status, 7);
  // Its holder closes the log a moment later.
  ASSERT_TRUE(eventually([&] { return std::filesystem::is_empty(runtime_folder() / "producers"); }));
  output_of({"pipe", "new"}, random_bytes(2 << 20, 1));
  output_of({"pipe", "newer"}, random_bytes(2 << 20, 2));
  // What is left of one flood may be under half the cap, and then the job's last segment is spared.
  output_of({"pipe", "newest"}, random_bytes(2 << 20, 3));
  output_of({"stop"});
  EXPECT_EQ(perdix({"wait", "old"}).status, 7);
  EXPECT_THAT(records("old"), testing::ElementsAre(testing::IsSupersetOf(
                                  Fields{{"gap/reason", "expired"}, {"gap/bytes", listing("old").at("bytes")}})));
  EXPECT_THAT(perdix({"cat", "--screen", "old"}).err, HasSubstr("expired"));
}

TEST_F(Capped, ClosedSegmentsAreCompressedUnderAFollower) {
  set_variable("PERDIX_RETAIN", "2m");
  const std::string written = numbered_lines(12'000, true);
  Process writer(command({"pipe", "text"}));
  writer.send(written);
  await_stream("text");
  Process follower(command({"cat", "-f", "--raw", "text"}));
  ASSERT_TRUE(eventually([&] { return in_history(".packed").size() >= 2 && in_history(".log").size() <= 1; }));
  ASSERT_EQ(writer.finish().status, 0);
  EXPECT_TRUE(follower.finish().out == written);
  output_of({"stop"});
  EXPECT_LT(bytes_in_files(), written.size() / 2);
  EXPECT_THAT(synced(), testing::Contains(testing::EndsWith(".draft")));
  EXPECT_TRUE(output_of({"cat", "--raw", "--host", "test-host", "text"}) == written);
}

/// The disk takes so many writes, and tears each one after them.
// NOLINTNEXTLINE(misc-multiple-inheritance): it is how GoogleTest gives a fixture a parameter.
class FailingExpiry : public FaultyDisk, public testing::WithParamInterface<int> {
 protected:
  static constexpr std::size_t kStreams = 20;
  static constexpr std::size_t kBytes = 200'000;

  void SetUp() override {
    set_variable("PERDIX_RETAIN", "8m");
    Producer producer;
    for (std::size_t i = 0; i < kStreams; ++i) producer.open("part" + std::to_string(i)).write(random_bytes(kBytes, i));
    producer.close();
    output_of({"stop"});
  }

  void expire_to(const std::string& cap, int spared = GetParam()) {
    fail("spared", spared);
    fail("write", ENOSPC);
    set_variable("PERDIX_RETAIN", cap);
    output_of({"ls"});
  }

  void expect_all_after_a_kill() {
    kill_daemon();
    mend("write");
    const std::vector<Fields> listed = parse_json_lines(output_of({"ls", "--json"}));
    EXPECT_EQ(listed.size(), kStreams);
    EXPECT_THAT(listed,
                testing::Each(testing::IsSupersetOf(Fields{{"state", "ended"}, {"bytes", std::to_string(kBytes)}})));
    EXPECT_THAT(records("part0"),
                testing::ElementsAre(testing::IsSupersetOf(Fields{{"gap/bytes", std::to_string(kBytes)}})));
    output_of({"stop"});
  }
};

INSTANTIATE_TEST_SUITE_P(, FailingExpiry, testing::Range(0, 3));

TEST_P(FailingExpiry, MakesRoomAndForgetsNoStream) {
  // The first finds one summary, and the second two.
  for (const int mebibytes : {2, 1}) {
    expire_to(std::to_string(mebibytes) + "m");
    EXPECT_LE(bytes_in_files(".log"), mebibytes << 20);
    expect_all_after_a_kill();
  }
}

TEST_P(FailingExpiry, TwiceRunningLeavesOneSummaryWhole) {
  expire_to("3m", 100);
  kill_daemon();
  expire_to("2m");
  kill_daemon();
  expire_to("1m", 0);
  expect_all_after_a_kill();
}

TEST_P(FailingExpiry, KeepsSegmentsThatNothingElseStandsFor) {
  for (const char* cache : {".index", "summary"}) {
    for (const std::string& path : in_history(cache)) std::filesystem::remove(path);
  }
  expire_to("1m");
  expect_all_after_a_kill();
}

TEST_P(FailingExpiry, IsFinishedWithTheNextWrite) {
  expire_to("1m");
  mend("write");
  output_of({"pipe", "next"}, "line\n");
  output_of({"stop"});
  EXPECT_EQ(in_history(".index").size(), in_history(".log").size() + in_history(".packed").size());
  EXPECT_THAT(perdix({"cat", "part0"}).err, HasSubstr("(200000 bytes) expired"));
}

TEST_P(FailingExpiry, LeavesNothingBehindForRm) {
  expire_to("1m");
  output_of({"rm", "part*"});
  EXPECT_THAT(in_history(), testing::IsEmpty());
}

}  // namespace
}  // namespace perdix::test
