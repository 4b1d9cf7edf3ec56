// Processes that a job leaves behind, and that still hold its output.
#include <fcntl.h>

#include <csignal>
#include <fstream>
#include <list>
#include <map>

#include "jobs/jobs.hpp"
#include "os/clock.hpp"
#include "os/pty.hpp"
#include "os/signals.hpp"

namespace perdix::test {
namespace {

using testing::IsSupersetOf;

enum class Way { detached, shown, piped_terminal, wrapped, wrapped_under_terminal };

// NOLINTNEXTLINE(misc-multiple-inheritance): it is how gtest adds a parameter to a fixture.
class Leftovers : public Jobs, public testing::WithParamInterface<Way> {
 protected:
  void SetUp() override { set_variable("GO", folder() / "go"); }
  void TearDown() override { perdix({"kill", "-s", "KILL", "**"}); }

  static bool is_wrapped() { return GetParam() == Way::wrapped || GetParam() == Way::wrapped_under_terminal; }

  /// Starts the job `j`, whose script may call `await_go`, from a shell that stays.
  Process& launch(const std::string& script) {
    const std::map<Way, std::string> lines{{Way::detached, R"("$0" run -d -n j bash -c "$1" && "$0" wait j 2>&1)"},
                                           {Way::shown, R"("$0" run -n j bash -c "$1")"},
                                           {Way::piped_terminal, R"("$0" run -t -n j bash -c "$1" </dev/null)"},
                                           {Way::wrapped, R"("$0" run -n j bash -c "$1")"},
                                           {Way::wrapped_under_terminal, R"("$0" run -n j bash -c "$1" </dev/null)"}};
    std::vector<std::string> line{"bash", "-c", lines.at(GetParam()) + R"(; echo "status $?."; read)",
                                  program("perdix"),
                                  R"(await_go() { until [ -e "$GO" ]; do sleep 0.02; done; }; )" + script};
    const bool has_terminal = GetParam() == Way::shown || GetParam() == Way::wrapped_under_terminal;
    if (!has_terminal) line.insert(line.begin(), "setsid");
    return shells_.emplace_back(line, has_terminal ? Process::Io::session : Process::Io::pipes);
  }

  /// Returns once the job has exited with 3 and its caller knows that.
  Process& leave(const std::string& script) {
    Process& shell = launch(script + "\nexit 3");
    shell.await("status 3.");
    return shell;
  }

  void go() const { std::ofstream(folder() / "go").close(); }

  /// Waits for the stream's end.
  static std::string all_of(const std::string& name) {
    std::string text = output_of({"cat", "-f", "--raw", name});
    std::erase(text, '\r');
    // With -t, the end of input is typed, and may be echoed.
    for (std::size_t at = 0; (at = text.find("^D\b\b")) != std::string::npos;) text.erase(at, 4);
    return text;
  }

 private:
  std::list<Process> shells_;
};

TEST_P(Leftovers, AFiltersLastLinesAreRecordedThoughTheStatusComesFirst) {
  Process& shell = leave("exec > >(await_go; cat) 2>&1; seq 1000; echo FATAL");
  EXPECT_EQ(await_end("j"), 3);
  EXPECT_THAT(listing("j"), IsSupersetOf(Fields{{"state", "live"}, {"exit", "3"}}));
  EXPECT_THAT(output_of({"ls"}), HasSubstr("exit 3, live"));
  go();
  EXPECT_EQ(all_of("j"), numbers(1000, "\n") + "FATAL\n");
  EXPECT_THAT(listing("j"), IsSupersetOf(Fields{{"state", "ended"}, {"exit", "3"}}));
  EXPECT_FALSE(listing("j").contains("reason"));
  if (GetParam() == Way::detached) shell.await("left processes behind");
  if (GetParam() == Way::shown || is_wrapped()) shell.await("FATAL");
}

TEST_P(Leftovers, OneThatNeverStopsWritingHoldsUpNoWait) {
  leave("while echo more; do sleep 0.01; done & echo own");
  EXPECT_EQ(await_end("j"), 3);
  EXPECT_EQ(await_text("j", "own"), "own");
  EXPECT_EQ(perdix({"wait", "j", "--idle", "600"}).status, 1);
  EXPECT_EQ(perdix({"wait", "j", "--attention"}).status, 1);
  EXPECT_THAT(perdix({"send", "j", "x"}).err, HasSubstr("has ended"));
}

TEST_P(Leftovers, KillEndsThemWhereverTheyHaveMoved) {
  leave(R"(setsid sleep 600 & echo "left $!.")");
  const pid_t left = number_after("j", "left");
  output_of({"kill", "j"});
  EXPECT_THAT(listing("j"), IsSupersetOf(Fields{{"state", "ended"}, {"exit", "3"}}));
  EXPECT_TRUE(eventually([&] { return !is_running(left); }));
}

TEST_P(Leftovers, KillingARunningJobEndsThoseOutsideItsGroupToo) {
  Process& shell = launch(R"((setsid sh -c 'echo "left $$."; exec sleep 600' &); exec sleep 600)");
  await_stream("j");
  const pid_t left = number_after("j", "left");
  output_of({"kill", "j"});
  EXPECT_THAT(listing("j"), IsSupersetOf(Fields{{"state", "ended"}, {"exit", "143"}}));
  EXPECT_TRUE(eventually([&] { return !is_running(left); }));
  shell.await("status 143.");
}

TEST_P(Leftovers, TheNameIsFreeAndTheEarlierRunIsStillRecorded) {
  leave("(await_go; echo late) &");
  EXPECT_EQ(output_of({"run", "-n", "j", "echo", "next"}), "next\n");
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_EQ(await_end("j@1"), 3);
  go();
  EXPECT_EQ(all_of("j@1"), "late\n");
}

TEST_P(Leftovers, TheStatusAndLateOutputOutlastTheDaemon) {
  leave("(await_go; echo late) &");
  kill_daemon();
  EXPECT_EQ(parse_json_lines(output_of({"ls", "--json", "--host", "test-host"})).at(0).at("exit"), "3");
  EXPECT_EQ(await_end("j"), 3);
  go();
  EXPECT_EQ(all_of("j"), "late\n");
}

TEST_P(Leftovers, TheStatusOutlastsTheRecorder) {
  leave(R"(await_go & echo "recorder $PPID. left $!.")");
  const pid_t left = number_after("j", "left");
  kill(number_after("j", "recorder"), SIGKILL);
  EXPECT_TRUE(eventually([] { return listing("j").at("state") == "lost"; }));
  EXPECT_EQ(await_end("j"), 3);
  go();
  EXPECT_TRUE(eventually([&] { return !is_running(left); }));
}

TEST_P(Leftovers, RmAndAForcedStopEndTheRecording) {
  for (const bool removes : {true, false}) {
    Process& shell = leave(R"((await_go; echo late) & echo "recorder $PPID. left $!.")");
    const pid_t recorder = number_after("j", "recorder");
    const pid_t left = number_after("j", "left");
    if (removes) {
      output_of({"rm", "j"});
      EXPECT_EQ(output_of({"ls", "-a", "--json"}), "");
    } else {
      EXPECT_EQ(perdix({"stop"}).status, 1);
      output_of({"stop", "--force"});
      EXPECT_THAT(listing("j").at("reason"), HasSubstr("recording was stopped"));
    }
    if (is_wrapped()) {
      go();
      shell.await("late");
    }
    EXPECT_TRUE(eventually([&] { return !is_running(left) && !is_running(recorder); }));
    std::filesystem::remove(folder() / "go");
  }
}

INSTANTIATE_TEST_SUITE_P(EachWayToRun, Leftovers,
                         testing::Values(Way::detached, Way::shown, Way::piped_terminal, Way::wrapped,
                                         Way::wrapped_under_terminal));

using Lingering = Jobs;

TEST_F(Lingering, ASearchFindsLateOutputAndGivesUpOnSilence) {
  set_variable("PERDIX", program("perdix"));
  start("j", R"(sleep 600 & ("$PERDIX" wait j &>/dev/null; echo late) &)");
  EXPECT_EQ(await_text("j", "late"), "late");
  const Outcome outcome = perdix({"wait", "j", "--for", "never"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("it ended"));
}

TEST_F(Lingering, WaitGoesOnForTheOtherJobsOfAGroup) {
  start("g/left", "sleep 600 &");
  start("g/running", "read; exit 5");
  EXPECT_EQ(perdix({"wait", "--any", "g"}).status, 0);
  Process all(command({"wait", "g"}));
  output_of({"send", "g/running", "--enter"});
  EXPECT_EQ(all.finish().status, 5);
}

TEST_F(Lingering, AnRmThatIsRefusedHangsNothingUp) {
  start("left", "sleep 600 &");
  start("running", "cat");
  EXPECT_EQ(await_end("left"), 0);
  EXPECT_EQ(perdix({"rm", "left", "running"}).status, 1);
  EXPECT_EQ(listing("left").at("state"), "live");
}

TEST_F(Lingering, ItsEndHangsUpNoNewTerminalThatTakesItsNumber) {
  set_variable("GO", folder() / "go");
  os::Signals hang_ups({SIGHUP});
  std::vector<os::Fd> ballast(500);  // A search through this process then takes a while to reach its terminals.
  for (os::Fd& each : ballast) each = os::open_file("/dev/null", O_RDONLY);
  for (int round = 0; round < 3; ++round) {
    std::filesystem::remove(folder() / "go");
    start("j", R"sh(until [ -e "$GO" ]; do sleep 0.02; done & t=$(tty); echo "holder $PPID. terminal ${t##*/}.")sh");
    const pid_t holder = number_after("j", "holder");
    const int number = number_after("j", "terminal");
    ASSERT_EQ(await_end("j"), 0);
    std::ofstream(folder() / "go").close();
    std::vector<os::Pty> taken;  // Each new one gets the lowest free number.
    for (const auto deadline = os::Clock::now() + kDeadline; is_running(holder) && os::Clock::now() < deadline;) {
      os::Pty pty = os::open_pty(80, 24);
      if (std::stoi(pty.path.filename()) <= number) taken.push_back(std::move(pty));
    }
    EXPECT_FALSE(is_running(holder));
    EXPECT_FALSE(hang_ups.take());
  }
}

TEST_F(Lingering, RunGivesTheTerminalBackAndStillShowsLateOutput) {
  set_variable("PERDIX", program("perdix"));
  set_variable("GO", folder() / "go");
  start_pane("s", 80, 24, {"bash", "--norc"});
  tmux({"send-keys",
        R"(mkfifo "$GO"; "$PERDIX" run -n j sh -c 'printf "\033[?25l"; cat "$GO" & exit 3'; echo "status $?")",
        "Enter"});
  screen_with("s", "status 3");
  EXPECT_EQ(pane_state("s", "#{cursor_flag}"), "1");
  tmux({"send-keys", R"("$PERDIX" run -n next sh -c 'test -t 1'; echo "next $?")", "Enter"});
  screen_with("s", "next 0");
  std::ofstream(folder() / "go") << "late words\n";
  screen_with("s", "late words");
}

TEST_F(Lingering, ASilentProcessOnATerminalHoldsUpNoPipeline) {
  const Outcome outcome = perdix({"run", "-t", "sh", "-c", "sleep 600 & exit 3"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("'sh' left processes behind"));
}

TEST_F(Lingering, APipelineGetsTheLateOutputOfAJobOnATerminal) {
  const std::string filter = R"(until "$0" wait j --timeout 0.1 &>/dev/null; [ $? = 3 ]; do echo; done; cat)";
  const Outcome outcome =
      perdix({"run", "-t", "-n", "j", "bash", "-c", "exec > >(" + filter + "); seq 1000; exit 3", program("perdix")});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, raw("j"));
  EXPECT_THAT(outcome.out, HasSubstr("\r\n999\r\n1000\r\n"));
}

}  // namespace
}  // namespace perdix::test
