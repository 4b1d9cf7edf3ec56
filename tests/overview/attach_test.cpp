#include <sys/syscall.h>
#include <termios.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>

#include "overview/watching.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using Attach = Watching;

constexpr const char* kTellsItsSize = R"sh(while read -r line; do echo "$line: $(stty size)"; done)sh";

TEST_F(Attach, ZoomsIntoAJobAndComesBackWhileATileNeverResizesIt) {
  start_job("job", kTellsItsSize);
  attach();
  press({"2"});
  shows("━ job");
  output_of({"send", "job", "tiled", "--enter"});
  shows("tiled: 40 120");
  press({"Enter", "q typed at once", "Enter"});
  shows(AllOf(HasSubstr("q typed at once: 24 80"), Not(HasSubstr("2:tiles"))));
  press({"C-\\"});
  EXPECT_THAT(shows("2:tiles.*q typed at once: 24 80"), Not(HasSubstr(" new ")));
  press({"q"});
  expect_to_leave();
  EXPECT_EQ(listing("job").at("state"), "live");
}

TEST_F(Attach, ATokenStreamsPaceIsWhatLsSaysAlsoAfterASkipOverItsFirstToken) {
  Producer producer({.patience = kDeadline});
  const std::string model =
      R"({"type": "BPE", "merges": [], "vocab": {"!": 0, ")" + std::string(1000, 'x') + R"(": 1}})";
  TokenBatch batch(producer, Vocabulary::from_text(R"({"decoder": {"type": "ByteLevel"}, "model": )" + model + "}"), 1);
  Stream chat = producer.open("chat");
  const Writer out = chat.writer();
  batch.assign(0, std::move(chat));
  attach();
  shows("TOK/S.*chat +live");
  {
    const Frozen stalled(viewer());
    for (int i = 1; i <= 200; ++i) {
      PERDIX_PRINTF(out, "%s\n", std::string(20'000, 'p').c_str());
      if (i % 20 == 0) listing("chat");  // The daemon fills the viewer's socket meanwhile.
    }
    batch.emit(0, 1);
    listing("chat");
    for (int i = 0; i < 4000; ++i) batch.emit(0, 1);
    listing("chat");
  }
  const auto listed = [](std::size_t column) {
    std::istringstream row(split_lines(output_of({"ls"})).at(1));
    return std::vector<std::string>(std::istream_iterator<std::string>(row), {}).at(column);
  };
  shows("chat +live +[0-9.kM]+ +" + listed(6) + " ");
  batch.emit(0, 0);
  batch.close();
  shows("chat +ended +" + listed(5) + " +" + listed(6) + " ");
}

TEST_F(Attach, ReadOnlySendsNoKeysOrSizes) {
  start_job("job", std::string("echo begun; ") + kTellsItsSize);
  attach({"-r"});
  shows("job +live");
  press({"Enter", "unheard", "Enter"});
  shows("read-only");
  output_of({"send", "job", "sent", "--enter"});
  EXPECT_THAT(shows("sent: 40 120"), Not(HasSubstr("unheard")));
}

TEST_F(Attach, AJobsScrollBackIsOneKeyAway) {
  start_job("job", "seq -f 'line %g' 500; exec cat");
  attach();
  shows("line 500");
  press({"s"});
  shows(" job  live.*line 500");
  press({"Home"});
  shows("\nline 1\nline 2\n");
}

TEST_F(Attach, ScrollBackReachesAStreamsFirstLine) {
  std::string lines;
  for (int i = 1; i <= 3000; ++i) lines += "line " + std::to_string(i) + std::string(990, ' ') + "\n";
  output_of({"pipe", "log"}, lines);
  attach({"log"});
  shows("line 3000\n\\* ended");
  press({"/", "line 1001", "Enter"});
  shows("\nline 1000\nline 1001\n");
  press({"Home"});
  shows("\nline 1\nline 2\n");
  press({"q"});
  expect_to_leave();
}

TEST_F(Attach, WaitsForANameAndKeepsTheJobsLastScreen) {
  attach({"late"});
  shows("waiting for late");
  start_job("late", R"(echo ready; read -r word; echo "got $word"; exit 3)");
  shows(AllOf(HasSubstr("ready"), Not(HasSubstr("1:list"))));
  press({"this", "Enter"});
  shows("got this.*status 3");
  press({"q"});
  expect_to_leave();
}

TEST_F(Attach, FollowsEndsNewRunsRemovalsAndANewDaemon) {
  attach({"g"});
  start_job("g/job", "echo first; exit 3");
  shows("g/job +exit 3 [^\n]*first");
  start_job("g/job", "echo second");
  EXPECT_THAT(shows("g/job +done [^\n]*second"), Not(HasSubstr("exit 3")));
  kill_daemon();
  output_of({"pipe", "g/later"}, "after the daemon\n");
  shows("g/later +ended [^\n]*after the daemon");
  output_of({"rm", "g/job"});
  shows(Not(HasSubstr("g/job")));
}

TEST_F(Attach, SkipsAheadInAFloodWhileHistoryKeepsAll) {
  Producer producer;
  const Stream flood = producer.open("flood");
  Process view(command({"attach"}), Process::Io::terminal, {"NO_COLOR=1"});
  view.send("3");
  view.await("no lines yet");
  const std::string piece = std::string(1023, 'x') + '\n';
  {
    const Frozen slow(view.pid());
    for (int i = 0; i < 8192; ++i) flood.write(piece);
    flood.write("LASTWORD\n");
    producer.flush();
  }
  view.await("LASTWORD");
  view.send("e");  // No filter hides a gap.
  view.await("skipped");
  EXPECT_EQ(raw("flood").size(), (8192 * 1024) + 9);
}

TEST_F(Attach, HighlightsComeFromFlagsTheEnvironmentOrTheFileAndShowWithoutColour) {
  output_of({"pipe", "s"}, "so \x1b[32mgreen\x1b[0m and alpha and gamma\n");
  const auto first_frame = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"attach", "s"});
    Process view(command(arguments), Process::Io::terminal, {"NO_COLOR=1"});
    return view.await("* ended");
  };
  std::ofstream(folder() / "config") << "[attach]\nhighlight = ['gre+n']\n";
  set_variable("PERDIX_CONFIG", folder() / "config");
  EXPECT_THAT(first_frame({}), HasSubstr("\x1b[1;7mgreen"));
  set_variable("PERDIX_HIGHLIGHT", "gam+a");
  const std::string by_flags = first_frame({"--highlight", "al.ha", "--highlight", "gre+n"});
  EXPECT_THAT(by_flags, AllOf(HasSubstr("\x1b[1;7malpha"), HasSubstr("\x1b[1;7mgreen"), Not(HasSubstr("7mgamma"))));
  EXPECT_THAT(by_flags, Not(ContainsRegex("[[;][349][0-8](;[0-9]+)*m")));
  EXPECT_THAT(first_frame({}), HasSubstr("\x1b[1;7mgamma"));

  const Outcome refused = perdix({"attach", "--highlight", "(a"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("not a regular expression"));
}

TEST_F(Attach, FollowsTheWindowDownToOneCell) {
  output_of({"pipe", "s"}, "text\n");
  attach();
  shows("s +ended");
  tmux({"resize-window", "-t", "view", "-x", "1", "-y", "1"});
  shows(testing::Eq("›\n"));
  press({"2", "3", "?", "q", "1"});
  tmux({"resize-window", "-t", "view", "-x", "100", "-y", "10"});
  EXPECT_EQ(split_lines(shows("s +ended.*q quit\n$")).size(), 10);
}

TEST_F(Attach, SleepsWithNoTimeOutOnceOnlyTheQuietTimeChanges) {
  start_job("job", "echo hello; exec cat");
  attach();
  shows("hello.*hello");
  output_of({"send", "job", "more", "--enter"});
  shows("job +live +[0-9]+ ");
  shows("job +live +- ");
  // The third argument of the ppoll that it is in: a null time-out.
  const std::string call = "/proc/" + std::to_string(viewer()) + "/syscall";
  if (std::string word; !(std::ifstream(call) >> word)) GTEST_SKIP() << "cannot read " << call;
  EXPECT_TRUE(eventually([&] {
    std::string words[4];
    std::ifstream(call) >> words[0] >> words[1] >> words[2] >> words[3];
    return words[0] == std::to_string(SYS_ppoll) && words[3] == "0x0";
  }));
}

TEST_F(Attach, LeavesTheTerminalAsItWasFound) {
  output_of({"pipe", "s"}, "earlier\n");
  const auto local_modes = [](const Process& process) {
    termios modes{};
    tcgetattr(process.terminal(), &modes);
    return modes.c_lflag & (ECHO | ICANON | ISIG);
  };
  for (const int signal : {0, SIGTERM}) {
    Process view(command({"attach"}), Process::Io::terminal);
    view.await("earlier");
    EXPECT_EQ(local_modes(view), 0);
    if (signal == 0) view.send("\x1c");
    view.signal(signal);
    const Outcome outcome = view.finish();
    EXPECT_EQ(outcome.status, signal == 0 ? 0 : 128 + signal);
    EXPECT_THAT(outcome.out, ContainsRegex("\\?2004l.*\\?25h.*\\?1049l$"));
    EXPECT_EQ(local_modes(view), ECHO | ICANON | ISIG);
  }
  Process typed_ahead(command({"attach", "s"}), Process::Io::terminal);
  typed_ahead.send("q");
  EXPECT_EQ(typed_ahead.finish().status, 0);
  EXPECT_THAT(perdix({"attach"}).err, HasSubstr("needs a terminal"));
}

TEST_F(Attach, FindsTheRankThatFailedFirstAmongManyEnded) {
  start_job("train/first", R"(printf 'diverged\a\n'; exit 1)");
  perdix({"wait", "train/first"});
  {
    Producer producer;
    for (int i = 0; i < 31; ++i) producer.open("train/rank" + std::to_string(i)).write("peer gone\n");
  }
  output_of({"cat", "-f", "train"});
  attach({"train"}, 100, 40);
  EXPECT_THAT(shows("31 ended.*!train/first +exit 1 [^\n]*diverged"), Not(HasSubstr("left out")));
  tmux({"rename-session", "-t", "view", "earlier"});
  attach({}, 100, 40);
  shows("20 ended.*!train/first +exit 1 [^\n]*diverged.*may be left out");
}

TEST_F(Attach, AJobThatFillsTheTerminalStaysOnItsRun) {
  start_job("job", "echo first; exit 3");
  attach({"job"});
  shows("first.*status 3");
  start_job("job", "echo second; exec cat");
  press({"q"});  // The new run would take it as text.
  expect_to_leave();
}

}  // namespace
}  // namespace perdix::test
