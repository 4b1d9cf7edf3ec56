// The real `perdix plot` and `perdix export`.
#include <perdix/perdix.h>

#include <array>
#include <cmath>

#include "daemon/peers.hpp"
#include "producer/arrays_record.hpp"
#include "support/tmux.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class CurveCommands : public TmuxSandbox {
 protected:
  static void write(const Stream& stream, std::int64_t step, double loss) {
    const std::array<producer::Array, 2> arrays{
        {{.data = &step, .code = PERDIX_TYPE_INT, .bits = 64}, {.data = &loss, .code = PERDIX_TYPE_FLOAT, .bits = 64}}};
    producer::ArraysRecord("{step=} {loss=}\n", arrays).write(stream, Level::info, Role::none);
  }

  Stream open(const std::string& name) {
    Stream stream = producer_.open(name);
    await_stream(name);
    return stream;
  }

  /// The shell says how the command ended, and whether the terminal's modes are as before.
  void follow_in_pane(const std::string& name) const {
    start_pane(
        "p", 70, 20,
        {"sh", "-c", R"(was=$(stty -g); "$0" plot -f "$1"; s=$?; [ "$was" = `stty -g` ] && printf "left: $s"; read x)",
         program("perdix"), name});
  }

  Producer producer_;
};

TEST_F(CurveCommands, BothTakeSeveralRunsFromTheDaemonOrAHostsFolder) {
  for (const double loss : {0.25, 0.75}) {
    const Stream stream = open("train");
    stream.write("no metric\n");
    write(stream, 3, loss);
  }
  ASSERT_TRUE(producer_.close());
  const std::string csv = output_of({"export", "train@*"});
  EXPECT_THAT(csv,
              testing::MatchesRegex("stream,run,time,step,loss\ntrain,1,[0-9.]+,3,0.25\ntrain,2,[0-9.]+,3,0.75\n"));
  const std::string plot = output_of({"plot", "--size", "50x12", "train@*"});
  EXPECT_THAT(plot, AllOf(StartsWith("loss  max 0.75 at step 3 in train@2"), EndsWith("a train@1   b train@2\n")));
  EXPECT_EQ(split_lines(plot).size(), 12);
  output_of({"stop"});
  EXPECT_EQ(output_of({"export", "--host", "test-host", "train@*"}), csv);
  EXPECT_EQ(output_of({"plot", "--size", "50x12", "--host", "test-host", "train@*"}), plot);
  EXPECT_EQ(perdix({"plot", "-f", "train", "--host", "test-host"}).status, 0);
}

TEST_F(CurveCommands, WhatCannotBeDoneIsRefusedWithItsCause) {
  write(open("train"), 1, 0.5);
  output_of({"pipe", "text"}, "loss=3\n");
  const std::vector<std::tuple<std::vector<std::string>, int, std::string>> cases{
      {{"plot", "train", "--metric", "loss", "--metric", "los"},
       1,
       "called 'los' (did you mean 'loss'?); there is 'loss'"},
      {{"export", "train", "--metric", "x"}, 1, "no metric is called 'x'; there is 'loss'"},
      {{"plot", "-f", "text"}, 1, "'text' has no metrics"},
      {{"export", "text"}, 1, "'text' has no metrics"},
      {{"plot", "-f", "trian"}, 1, "no stream matches 'trian'"},
      {{"plot", "train", "--metric", "step"}, 2, "'step' is the x axis"},
      {{"plot", "train", "--size", "80"}, 2, "'80' is not COLUMNSxROWS"},
      {{"plot", "train", "--size", "80x2"}, 2, "from 30x8"}};
  for (const auto& [arguments, status, words] : cases) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, status) << words;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(words));
  }
}

TEST_F(CurveCommands, AGapIsInThePlotAndOnExportsStandardError) {
  write(open("g/a"), 1, 0.5);
  Forger forger(78);
  forger.connect();
  forger.open(1, "g/b");
  forger.ring.write_control(records::FrameKind::drops, 1, os::bytes_of(ring::Drops{0, {1, 5}}));
  await_stream("g/b");
  const Outcome outcome = perdix({"export", "g"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "perdix: g/b: 1 record (5 bytes) dropped\n");
  EXPECT_THAT(output_of({"plot", "g"}), EndsWith("* g/b: 1 record (5 bytes) dropped\n"));
}

TEST_F(CurveCommands, FollowingIntoAPipeGivesOnePlotAtTheEnd) {
  Stream stream = open("train");
  write(stream, 1, 0.5);
  const std::string alone = status().at("clients");
  Process plot(command({"plot", "-f", "train"}));
  ASSERT_TRUE(eventually([&] { return status().at("clients") != alone; }));
  write(stream, 2, 0.25);
  stream.close();
  const Outcome outcome = plot.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, StartsWith("loss  last 0.25"));
  EXPECT_EQ(outcome.out, output_of({"plot", "train"}));
}

TEST_F(CurveCommands, FollowingRedrawsForNewStepsRanksAndSizesAndLeavesTheLastPlot) {
  Stream first = open("train/rank0");
  follow_in_pane("train");
  screen_with("p", "no metrics yet");
  EXPECT_EQ(pane_state("p", "#{alternate_on}"), "1");
  write(first, 1, 0.5);
  screen_with("p", "last 0.5");
  Stream second = open("train/rank1");
  write(second, 2, NAN);
  EXPECT_THAT(screen_with("p", "NaN first at step 2 in train/rank1"), HasSubstr("following 2 streams"));

  std::string wide_axis;
  for (int column = 0; column < 100; ++column) wide_axis += "─";
  tmux({"resize-window", "-t", "=p:", "-x", "120", "-y", "30"});
  screen_with("p", wide_axis);

  write(first, 3, 7);
  first.close();
  second.close();
  EXPECT_THAT(screen_with("p", "left: 0"), AllOf(StartsWith("loss  max 7 at step 3"), Not(HasSubstr("following"))));
  EXPECT_EQ(pane_state("p", "#{alternate_on} #{cursor_flag}"), "0 1");
}

TEST_F(CurveCommands, AKeyEndsFollowingAndLeavesThePlotSoFar) {
  const Stream stream = open("train");
  write(stream, 1, 0.5);
  for (const auto& [key, words] : {std::pair{"q", "left: 0"}, std::pair{"C-c", "left: 130"}}) {
    follow_in_pane("train");
    screen_with("p", "following 1 stream");
    tmux({"send-keys", "-t", "=p:", key});
    EXPECT_THAT(screen_with("p", words), HasSubstr("loss  last 0.5"));
    EXPECT_EQ(pane_state("p", "#{alternate_on} #{cursor_flag}"), "0 1");
    tmux({"rename-session", "-t", "=p", key});
  }
}

TEST_F(CurveCommands, ATerminalGetsColourUnlessItIsTurnedOff) {
  write(open("train"), 1, 0.5);
  set_variable("NO_COLOR", std::nullopt);
  EXPECT_THAT(Process(command({"plot", "train"}), Process::Io::terminal).finish().out, HasSubstr("38;5;"));
  EXPECT_THAT(Process(command({"plot", "train"}), Process::Io::terminal, {"NO_COLOR=1"}).finish().out,
              AllOf(HasSubstr("last 0.5"), Not(HasSubstr("\x1b"))));
}

}  // namespace
}  // namespace perdix::test
