// Faults that other tools have, with the real programs in real tmux.
#include "overview/watching.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using Cases = Watching;

TEST_F(Cases, ABarThatIsRedrawnTenThousandTimesIsOneRow) {
  Producer producer;
  const Stream bar = producer.open("bar");
  const Stream other = producer.open("other");
  attach();
  press({"3"});
  shows("no lines yet");
  for (int thousand = 0; thousand < 10; ++thousand) {
    std::string steps;
    for (int i = 1; i <= 1000; ++i) steps += "\rat " + std::to_string((thousand * 1000) + i);
    bar.write(steps);
    other.write("between\n");
    EXPECT_EQ(count_of(shows("bar +│ at " + std::to_string(thousand + 1) + "000\n"), "│ at "), 1);
  }
  bar.write("\nthe end\n");
  EXPECT_EQ(count_of(shows("the end"), "│ at "), 1);
  press({"2"});
  EXPECT_EQ(count_of(shows("━ bar"), "at "), 1);
  press({"Enter"});
  shows(" bar  live[^\n]*\nat 10000\nthe end\n\n");
}

TEST_F(Cases, FoldingNeverHidesDifferingNumbers) {
  Producer producer;
  std::vector<Stream> ranks;
  for (int rank = 0; rank < 8; ++rank) {
    ranks.push_back(producer.open("train/rank" + std::to_string(rank)));
    ranks.back().write(rank == 5 ? "step 7 loss 9.80\n" : "step 7 loss 0.31\n");
  }
  attach({"train"});
  press({"3"});
  EXPECT_EQ(count_of(shows("rank7 │"), "step 7"), 8);
  press({"z"});
  const std::string screen = shows("folded");
  EXPECT_THAT(screen, ContainsRegex("×7 +│ step 7 loss 0.31\n +│ train/rank\\{0-4,6,7\\}\n"));
  EXPECT_THAT(screen, ContainsRegex("train/rank5 +│ step 7 loss 9.80\n"));
  EXPECT_EQ(count_of(screen, "step 7"), 2);
}

TEST_F(Cases, TheSameErrorFromTwoHostsShowsEachHostAndRank) {
  Producer producer;
  std::vector<Stream> ranks;
  for (int rank = 0; rank < 8; ++rank) {
    ranks.push_back(producer.open("rank" + std::to_string(rank), {{"host", rank < 4 ? "node1" : "node2"}}));
    ranks.back().write("NCCL timed out\n", Level::error);
  }
  attach();
  press({"3"});
  for (int rank = 0; rank < 8; ++rank) {
    shows((rank < 4 ? "node1 rank" : "node2 rank") + std::to_string(rank) + " │ error: NCCL timed out");
  }
  press({"z"});
  EXPECT_EQ(count_of(shows(HasSubstr("node1 rank{0-3}, node2 rank{4-7}")), "NCCL"), 1);
}

TEST_F(Cases, RedThatOneStreamOpensStaysOffAnother) {
  Producer producer;
  const Stream a = producer.open("a");
  const Stream b = producer.open("b");
  attach();
  press({"3"});
  shows("no lines yet");
  a.write("\x1b[31mA1\n");
  b.write("B1\n");
  a.write("A2\n");
  b.write("B2\n");
  a.write("A3\x1b[0m\nA4\n");
  shows("A4");
  for (const char* red : {"A1", "A2", "A3"}) EXPECT_THAT(styled_row(red), HasSubstr(std::string("\x1b[31m") + red));
  for (const char* plain : {"B1", "B2", "A4"}) EXPECT_THAT(styled_row(plain), Not(HasSubstr("\x1b[31m")));
}

TEST_F(Cases, ARestlessProgramCostsOnlyItsChangedCellsSixtyTimesASecond) {
  // It repaints as fast as a shell can, with one cell that changes.
  start_job("restless", R"(stty -echo; printf '\e[?1049hREADY\n#\e[9b'; read -r
    for ((i = 0; i < 20000; i++)); do printf '\e[HSTEADY\e[2;77H%d' $((i % 10)); done; printf '\e[3;1HFINISHED'; read -r)");
  Process view(command({"attach"}), Process::Io::terminal, {"NO_COLOR=1"});
  view.send("2");
  // Only the job's screen, and not its last lines, shows the repeated character.
  view.await("━");
  const std::size_t before = view.await("########").size();
  const auto began = std::chrono::steady_clock::now();
  output_of({"send", "restless", "--key", "Enter"});
  const std::string sent = view.await("FINISHED").substr(before);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;

  const std::size_t frames = count_of(sent, "\x1b[77G") + count_of(sent, "\x1b[4;77H");
  const auto max_frames = static_cast<std::size_t>(elapsed.count() * 60) + 2;
  EXPECT_GE(frames, 1);
  EXPECT_LE(frames, max_frames);
  EXPECT_LE(sent.size(), 400 + (20 * max_frames) + (200 * static_cast<std::size_t>(elapsed.count())));
  EXPECT_EQ(count_of(sent, "STEADY"), 1);
  EXPECT_THAT(sent, Not(HasSubstr("\x1b[2J")));
}

TEST_F(Cases, ABellOrANotificationFlagsAJobUntilItIsLookedAt) {
  const std::pair<std::string, std::string> calls[] = {
      {"bel", R"(\a)"}, {"osc777", R"(\e]777;notify;Agent;may I?\e\\)"}, {"osc9", R"(\e]9;review me\a)"}};
  for (const auto& [name, call] : calls) start_job(name, "echo working; read -r; printf '" + call + "'; exec cat");
  attach();
  shows(AllOf(HasSubstr("3 live"), Not(ContainsRegex("![bo]"))));
  for (const auto& [name, call] : calls) output_of({"send", name, "--key", "Enter"});
  shows("!bel .*!osc9 [^\n]*review me.*!osc777 [^\n]*may I\\?");
  press({"a", "a"});
  shows("›!osc777");
  EXPECT_EQ(listing("osc777").at("attention"), "true") << "a preview is no look";
  press({"Enter"});
  shows(Not(HasSubstr("LAST LINE")));
  press({"C-\\"});
  shows("!bel .*!osc9 .*› osc777 ");
  EXPECT_TRUE(eventually([&] { return listing("osc777").at("attention") == "false"; }));

  start_pane("other", 80, 24, command({"attach", "-r", "bel"}));
  screen_with("other", "working");
  tmux({"send-keys", "-t", "other", "x"});  // No client is attached, so only a key shows that somebody is there.
  shows("\n  bel .*!osc9");
}

TEST_F(Cases, ThirtyTwoStreamsAreAllReadableInEightyByTwentyFour) {
  Producer producer;
  std::vector<Stream> agents;
  for (int i = 32; i-- > 0;) agents.push_back(producer.open("agent" + std::to_string(i)));
  attach();
  shows("32 live");
  for (int i = 0; i < 32; ++i) agents[31 - i].write("begun\n日本 e\u0301 task " + std::to_string(i) + "\n");
  const auto row = [](int i) {
    return "agent" + std::to_string(i) + " +(live|[0-9]+s) +[0-9-]+ +2 日本 e\u0301 task " + std::to_string(i);
  };
  std::string table;
  for (int i = 0; i < 16; ++i) table += "[^\n]* " + row(i) + " *│ " + row(i + 16) + "\n";
  shows(table);
  press({"2"});
  shows("page 1/6.*\n日本 e\u0301 task 0 {26}│日本 e\u0301 task 1\n");
}

TEST_F(Cases, AThousandStreamsCanBePagedSearchedAndFiltered) {
  Producer producer;
  std::vector<Stream> streams;
  for (int i = 0; i < 1000; ++i) {
    streams.push_back(producer.open("w" + std::to_string(i)));
    streams.back().write(i == 777 ? "the odd one\n" : "fine\n");
  }
  attach();
  shows("page 1/24 +1000 live");
  press({"End"});
  shows("› w999 [^\n]* fine");
  press({"/", "odd", "Enter"});
  shows("› w777 ");
  press({"Escape", "2"});
  shows("page 130/167");
  press({"f", "w77[67]", "Enter"});
  EXPECT_EQ(count_of(shows("filter w77.67.  .*q quit"), " w77"), 3) << "the filter and two tiles";
}

}  // namespace
}  // namespace perdix::test
