#include <perdix/error.hpp>

#include "curves/tables.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST_F(Tables, ARecordWithNoStepJoinsItsOwnStreamsLatest) {
  const std::size_t second = open("r10");
  const std::size_t first = open("r2");
  write(first, {at_step(5), {"a", 0.5}});
  write(second, {at_step(9), {"a", 1.5}});
  write(first, {{"b", 2.5}});
  write(first, {at_step(6)});
  write(first, {{"b", 3.5}});
  EXPECT_EQ(csv(),
            "stream,run,time,step,a,b\n"
            "r2,1,1.000000,5,0.5,2.5\n"
            "r2,1,4.000000,6,,3.5\n"
            "r10,1,2.000000,9,1.5,\n");
}

TEST_F(Tables, AResumedRunKeepsBothValuesOfAStepAndALateMetricFindsTheLastRow) {
  open("t");
  for (const int step : {1, 2, 3, 2}) write(0, {at_step(step), {"loss", static_cast<double>(records_) + 0.5}});
  write(0, {{"loss", 9.5}});
  write(0, {at_step(3), {"val", 0.25}});
  write(0, {at_step(1), {"val", 0.75}});
  write(0, {at_step(2), {"val", 0.5}});
  write(0, {at_step(1), {"val", 1.5}});
  EXPECT_EQ(csv(),
            "stream,run,time,step,loss,val\n"
            "t,1,1.000000,1,0.5,0.75\n"
            "t,1,2.000000,2,1.5,\n"
            "t,1,3.000000,3,2.5,0.25\n"
            "t,1,4.000000,2,3.5,\n"
            "t,1,5.000000,2,9.5,0.5\n"
            "t,1,9.000000,1,,1.5\n");
}

TEST_F(Tables, WithNoStepEachMetricIsCountedUntilTheFirstStepTakesThemAll) {
  open("t");
  write(0, {{"a", 0.5}});
  write(0, {{"a", 1.5}});
  write(0, {{"b", 2.5}});
  EXPECT_EQ(csv(), "stream,run,time,step,a,b\nt,1,1.000000,0,0.5,2.5\nt,1,2.000000,1,1.5,\n");
  write(0, {at_step(-7), {"a", 3.5}});
  EXPECT_EQ(csv(), "stream,run,time,step,a,b\nt,1,1.000000,-7,0.5,2.5\nt,1,2.000000,-7,1.5,\nt,1,4.000000,-7,3.5,\n");
}

TEST_F(Tables, AStepThatIsNoIntegerIsKeptAsAMetric) {
  open("t");
  write(0, {{"step", 4.0}, {"a", 0.5}});
  write(0, {{"step", 4.5}, {"a", 1.5}});
  EXPECT_EQ(csv(), "stream,run,time,step,a,metric.step\nt,1,1.000000,4,0.5,\nt,1,2.000000,4,1.5,4.5\n");
}

TEST_F(Tables, AChoiceGivesTheColumnsTheirOrderAndLeavesOtherRowsOut) {
  table_ = metrics::Table({"c", "b", "c"});
  open("t");
  write(0, {at_step(1), {"a", 0.5}});
  write(0, {at_step(2), {"a", 0.5}});
  write(0, {{"b", 1.5}, {"c", 2.5}});
  table_.require_metrics();
  EXPECT_EQ(csv(), "stream,run,time,step,c,b\nt,1,3.000000,2,2.5,1.5\n");
}

TEST_F(Tables, AMisspeltMetricIsRefusedWithTheRealOnes) {
  table_ = metrics::Table({"lr", "lose"});
  open("t");
  const auto require = [this] { table_.require_metrics(); };
  EXPECT_THAT(require, ThrowsMessage<Error>(HasSubstr("'t' has no metrics")));
  write(0, {at_step(1), {"loss", 0.5}, {"lr", 0.5}});
  EXPECT_THAT(require, ThrowsMessage<Error>(
                           HasSubstr("no metric is called 'lose' (did you mean 'loss'?); there are 'loss', 'lr'")));
}

TEST_F(Tables, GapsAreSummedByStreamAndReason) {
  open("t", 1);
  open("t", 2);
  table_.add_gap(0, {"expired", {7, 70}});
  write(1, {at_step(40), {"a", 0.5}});
  table_.add_gap(1, {"dropped", {1, 10}});
  table_.add_gap(1, {streams::kEarlyNotice});
  write(1, {at_step(50), {"a", 0.5}});
  table_.add_gap(1, {"dropped", {2, 20}});
  EXPECT_THAT(table_.gap_messages(), ElementsAre("t@1: 7 records (70 bytes) expired",
                                                 "t@2: 3 records (30 bytes) dropped in 2 places, first after step 40"));
}

}  // namespace
}  // namespace perdix::test
