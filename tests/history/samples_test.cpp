// History that a release has stored must open in every later one. The samples are never regenerated: a new version of
// the format adds a folder of its own.
#include <gmock/gmock.h>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::IsSupersetOf;

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how gtest adds a parameter to a fixture.
class Sample : public Sandbox, public testing::WithParamInterface<bool> {
 protected:
  /// With its index files, or without them.
  void install(const char* version) const {
    const os::Path history = instance_folder() / "history";
    os::make_private_directory(instance_folder());
    os::make_private_directory(history);
    for (const auto& log : std::filesystem::directory_iterator(os::Path(PERDIX_SAMPLES) / version)) {
      os::make_private_directory(history / log.path().filename());
      for (const auto& file : std::filesystem::directory_iterator(log)) {
        if (GetParam() || file.path().extension() != ".index")
          std::filesystem::copy(file, history / log.path().filename());
      }
    }
  }
};

TEST_P(Sample, VersionOneOpensWhole) {
  install("1");
  const std::vector<Fields> chat = records("chat");
  ASSERT_EQ(chat.size(), 2);
  EXPECT_THAT(chat[0], IsSupersetOf(Fields{{"text", "be brief\n"}, {"level", "debug"}, {"role", "system"}}));
  EXPECT_EQ(chat[1].at("text"), std::string(9000, 'x'));
  EXPECT_EQ(listing("chat").at("labels/model"), "tiny");

  const Outcome drops = perdix({"cat", "drops"});
  EXPECT_EQ(drops.out, std::string(449, '.') + "after\n");
  EXPECT_EQ(drops.err, "perdix: drops: 51 records (51 bytes) dropped\n");

  EXPECT_EQ(raw("job@1"), "first run\n");
  EXPECT_EQ(listing("job@1").at("state"), "ended");
  EXPECT_EQ(raw("job"), "second run\n");
  EXPECT_EQ(listing("job").at("state"), "lost");
}

TEST_P(Sample, VersionOneFromAKernelOpensWhole) {
  install("1-gpu");
  std::string expected = "from the host\n";
  for (std::size_t lane = 0; lane < 4; ++lane) expected += std::string(lane * 11, static_cast<char>('a' + lane)) + "\n";
  for (int lane = 0; lane < 4; ++lane) expected += "lane " + std::to_string(lane) + " of equal ones\n";
  EXPECT_EQ(raw("kernel"), expected + std::string(9000, 'x'));
  EXPECT_THAT(records("kernel").at(3),
              IsSupersetOf(Fields{{"level", "warning"}, {"block", "[0,0,0]"}, {"thread", "[2,0,0]"}}));
}

TEST_P(Sample, VersionOneWithJobsOpensWhole) {
  install("1-jobs");
  EXPECT_EQ(raw("asking"), "\x1b[2Jready\r\nyes\r\n\x1b]9;all done\a\x1b[1;3HA");
  EXPECT_EQ(output_of({"cat", "--screen", "asking"}), "reAdy\nyes\n");
  EXPECT_THAT(listing("asking"), IsSupersetOf(Fields{{"exit", "3"}, {"attention", "true"}}));
  EXPECT_EQ(output_of({"wait", "asking", "--for", "^[a-z]+", "--after-send"}), "yes\n");
  EXPECT_THAT(listing("answered"), IsSupersetOf(Fields{{"exit", "0"}, {"attention", "false"}}));
  EXPECT_EQ(raw("wrapped"), "on pipes\n");
  EXPECT_EQ(listing("wrapped").at("exit"), "143");
}

TEST_P(Sample, VersionOneWithCompressedAndExpiredSegmentsOpensWhole) {
  install("1-retained");
  // It was written as lines of 1,000 digits, each a number padded with zeros.
  std::string written;
  for (int line = 1; line <= 1500; ++line) {
    written += std::string(1000 - std::to_string(line).size(), '0') + std::to_string(line) + "\n";
  }
  const Outcome flood = perdix({"cat", "flood"});
  const std::size_t expired = written.size() - flood.out.size();
  EXPECT_THAT(expired, testing::AllOf(testing::Gt(500'000), testing::Lt(1'400'000)));
  EXPECT_TRUE(flood.out == written.substr(expired));
  EXPECT_THAT(flood.err, testing::EndsWith("(" + std::to_string(expired) + " bytes) expired\n"));

  EXPECT_THAT(records("spent"),
              testing::ElementsAre(IsSupersetOf(Fields{{"gap/reason", "expired"}, {"gap/bytes", "100000"}})));
  EXPECT_EQ(listing("spent").at("exit"), "7");
  EXPECT_EQ(raw("quiet"), "still here\n");
}

TEST_P(Sample, VersionOneTakesNewRunsBesideItsOwn) {
  install("1");
  output_of({"pipe", "job"}, "third run\n");
  output_of({"stop"});
  EXPECT_EQ(raw("job@1") + raw("job@2") + raw("job@3"), "first run\nsecond run\nthird run\n");
}

TEST_P(Sample, VersionTwoOpensWhole) {
  install("2");
  const std::string rest = " of 1099511627776: 0.50 1.000000e+100 ok   | !\n";
  EXPECT_EQ(raw("printf"), "step 0" + rest + "step 1" + rest + "no values\n");
  EXPECT_THAT(records("printf").at(2),
              IsSupersetOf(Fields{{"level", "error"}, {"file", "sample.cpp"}, {"line", "22"}}));
  EXPECT_EQ(raw("pieces"), "<" + std::string(9000, 'x') + "> 7\n");
  EXPECT_EQ(raw("arrays"), "loss 0.2500 [[+7, -2], [+3, +4]] True 1.5\n");

  // Each token is a byte, and 256 ends the stream.
  std::string tokens;
  for (Fields record : records("chat/0")) tokens += record["token"] + ":" + record["text"] + " ";
  EXPECT_EQ(tokens, ":Day?\n 230: 151: 165:日 33:! 256: ");
  EXPECT_THAT(listing("chat/0"),
              IsSupersetOf(Fields{{"state", "ended"}, {"tokens", "5"}, {"time_to_first_token", "0.001198618"}}));
  EXPECT_EQ(raw("chat/1"), "a");
  // Its log was left open, with the start of a stop string held back in a checkpoint.
  EXPECT_EQ(raw("held"), "so</");
  EXPECT_THAT(listing("held"), IsSupersetOf(Fields{{"state", "lost"}, {"tokens", "4"}}));
}

TEST_P(Sample, VersionTwoFromTheBridgeOpensWhole) {
  install("2-imported");
  const Outcome log = perdix({"cat", "node1/log"});
  EXPECT_EQ(log.out, "pulled\nlater\n");
  EXPECT_EQ(log.err, "perdix: node1/log: 1 record (5 bytes) expired\n");
  EXPECT_THAT(listing("node1/log"),
              IsSupersetOf(Fields{{"state", "live"}, {"host", "node1"}, {"opened", "1798514565.806197"}}));
  EXPECT_EQ(raw("node1/job"), "done\n");
  EXPECT_EQ(listing("node1/job").at("exit"), "3");
}

TEST_P(Sample, VersionTwoWithAStatusInACheckpointOpensWhole) {
  install("2-leftovers");
  EXPECT_EQ(raw("filtered"), "own\r\nlate\r\n");
  EXPECT_THAT(listing("filtered"), IsSupersetOf(Fields{{"state", "ended"}, {"exit", "3"}}));
  // Its supervisor was killed after the job's exit, so only the checkpoint has the status.
  EXPECT_EQ(raw("cut"), "own\n");
  EXPECT_THAT(listing("cut"), IsSupersetOf(Fields{{"state", "lost"}, {"exit", "4"}}));
}

TEST_P(Sample, VersionThreeWithThinnedSegmentsAndABriefSummaryOpensWhole) {
  install("3");
  std::string steps;
  for (int step = 0; step < 300; ++step) steps += "step " + std::to_string(step) + "\n";
  EXPECT_EQ(raw("loss"), steps);
  EXPECT_EQ(split_lines(output_of({"grep", "^ok$", "r"})).size(), 1030);
  const Outcome debug = perdix({"cat", "debug"});
  EXPECT_EQ(debug.out.size(), 1768 * 4000);
  EXPECT_EQ(debug.err,
            "perdix: debug: 5 records (20000 bytes) dropped\nperdix: debug: 647 records (2588000 bytes) expired\n");
  EXPECT_EQ(listing("debug").at("state"), "ended");
}

TEST_P(Sample, VersionThreeWithMetricsAndAFindingOpensWhole) {
  install("3-numbers");
  EXPECT_EQ(raw("train"),
            "step=0 a:b=2\n"
            "f32[2]: min 1, max 2, mean 1.5, std 0.5, 0 NaN, 0 Inf\n"
            "step 1: first non-finite value in the output of 0\n"
            "f32[2]: 1 NaN, 0 Inf, max |x| 1 (the steps before: 2)\n"
            "step=1 a:b=nan\n"
            "f32[2]: min 1, max 1, mean 1, std 0, 1 NaN, 0 Inf\n");
  EXPECT_EQ(records("train").at(0).at("metrics/a:b"), "2.0");
  EXPECT_EQ(listing("train").at("attention"), "true");
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutIndexes, Sample, testing::Bool());

}  // namespace
}  // namespace perdix::test
