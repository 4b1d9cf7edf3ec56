// Metrics and alarms in real tmux.
#include "alarms/trainer.hpp"
#include "overview/watching.hpp"
#include "tmux/plugin.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using Shown = Watching;

TEST_F(Shown, AMetricGrowsInTheListATileAndAZoomAndAGapIsFaint) {
  Trainer train("train");
  train.print("{rate=} {loss=}\n", {0.5, 8});
  attach();
  shows("loss.*train +live .* 8 ▁");
  train.loss(1, 1);
  train.loss(2, NAN);
  train.drop();
  train.loss(3, 5);
  shows("train +live .* 5 █▁×▅");
  EXPECT_THAT(styled_row("█▁×▅"), testing::ContainsRegex("×[^▅]*[[;]2m[^▅]*▅"));
  press({"2"});
  shows(AllOf(Not(HasSubstr("LAST LINE")), HasSubstr("live loss 5 █▁×▅")));
  press({"Enter"});
  shows("^ train  live loss 5 █▁×▅");
}

TEST_F(Shown, AFlagChoosesTheMetric) {
  Trainer train("train");
  train.print("{rate=} {loss=}\n", {0.5, 8});
  attach({"--metric", "rate"});
  shows("rate.*train +live .* 0.5 ▁");
}

TEST_F(Shown, TheEarliestAlarmIsNamedLongAfterwardsAndOnceItsFlagIsCleared) {
  Trainer zero("train/rank0");
  Trainer one("train/rank1");
  Trainer two("train/rank2");
  zero.loss(1208, NAN);
  two.finding(1207, "the output of mlp");
  for (int line = 0; line < 1000; ++line) two.write(std::string(999, '.') + "\n");
  const std::string named = "first of 2  train/rank2 step 1207: first non-finite value in the output of mlp";
  attach();
  shows(named);
  press({"a"});
  shows("›!train/rank2");
  press({"M"});
  shows(AllOf(HasSubstr(named), Not(HasSubstr("attention"))));
  ASSERT_TRUE(eventually([] { return listing("train/rank2").at("attention") == "false"; }));

  start_pane("later", 80, 24, command({"attach"}));
  EXPECT_THAT(screen_with("later", named), Not(HasSubstr("attention")));
  one.loss(1206, INFINITY);
  shows("first of 3  train/rank1 step 1206: loss is inf");
}

TEST_F(Plugin, LsTheSegmentAndThePickerShowTheFlagOfAStreamThatIsNoJob) {
  attach();
  Trainer train("train");
  train.loss(7, NAN);
  train.write("later\n");
  EXPECT_THAT(output_of({"ls"}), testing::ContainsRegex("train +live !"));
  expect_status_line(HasSubstr("! train  clock"));
  open_picker();
  EXPECT_THAT(screen_with("user", "is nan"), testing::ContainsRegex("! train .*step 7: loss is nan"));
  leave_picker({"C-t"});
  expect_status_line(HasSubstr("    clock"));
}

}  // namespace
}  // namespace perdix::test
