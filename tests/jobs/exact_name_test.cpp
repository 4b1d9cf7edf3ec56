// Commands that act on a job take its name for that job alone.
#include "jobs/jobs.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;

class ExactName : public Jobs {
 protected:
  void SetUp() override {
    for (const char* name : {"build", "build/docs"}) start(name, "read; exit $REPLY");
  }

  /// Each run's name and status.
  static std::vector<std::string> runs() {
    std::vector<std::string> all;
    for (const Fields& run : parse_json_lines(output_of({"ls", "-a", "--json"}))) {
      all.push_back(run.at("name") + " " + run.at("exit"));
    }
    return all;
  }
};

TEST_F(ExactName, KillSparesTheJobsBelowItAlsoOnceItHasEnded) {
  output_of({"kill", "build"});
  output_of({"kill", "build"});
  output_of({"kill", "-s", "KILL", "build@1"});
  EXPECT_THAT(runs(), ElementsAre("build 143", "build/docs null"));
}

TEST_F(ExactName, KillRefusesAStreamThatIsNoJobAndSparesTheJobsBelowIt) {
  Process writer(command({"pipe", "log"}));
  await_stream("log");
  start("log/job", "cat");
  EXPECT_THAT(perdix({"kill", "log"}).err, HasSubstr("'log' is no job"));
  EXPECT_EQ(listing("log/job").at("state"), "live");
}

TEST_F(ExactName, RmSparesTheStreamsBelowIt) {
  output_of({"kill", "build", "build/docs"});
  output_of({"rm", "build"});
  EXPECT_THAT(runs(), ElementsAre("build/docs 143"));
}

TEST_F(ExactName, RmOfAGroupSaysThatItHasKeptLiveStreams) {
  output_of({"kill", "build"});
  EXPECT_EQ(perdix({"rm", "build/"}).err, "perdix: kept 1 live stream\n");
  EXPECT_THAT(runs(), ElementsAre("build/docs null"));
}

TEST_F(ExactName, SendReachesItAloneButWaitHidesNoFailureBelowIt) {
  output_of({"send", "build", "0\n"});
  ASSERT_TRUE(eventually([] { return listing("build").at("state") == "ended"; }));
  EXPECT_THAT(perdix({"send", "build", "1\n"}).err, HasSubstr("'build' has ended"));
  output_of({"send", "build/docs", "5\n"});
  EXPECT_EQ(await_end("build/docs"), 5);
  EXPECT_EQ(await_end("build"), 5);
}

TEST_F(ExactName, ARunThatItLacksIsNotLookedForBelowIt) {
  output_of({"kill", "build/docs"});
  start("build/docs", "cat");
  for (const std::vector<std::string>& line :
       {std::vector<std::string>{"kill", "build@2"}, {"rm", "build@2"}, {"send", "build@2", "x"}}) {
    EXPECT_THAT(perdix(line).err, HasSubstr("no stream matches")) << line.front();
  }
}

TEST_F(ExactName, AGroupAGlobOrASlashTakesMany) {
  for (const char* name : {"g/a", "g/b/c", "test", "test/unit"}) start(name, "cat");
  output_of({"kill", "g", "te*", "build/"});
  EXPECT_THAT(runs(), testing::AllOf(testing::SizeIs(6), testing::Each(testing::EndsWith(" 143"))));
  output_of({"rm", "g", "te*", "build/"});
  EXPECT_THAT(runs(), testing::IsEmpty());
}

TEST_F(ExactName, ReadingStillTakesTheStreamsBelowIt) {
  EXPECT_EQ(parse_json_lines(output_of({"ls", "--json", "build"})).size(), 2);
}

}  // namespace
}  // namespace perdix::test
