// What a job inherits, and how input, signals and kill reach it.
#include <csignal>
#include <fstream>

#include "jobs/jobs.hpp"
#include "os/clock.hpp"
#include "os/signals.hpp"

namespace perdix::test {
namespace {

using testing::IsSupersetOf;

class Control : public Jobs {
 protected:
  void SetUp() override { set_variable("HERE", folder()); }
  void TearDown() override { perdix({"kill", "-s", "KILL", "**"}); }

  void go() const { std::ofstream(folder() / "go").close(); }
  std::string notes() const { return os::read_file(folder() / "notes", 4096); }

  /// Sets up its terminal, reads nothing until `go`, and then shows each read in brackets.
  static void start_busy(const std::string& settings) {
    start("j", "stty " + settings + R"(; printf '\e[?2004hready\n'; until [ -e "$HERE/go" ]; do sleep 0.01; done
                while :; do echo "<$(dd bs=999 count=1 status=none | cat -v)>"; done)");
    await_text("j", "ready");
  }

  /// An interactive shell in which `saver NAME` notes a TERM, takes a moment to save, and notes that too.
  void start_shell(const std::vector<std::string>& shell) {
    std::ofstream(folder() / "saver") << R"(trap 'echo "$1 term" >>"$HERE/notes"; sleep 0.2
      echo "$1 saved" >>"$HERE/notes"; exit' TERM; echo "$1 $$."; while :; do sleep 0.05; done)";
    std::vector<std::string> line{"run", "-d", "-n", "j", "--"};
    line.insert(line.end(), shell.begin(), shell.end());
    output_of(line);
    output_of({"send", "--type", "j", "saver() { bash \"$HERE/saver\" \"$@\"; }\n"});
  }
};

TEST_F(Control, OnlyAWrappedJobGetsItsLaunchersTerminalVariables) {
  const std::vector<std::string> stale{"COLUMNS", "LINES",   "TMUX",        "TMUX_PANE",       "STY",
                                       "WINDOW",  "TERMCAP", "VTE_VERSION", "KITTY_WINDOW_ID", "TERM_PROGRAM"};
  const std::vector<std::string> kept{"TMUX_TMPDIR", "KITTY_CONFIG_DIRECTORY", "COLORTERM"};
  for (const auto& names : {stale, kept}) {
    for (const std::string& name : names) set_variable(name, "truecolor");
  }
  const std::string held = "\n" + output_of({"run", "-t", "env"});
  const std::string wrapped = "\n" + output_of({"run", "env"});
  for (const std::string& name : stale) {
    EXPECT_THAT(held, Not(HasSubstr("\n" + name + "=truecolor")));
    EXPECT_THAT(wrapped, HasSubstr("\n" + name + "=truecolor"));
  }
  for (const std::string& name : kept) EXPECT_THAT(held, HasSubstr(name + "=truecolor"));
}

TEST_F(Control, AShellLineAsOneWordGetsAdviceAndIsNotStored) {
  for (const char* line : {"true|grep hush", "cat /hush > out"}) {
    const Outcome outcome = perdix({"run", "-d", "--", line});
    EXPECT_EQ(outcome.status, 127);
    EXPECT_THAT(outcome.err, HasSubstr("perdix run -- sh -c"));
  }
  EXPECT_THAT(perdix({"run", "KEY=hush make | tee log"}).err, AllOf(HasSubstr("sh -c"), Not(HasSubstr("hush"))));
  EXPECT_THAT(perdix({"run", "no-such-program"}).err, Not(HasSubstr("sh -c")));
  EXPECT_THAT(output_of({"ls", "-a", "--json"}), Not(HasSubstr("hush")));
}

TEST_F(Control, EnterIsReadAloneByAJobThatIsBusyForLongerThanSendWaits) {
  start_busy("raw -echo");
  output_of({"send", "j", "--type", "one", "--enter"});
  output_of({"send", "j", "two", "--enter"});
  go();
  ASSERT_TRUE(eventually([] { return std::ranges::count(raw("j"), '>') >= 4; }));
  EXPECT_THAT(raw("j"), testing::EndsWith("ready\n<one>\n<^M>\n<^[[200~two^[[201~>\n<^M>\n"));
}

TEST_F(Control, CtrlCReachesAJobWhoseEnterIsHeldBack) {
  start("j", R"(stty -icanon; echo "pid $$."; exec sleep 600)");
  const pid_t job = number_after("j", "pid");
  EXPECT_TRUE(eventually([job] { return os::state_of(job)->name == "sleep"; }));
  Process waiting(command({"send", "j", "--type", "text", "--enter"}));
  await_text("j", "text");
  perdix({"send", "j", "--key", "C-c"});
  EXPECT_EQ(await_end("j"), 128 + SIGINT);
}

TEST_F(Control, AnInterruptedSendLeavesNoEnterBehind) {
  start_busy("-icanon");
  const auto began = os::Clock::now();
  {
    const Process abandoned(command({"send", "j", "--type", "text", "--enter"}));
    await_text("j", "text");
  }
  output_of({"send", "j", "--type", "more"});
  // After that time the first would have returned with success, and its Enter would be owed.
  const bool was_interrupted = os::Clock::now() - began < std::chrono::seconds(3);
  go();
  await_text("j", was_interrupted ? "<textmore>" : "<text>");
}

TEST_F(Control, KillEndsAShellsForegroundProgramFirstAndThenAllItsChildren) {
  start_shell({"bash", "--norc"});
  output_of({"send", "--type", "j", "saver back &\n"});
  const pid_t back = number_after("j", "back");
  output_of({"send", "--type", "j",
             "nohup sh -c 'echo \"quiet $$.\" >/dev/tty; kill -STOP $$' >/dev/null 2>&1 </dev/null &\n"});
  const pid_t quiet = number_after("j", "quiet");
  output_of({"send", "--type", "j", "sh -i\n"});
  output_of({"send", "--type", "j", "bash \"$HERE/saver\" front; echo next >>\"$HERE/notes\"\n"});
  const pid_t front = number_after("j", "front");
  output_of({"kill", "j"});
  EXPECT_EQ(notes(), "front term\nfront saved\nback term\nback saved\n");
  for (const pid_t process : {back, quiet, front}) EXPECT_FALSE(is_running(process));
  EXPECT_THAT(listing("j"), IsSupersetOf(Fields{{"exit", "129"}, {"killed", "true"}}));
}

TEST_F(Control, KillLetsABackgroundProgramUseTheTerminalOnItsWayOut) {
  // With the first, the terminal stops only a child that has been started since the TERM.
  for (const char* on_stop : {"''", "-"}) {
    start_shell({"bash", "--norc"});
    std::ofstream(folder() / "editor") << "trap " << on_stop << R"( TTOU
        trap 'env --default-signal=TTOU stty sane && echo restored >>"$HERE/notes"; exit' TERM
        echo "editor $$."; while :; do sleep 0.05; done)";
    output_of({"send", "--type", "j", "bash \"$HERE/editor\" &\n"});
    number_after("j", "editor");
    output_of({"kill", "j"});
  }
  EXPECT_EQ(notes(), "restored\nrestored\n");
}

// Readline does so for a moment at each prompt.
TEST_F(Control, KillHangsUpAShellThatCatchesTheSignalsOfJobControl) {
  start_shell({"bash", "--norc"});
  output_of({"send", "--type", "j", "trap : TSTP TTOU; echo \"shell $$.\"\n"});
  number_after("j", "shell");
  output_of({"kill", "j"});
  EXPECT_EQ(await_end("j"), 128 + SIGHUP);
}

TEST_F(Control, KillGoesOnWhenItsCommandIsInTheJob) {
  start_shell({"sh", "-i"});
  output_of({"send", "--type", "j", "'" + program("perdix").native() + "' kill j\n"});
  EXPECT_EQ(await_end("j"), 128 + SIGHUP);
  EXPECT_EQ(listing("j").at("killed"), "true");
}

TEST_F(Control, KillEndsAWrappedJobsOtherGroupsAndNothingElseOfItsSession) {
  const std::string job = R"(set -m; sleep 600 >/dev/null 2>&1 & echo "child $!."; wait)";
  Process shell({"setsid", "bash", "-c",
                 R"(cat <&0 & "$0" run -n j bash -c "$1" </dev/null; echo "status $?."; wait $!)", program("perdix"),
                 job});
  shell.await("child ");
  const pid_t child = number_after("j", "child");
  output_of({"kill", "j"});
  EXPECT_FALSE(is_running(child));
  shell.await("status 143.");
  EXPECT_EQ(shell.finish().status, 0);
  EXPECT_EQ(listing("j").at("killed"), "true");
}

TEST_F(Control, OnlyAJobThatKillEndedIsShownAsKilled) {
  for (const char* name : {"plain", "chosen", "elsewhere"})
    start(name, R"(trap 'echo noted' USR1; echo "pid $$."; while :; do read -t 0.05; done)");
  start("lingers", R"(trap '' INT; sleep 600 & trap - INT; exec sh -c 'echo "pid $$."; exec cat')");
  start("failed", R"(sleep 600 & echo "pid $$."; exit 3)");
  for (const char* name : {"plain", "chosen", "elsewhere", "lingers"}) number_after(name, "pid");
  EXPECT_EQ(await_end("failed"), 3);
  output_of({"kill", "plain", "failed"});
  output_of({"kill", "-s", "INT", "chosen", "lingers"});
  output_of({"kill", "-s", "USR1", "elsewhere"});
  await_text("elsewhere", "noted");
  kill(number_after("elsewhere", "pid"), SIGKILL);
  EXPECT_EQ(await_end("elsewhere"), 137);
  kill_daemon();
  for (const auto& [name, state] : Fields{{"plain", " killed "},
                                          {"chosen", " killed "},
                                          {"lingers", " killed, live "},
                                          {"elsewhere", " exit 137 "},
                                          {"failed", " exit 3 "}}) {
    EXPECT_THAT(output_of({"ls", name}), HasSubstr(state));
    EXPECT_EQ(listing(name).at("killed"), state.starts_with(" killed") ? "true" : "false") << name;
  }
  const Outcome waited = perdix({"wait", "plain"});
  EXPECT_EQ(waited.status, 143);
  EXPECT_THAT(waited.err, HasSubstr("plain: killed"));
}

/// Says the number of each signal that it gets.
std::string reporter(const std::vector<int>& signals) {
  std::string script;
  for (const int signal : signals)
    script += "trap 'echo " + std::to_string(signal) + ".' " + std::to_string(signal) + "; ";
  return script + R"(echo ready; until [ -e "$HERE/go" ]; do read -t 0.02; done)";
}

TEST_F(Control, AWrapperPassesOnEverySignalOnce) {
  for (const bool has_terminal : {false, true}) {
    std::vector<int> signals = os::catchable_signals();
    std::erase_if(signals, [](int signal) { return signal == SIGCHLD || os::is_for_job_control(signal); });
    if (has_terminal) signals = {SIGXCPU, SIGPWR, SIGURG, SIGRTMIN};
    // The wrapper starts with PWR ignored, and the job takes it all the same.
    std::vector<std::string> line{"env", "--ignore-signal=PWR", program("perdix"), "run", "-n", "j"};
    line.insert(line.end(), {"env", "--default-signal", "bash", "-c", reporter(signals)});
    if (has_terminal) {
      line.insert(line.begin(), {"sh", "-c", R"(exec "$@" 2>/dev/null)", "-"});
    } else {
      line.insert(line.begin(), "setsid");
    }
    Process wrapper(line, has_terminal ? Process::Io::session : Process::Io::pipes);
    std::string expected = has_terminal ? "ready\r\n" : "ready\n";
    wrapper.await(expected);
    for (const int signal : signals) {
      for (const pid_t target : {wrapper.pid(), -wrapper.pid()}) {
        if (target < 0 && !has_terminal) continue;
        kill(target, signal);
        wrapper.await(expected += std::to_string(signal) + (has_terminal ? ".\r\n" : ".\n"));
      }
    }
    go();
    EXPECT_EQ(wrapper.finish().out, expected);
    std::filesystem::remove(folder() / "go");
  }
}

TEST_F(Control, RunPassesAWarningOnToAJobThatItShowsAndItsDeathIsAFailure) {
  Process shown(command({"run", "-n", "j", "bash", "-c", reporter({SIGUSR1, SIGXCPU})}), Process::Io::session);
  shown.await("ready");
  for (const int signal : {SIGUSR1, SIGXCPU}) {
    shown.signal(signal);
    shown.await("\n" + std::to_string(signal) + ".");
  }
  shown.signal(SIGUSR2);
  EXPECT_EQ(shown.finish().status, 128 + SIGUSR2);
  EXPECT_THAT(listing("j"), IsSupersetOf(Fields{{"exit", "140"}, {"killed", "false"}}));
}

}  // namespace
}  // namespace perdix::test
