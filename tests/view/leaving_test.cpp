#include <fcntl.h>
#include <termios.h>

#include <csignal>

#include "view/fixture.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kModes =
    "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{keypad_flag} #{mouse_button_flag} #{mouse_sgr_flag}";

/// A viewer that a shell runs in a pane, of a job that set its modes long ago.
class Leaving : public View {
 protected:
  void SetUp() override {
    start_job(R"(stty raw -echo; printf '\033[?25l\033[?1h\033=\033[?1002;1006;2004h\033[31m'
                 yes $(seq -s, 30) | head -c 600000; printf '\r\nready'; exec cat >typed)");
    await_output("ready");
    start_pane("pane", 80, 24,
               {"sh", "-c", R"(cd "$HOME"; ulimit -c 0; echo before; stty -g >found
                  sh -c 'echo $$ >pid; exec "$0" attach job' "$0"
                  status=$?; stty -g >left; echo "after $status"; exec cat >pasted)",
                program("perdix")});
    screen_with("pane", "ready");
    EXPECT_EQ(pane_state("pane", kModes), "1 0 1 1 1 1");
  }

  void expect_as_found(int status) {
    EXPECT_THAT(screen_with("pane", "after " + std::to_string(status) + "\n"), StartsWith("before\n"));
    EXPECT_EQ(pane_state("pane", kModes), "0 1 0 0 0 0");
    EXPECT_EQ(pane_state("pane", "#{wrap_flag}"), "1");
    EXPECT_THAT(tmux({"capture-pane", "-p", "-e", "-t", "pane"}), testing::Not(HasSubstr("\x1b")));
    EXPECT_EQ(file("left"), file("found"));
    tmux({"set-buffer", "text\n", ";", "paste-buffer", "-p", "-t", "pane"});
    expect_soon([this] { return file("pasted"); }, "text\n");
  }

  void expect_as_found_after(int signal) {
    kill(std::stoi(file("pid")), signal);
    expect_as_found(128 + signal);
  }
};

TEST_F(Leaving, DetachingLeavesTheTerminalAsItWasFoundAndTheJobRunning) {
  press("pane", "C-\\");
  expect_as_found(0);
  EXPECT_EQ(trimmed_screen("pane"), "before\nafter 0\ntext\n");
  EXPECT_EQ(listing("job").at("state"), "live");
}

TEST_F(Leaving, AHangUpLeavesTheTerminalAsItWasFound) { expect_as_found_after(SIGHUP); }
TEST_F(Leaving, AnInterruptLeavesTheTerminalAsItWasFound) { expect_as_found_after(SIGINT); }
TEST_F(Leaving, AQuitLeavesTheTerminalAsItWasFound) { expect_as_found_after(SIGQUIT); }
TEST_F(Leaving, ATerminationLeavesTheTerminalAsItWasFound) { expect_as_found_after(SIGTERM); }

TEST_F(Leaving, TheViewOutlivesTheDaemon) {
  kill_daemon();
  press("pane", "x");
  expect_typed("x");
  output_of({"kill", "-s", "KILL", "job"});
  screen_with("pane", "job killed");
  press("pane", "q");
  expect_as_found(0);
}

TEST_F(Leaving, StoppingTheDaemonLeavesTheTerminalAsItWasFound) {
  {
    // Otherwise it might see the job's end first, and stay to show that.
    const Frozen viewer(std::stoi(file("pid")));
    kill_daemon();
    output_of({"ls"});
    output_of({"stop", "--force"});
  }
  expect_as_found(1);
  EXPECT_THAT(screen("pane"), HasSubstr("perdix: perdixd was stopped"));
}

TEST_F(View, EveryFormOfTheDetachKeyDetachesAndNoneReachesTheJob) {
  start_recorder();
  for (const std::string form : {"\x1c", "\x1b[92;5u", "\x1b[27;5;92~"}) {
    Process viewer(command({"attach", "job"}), Process::Io::terminal);
    viewer.await("ready");
    viewer.send("a" + form);
    EXPECT_EQ(viewer.finish().status, 0);
  }
  expect_typed("aaa");
}

TEST_F(View, AnotherDetachKeyLetsTheUsualOneThrough) {
  start_recorder();
  Process viewer(command({"attach", "job"}), Process::Io::terminal, {"PERDIX_DETACH_KEY=C-b"});
  viewer.await("Ctrl-b leaves");
  viewer.send("\x1c\x02");
  EXPECT_EQ(viewer.finish().status, 0);
  expect_typed("\x1c");
}

TEST_F(View, KeyboardModesAreSetAndTakenBackOnTheAlternateScreen) {
  start_recorder(R"(\033[>1u\033[>4;2m)");
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  viewer.await("ready");
  viewer.send("\x1b[92;5u");
  const std::string written = viewer.finish().out;
  std::size_t at = 0;
  for (const char* escape : {"[?1049h", "[>4;2m", "[>1u", "[>4;0m", "[<1u", "[?1049l"}) {
    at = written.find(escape, at);
    EXPECT_NE(at, std::string::npos) << escape;
  }
}

TEST_F(View, ASignalEndsAViewerWhoseTerminalTakesNothing) {
  start_job("echo ready; read go; echo more; exec cat");
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  viewer.await("ready");
  const os::Fd terminal(open(ptsname(viewer.terminal()), O_RDWR | O_NOCTTY | O_CLOEXEC));
  ASSERT_EQ(tcflow(terminal.get(), TCOOFF), 0);
  viewer.send("\r");
  await_output("more");
  viewer.signal(SIGTERM);
  termios modes{};
  EXPECT_TRUE(eventually([&] { return tcgetattr(terminal.get(), &modes) == 0 && (modes.c_lflag & ECHO) != 0; }));
}

TEST_F(View, AViewerEndsWhenItsTerminalIsClosed) {
  start_recorder();
  attach("pane", 80, 24);
  screen_with("pane", "ready");
  EXPECT_EQ(status().at("clients"), "1");
  tmux({"kill-session", "-t", "pane"});
  expect_soon([] { return status().at("clients"); }, "0");
  EXPECT_EQ(listing("job").at("state"), "live");
}

TEST_F(View, AJobsLastScreenAndStatusStayUntilTheUserLeaves) {
  start_job("echo ready; read line; echo last words; exit 3");
  attach("during", 80, 24);
  screen_with("during", "ready");
  press("during", "Enter");
  EXPECT_THAT(screen_with("during", "job ended with status 3"), HasSubstr("last words"));
  attach("after", 80, 24);
  EXPECT_THAT(screen_with("after", "job ended with status 3"), HasSubstr("last words"));
  press("during", "q");
  press("after", "C-\\");
  screen_with("during", "left with 0");
  screen_with("after", "left with 0");
}

TEST_F(View, AViewerInTheBackgroundRefusesAndPaintsNothing) {
  start_recorder();
  start_pane("pane", 120, 24,
             {"sh", "-mc", R"("$0" attach job & wait $!; echo "after $?"; exec cat)", program("perdix")});
  EXPECT_THAT(screen_with("pane", "after 1"), StartsWith("perdix: this view cannot run in the background"));
}

TEST_F(View, AStoppedViewerGivesTheTerminalBackUntilItGoesOn) {
  start_recorder(R"(\033[?25l\033[?1h\033=\033[?1002;1006h)");
  start_pane("pane", 80, 24,
             {"sh", "-mc", R"(cd "$HOME"; echo before; stty -g >found
                  sh -c 'echo $$ >pid; exec "$0" attach job' "$0"
                  stty -g >left; echo halted; read go; fg; echo "after $?"; exec cat)",
              program("perdix")});
  screen_with("pane", "ready");
  kill(std::stoi(file("pid")), SIGTSTP);
  EXPECT_THAT(screen_with("pane", "halted\n"), StartsWith("before\n"));
  EXPECT_EQ(pane_state("pane", kModes), "0 1 0 0 0 0");
  EXPECT_EQ(file("left"), file("found"));
  press("pane", "Enter");
  screen_with("pane", "ready");
  expect_state("pane", kModes, "1 0 1 1 1 1");
  press("pane", "x");
  expect_typed("x");
  press("pane", "C-\\");
  screen_with("pane", "after 0");
  EXPECT_EQ(pane_state("pane", kModes), "0 1 0 0 0 0");
}

}  // namespace
}  // namespace perdix::test
