// `perdix grep --first`.
#include "alarms/trainer.hpp"

namespace perdix::test {
namespace {

class First : public Sandbox {
 protected:
  static std::string first(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"grep", "--first"});
    return output_of(arguments);
  }
};

TEST_F(First, AmongRanksTheLowestStepWinsThoughItWasWrittenLast) {
  Trainer zero("train/rank0");
  Trainer one("train/rank1");
  Trainer two("train/rank2");
  zero.loss(9, NAN);
  two.loss(7, 1);
  two.loss(8, NAN);
  one.loss(8, NAN);
  two.loss(9, NAN);
  EXPECT_EQ(first({"nan", "train"}), "train/rank2:2:step=8 loss=nan\n");
  const Outcome none = perdix({"grep", "--first", "absent"});
  EXPECT_EQ(none.status, 1);
  EXPECT_EQ(none.out + none.err, "");
}

TEST_F(First, BetweenJobsAndWithNoStepTheEarlierTimeWins) {
  Trainer a("a/rank0");
  Trainer b("b/rank0");
  Trainer other("b/rank1");
  b.loss(900, NAN);
  a.loss(1, NAN);
  other.write("out of memory\n");
  b.write("out of memory\n");
  EXPECT_EQ(first({"nan"}), "b/rank0:1:step=900 loss=nan\n");
  EXPECT_EQ(first({"memory"}), "b/rank1:1:out of memory\n");
}

TEST_F(First, EachLineOfAFindingAndAllOfALineOfSeveralRecordsHaveItsStep) {
  Trainer zero("train/rank0");
  Trainer one("train/rank1");
  zero.finding(1208, "the output of head");
  one.finding(1207, "the output of layers.17");
  zero.loss(1300, INFINITY);
  one.print("{step=} ", {1299});
  one.print("{loss=}\n", {INFINITY});
  EXPECT_EQ(first({"non-finite"}), "train/rank1:1:step 1207: first non-finite value in the output of layers.17\n");
  EXPECT_EQ(first({"3 NaN"}), "train/rank1:2:f32[8]: 3 NaN, 0 Inf, max |x| 2\n");
  EXPECT_EQ(first({"loss=inf"}), "train/rank1:3:step=1299 loss=inf\n");
}

TEST_F(First, ALineIsAsOldAsTheLastRecordThatDrewOnIt) {
  Trainer redrawn("a");
  Trainer plain("b");
  Trainer unfinished("c");
  redrawn.write("bar: fine\n");
  unfinished.write("bar: na\x1b[31mn");
  plain.write("bar: nan\n");
  redrawn.write("\x1b[Abar: nan \n");
  unfinished.write("\nlater\n");
  EXPECT_EQ(first({"nan"}), "c:1:bar: nan\n");
  EXPECT_EQ(first({"nan", "a", "b"}), "b:1:bar: nan\n");
}

TEST_F(First, AGapBeforeTheMatchIsToldAndOneAfterItIsNot) {
  Trainer log("log");
  log.write("fine\n");
  log.drop();
  log.write("bad\n");
  log.drop();
  log.write("bad again\n");
  const Outcome outcome = perdix({"grep", "--first", "bad"});
  EXPECT_EQ(outcome.out, "log:2:bad\n");
  EXPECT_EQ(outcome.err, "perdix: log: 1 record (5 bytes) dropped\n");
}

TEST_F(First, ALineThatIsHeldInPiecesMatchesWholeInTheLastOfManyStreams) {
  Producer producer;
  const std::string line = "start" + std::string(70'000, 'x') + "end\n";
  producer.open("z").write("\n" + line);
  for (int i = 0; i < 130; ++i) producer.open("agent" + std::to_string(i)).write("startend\n");
  EXPECT_TRUE(first({"^startx*end$"}) == "z:2:" + line);
}

TEST_F(First, AnEarlierRunIsAnotherJob) {
  Trainer("train/rank0").loss(500, NAN);
  ASSERT_TRUE(eventually([] { return listing("train/rank0").at("state") == "lost"; }));
  Trainer zero("train/rank0");
  Trainer one("train/rank1");
  zero.loss(3, NAN);
  one.loss(2, NAN);
  EXPECT_EQ(first({"nan"}), "train/rank1:1:step=2 loss=nan\n");
  EXPECT_EQ(first({"-a", "nan"}), "train/rank0@1:1:step=500 loss=nan\n");
}

TEST_F(First, RanksOnSeveralHostsAreOneJob) {
  for (const int node : {0, 1}) {
    set_variable("PERDIX_HOST", "node" + std::to_string(node));
    {
      Trainer rank("train/rank" + std::to_string(node));
      rank.loss(8 - node, NAN);
      await_stream("train");
    }
    output_of({"stop", "--force"});
  }
  EXPECT_EQ(first({"--host", "node*", "nan", "train"}), "node1/train/rank1:1:step=7 loss=nan\n");
}

}  // namespace
}  // namespace perdix::test
