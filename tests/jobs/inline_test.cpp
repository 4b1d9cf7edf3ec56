// `perdix run` from a terminal.
#include <sys/ioctl.h>
#include <termios.h>

#include <csignal>

#include "jobs/jobs.hpp"

namespace perdix::test {
namespace {

class RunFromATerminal : public Jobs {
 protected:
  static std::vector<std::string> run(const std::string& script) {
    return command({"run", "-n", "j", "bash", "-c", script});
  }

  static tcflag_t local_modes(const Process& process) {
    termios modes{};
    tcgetattr(process.terminal(), &modes);
    return modes.c_lflag & (ECHO | ICANON | ISIG);
  }
};

TEST_F(RunFromATerminal, ShowsTheJobPassesKeysAndSizesAndExitsWithItsStatus) {
  Process viewer(run("trap 'stty size' WINCH; trap 'exit 5' INT; stty size; while :; do read -t 0.05; done"),
                 Process::Io::session);
  viewer.await("24 80\r\n");
  const winsize size{30, 100, 0, 0};
  ioctl(viewer.terminal(), TIOCSWINSZ, &size);
  viewer.await("30 100\r\n");
  viewer.send("\x03");
  EXPECT_EQ(viewer.finish().status, 5);
  EXPECT_EQ(local_modes(viewer), ECHO | ICANON | ISIG);
}

TEST_F(RunFromATerminal, ShowsEveryByteOfOrdinaryOutput) {
  EXPECT_TRUE(Process(command({"run", "seq", "50000"}), Process::Io::session).finish().out == numbers(50000, "\r\n"));
}

TEST_F(RunFromATerminal, DetachingLeavesTheJobRunningAndTheTerminalAsItWas) {
  start_pane("s", 80, 24, {"bash", "--norc"});
  const std::string state = "#{alternate_on}#{mouse_any_flag}#{cursor_flag}#{keypad_cursor_flag}#{scroll_region_upper}";
  tmux({"send-keys",
        "'" + program("perdix").native() +
            R"(' run -n j bash -c 'printf "\e[?1049;1000;1h\e[?25l\e[3;9r\e[31mIN%s" SIDE; cat'; echo "status $?")",
        "Enter"});
  screen_with("s", "INSIDE");
  EXPECT_EQ(pane_state("s", state), "11012");
  tmux({"send-keys", "C-\\"});
  const std::string after = screen_with("s", "status 125");
  EXPECT_THAT(after, HasSubstr("detached from 'j'"));
  EXPECT_THAT(after, HasSubstr("run -n j"));
  EXPECT_EQ(pane_state("s", state), "00100");
  EXPECT_EQ(listing("j").at("state"), "live");
}

TEST_F(RunFromATerminal, DetachingIsNoSuccessAndWaitGivesTheStatus) {
  Process shell(
      {"bash", "-c", R"("$0" run -n j sh -c 'echo ready; read line; exit 7' && echo deployed)", program("perdix")},
      Process::Io::session);
  shell.await("ready");
  shell.send("\x1c");
  const Outcome outcome = shell.finish();
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(outcome.out, Not(HasSubstr("deployed")));
  output_of({"send", "j", "--enter"});
  EXPECT_EQ(await_end("j"), 7);
}

TEST_F(RunFromATerminal, AKilledHolderLeavesTheStatusUnknown) {
  Process viewer(run(R"(echo "holder $PPID."; read)"), Process::Io::session);
  viewer.await("holder");
  kill(number_after("j", "holder"), SIGKILL);
  const Outcome outcome = viewer.finish();
  EXPECT_EQ(outcome.status, 125);
  EXPECT_THAT(outcome.out, HasSubstr("the status of 'j' is unknown: lost"));
  EXPECT_EQ(local_modes(viewer), ECHO | ICANON | ISIG);
}

TEST_F(RunFromATerminal, AStreamThatIsDeletedUnseenLeavesTheStatusUnknown) {
  Process viewer(run("echo ready; read; exit 7"), Process::Io::session);
  viewer.await("ready");
  {
    const Frozen stalled(viewer.pid());
    kill_daemon();
    output_of({"send", "j", "--enter"});
    EXPECT_EQ(await_end("j"), 7);
    output_of({"rm", "j"});
    ASSERT_TRUE(
        eventually([&] { return os::names_in(instance_folder() / "history") == std::vector<os::Path>{"owner"}; }));
    kill_daemon();
  }
  EXPECT_EQ(viewer.finish().status, 125);
}

TEST_F(RunFromATerminal, AStoppedDaemonLeavesTheStatusUnknown) {
  Process viewer(run("echo ready; read"), Process::Io::session);
  viewer.await("ready");
  {
    const Frozen stalled(viewer.pid());
    kill_daemon();
    output_of({"stop", "--force"});
  }
  EXPECT_EQ(viewer.finish().status, 125);
}

TEST_F(RunFromATerminal, TheJobOutlivesItsViewerAndItsLogin) {
  start_pane("s", 80, 24, run("echo ready; read; echo \"heard $REPLY\""));
  screen_with("s", "ready");
  const pid_t viewer = std::stoi(pane_state("s", "#{pane_pid}"));
  tmux({"kill-server"});
  EXPECT_TRUE(eventually([&] { return !is_running(viewer); }));
  output_of({"send", "j", "you\n"});
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_THAT(raw("j"), HasSubstr("heard you"));
}

TEST_F(RunFromATerminal, ASignalPutsTheTerminalBack) {
  Process viewer(run(R"(printf '\e[?2004hready'; cat)"), Process::Io::session);
  viewer.await("ready");
  EXPECT_EQ(local_modes(viewer), 0);
  viewer.await_focus_request();
  viewer.signal(SIGTERM);
  const Outcome outcome = viewer.finish();
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_EQ(outcome.out, "\x1b[?2004hready\x1b[?2004l\r\n");
  EXPECT_FALSE(viewer.wants_focus());
  EXPECT_EQ(local_modes(viewer), ECHO | ICANON | ISIG);
}

TEST_F(RunFromATerminal, AJobThatAsksWhereItIsCanDrawThere) {
  const std::string job =
      R"(stty raw -echo; printf 'here\e[6n'; IFS='[;' read -rd R _ row column; printf '\r\nbelow\e[%d;%dH!' "$row" "$column"; cat)";
  start_pane("s", 40, 10, {"bash", "-c", R"(seq 4; exec "$@")", "-", program("perdix"), "run", "bash", "-c", job});
  EXPECT_THAT(screen_with("s", "!"), HasSubstr("here!\nbelow\n"));
}

TEST_F(RunFromATerminal, ATerminalThatFallsFarBehindSkipsAheadAndSaysSo) {
  Process viewer(run("echo ready; read; head -c 20000000 /dev/zero | tr '\\0' x; echo; echo last"),
                 Process::Io::session);
  viewer.await("ready");
  {
    const Frozen stalled(viewer.pid());
    output_of({"send", "j", "--enter"});
    EXPECT_EQ(await_end("j"), 0);
  }
  const std::string shown = viewer.finish().out;
  EXPECT_NE(shown.find("MiB skipped to keep up"), std::string::npos);
  EXPECT_TRUE(shown.ends_with("x\r\nlast\r\n"));
  EXPECT_EQ(listing("j").at("bytes"), "20000017");
}

TEST_F(RunFromATerminal, CtrlCEndsTheScriptThatRunsIt) {
  for (const std::string redirection : {"", "</dev/null"}) {
    const std::string script =
        R"(for i in 1 2; do "$0" run sh -c "echo round $i; exec sleep 600" )" + redirection + "; done";
    Process shell({"bash", "-c", script, program("perdix")}, Process::Io::session);
    shell.await("round 1");
    shell.send("\x03");
    EXPECT_EQ(shell.finish().status, 128 + SIGINT);
    EXPECT_EQ(local_modes(shell), ECHO | ICANON | ISIG);
  }
}

TEST_F(RunFromATerminal, CtrlCEndsTheScriptAlsoIfTheJobHasGoneBeforeItsWrapperLooks) {
  const std::string script = R"("$0" run -n j sh -c 'echo ready; exec sleep 600' </dev/null; echo "went on")";
  Process shell({"bash", "-c", script, program("perdix")}, Process::Io::session);
  shell.await("ready");
  {
    const Frozen wrapper(os::descendants_of(shell.pid()).at(0));
    shell.send("\x03");
    EXPECT_EQ(await_end("j"), 128 + SIGINT);
  }
  const Outcome outcome = shell.finish();
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_THAT(outcome.out, Not(HasSubstr("went on")));
}

TEST_F(RunFromATerminal, TwoAtOnceLeaveTheTerminalAsItWas) {
  const std::string script = R"("$0" run -n first sh -c 'echo ready; sleep 600' </dev/tty &
                                until "$0" wait first --for ready; do :; done &>/dev/null
                                "$0" run sh -c '"$0" kill first; while kill -0 $1; do sleep 0.01; done' "$0" $! 2>/dev/tty)";
  Process shell({"bash", "-c", script + "; :", program("perdix")}, Process::Io::session);
  EXPECT_EQ(shell.finish().status, 0);
  EXPECT_EQ(local_modes(shell), ECHO | ICANON | ISIG);
}

TEST_F(RunFromATerminal, ABadDetachKeyIsRefusedBeforeTheJobStarts) {
  Process viewer(run("true"), Process::Io::session, {"PERDIX_DETACH_KEY=Hyper-x"});
  EXPECT_THAT(viewer.finish().out, HasSubstr("PERDIX_DETACH_KEY"));
  EXPECT_EQ(output_of({"ls", "--json"}), "");
}

TEST_F(RunFromATerminal, WithTAPipelineGetsATerminalAndItsInputsEnd) {
  const Outcome outcome =
      perdix({"run", "-t", "bash", "-c", "test -t 0 && test -t 2 && echo \"<$(cat)>\"; exit 3"}, "no line end");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.out, "no line end<no line end>\r\n");
  EXPECT_EQ(perdix({"run", "-t", "sh", "-c", "cat; cat; exec bash --norc"}).status, 0);
}

}  // namespace
}  // namespace perdix::test
