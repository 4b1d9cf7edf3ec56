// What passes between a job and the user's terminal besides keys and cells.
#include <fcntl.h>

#include "view/fixture.hpp"
#include "views/echo_filter.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kWhiteThenIdentity = "\x1b]11;rgb:ffff/ffff/ffff\a\x1b[?62;22c";
// It asks again and again, since on a busy machine the first answer may not wait for the viewer.
constexpr const char* kAsksForColours =
    R"(cd "$HOME"; stty raw -echo; while printf '\033]11;?\007\033[c'; do sleep 0.05; done & exec cat >typed)";

class Reports : public View {
 protected:
  void await_typed(const std::string& end) const {
    EXPECT_TRUE(eventually([&] { return file("typed").ends_with(end); })) << testing::PrintToString(file("typed"));
  }

  static void expect_flag(const std::string& expected, const std::string& name = "job") {
    expect_soon([&] { return listing(name).at("attention"); }, expected);
  }

  static void await_read(const Process& viewer) {
    const os::Fd slave = os::open_file(ptsname(viewer.terminal()), O_RDONLY | O_NOCTTY);
    // Polling first hands over what the system still has on its way to the terminal.
    EXPECT_TRUE(eventually([&] { return !os::wait_for(slave.get(), POLLIN, std::chrono::seconds(0)); }));
  }

  /// Somebody who looks at a session.
  Process client(const std::string& session) const {
    return Process({"tmux", "-u", "-S", folder() / "tmux", "attach", "-t", session}, Process::Io::session,
                   {"TMUX=", "TERM=xterm"});
  }
};

TEST_F(Reports, OnlyLiveLinksAndYanksPassAndOnlyToAViewerThatMayType) {
  const std::string yank = "\x1b]52;c;" + std::string(1400000, 'A') + "\a";
  const std::string link = "\x1b]8;;https://new/" + std::string(9000, 'x') + "\x1b\\";
  create("live", "\x1b]52;c;?\a" + yank + "yanked");
  create("link", link + "li\x1b[0mnk\x1b]8;;\x1b\\ end");
  start_job(R"(printf '\033]52;c;b2xk\007\033]8;;https://old\007old\033]8;;\007 ready\n'
               read x; cat link; read x; cat live; exec cat)");
  await_output("ready");
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  Process watcher(command({"attach", "-r", "job"}), Process::Io::terminal);
  viewer.await("ready");
  watcher.await("ready");
  viewer.send("\r");
  EXPECT_THAT(viewer.await("end"), HasSubstr(link + "link\x1b"));
  viewer.send("\r");
  viewer.await("\a");
  const std::string written = viewer.await("yanked");
  EXPECT_NE(written.find(yank), std::string::npos);
  for (const char* part : {"b2xk", "https://old", "52;c;?"}) EXPECT_EQ(written.find(part), std::string::npos) << part;
  EXPECT_THAT(watcher.await("yanked"), Not(HasSubstr("\x1b]")));

  Process later(command({"attach", "job"}), Process::Io::terminal);
  EXPECT_THAT(later.await("yanked"), Not(testing::AnyOf(HasSubstr("\x1b]"), HasSubstr("AAAA"))));
  EXPECT_THAT(output_of({"cat", "--plain", "job"}), Not(HasSubstr("AAAA")));
}

TEST_F(Reports, RunPassesOnAYankOfAJobThatEndsAtOnce) {
  Process run(command({"run", "--", "printf", R"(\033]52;c;?\007\033]52;c;aGVs\nbG8=\n\007done)"}),
              Process::Io::session);
  EXPECT_THAT(run.await("done"), testing::StartsWith("\x1b]52;c;aGVsbG8=\a"));
}

TEST_F(Reports, NothingThatTheTerminalSaysByItselfReachesTheJob) {
  start_recorder();
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  viewer.await("ready");
  viewer.send("a\x1b]52;c;" + std::string(1000, 'A') + "\x1b\\b\x1b]11;rgb:0/0/0\a\x1b[?1;2c\x1b[O\x1b[Ic\x1b]d");
  expect_typed("abc\x1b]d");
}

TEST_F(Reports, AJobLearnsTheTerminalsColoursAndALaterJobWithNoViewerGetsThemToo) {
  start_job(kAsksForColours);
  await_typed("\x1b]11;rgb:0000/0000/0000\a\x1b[?62;22c");
  attach("pane", 80, 24);
  tmux({"set", "-g", "window-style", "bg=#ffffff"});
  await_typed(kWhiteThenIdentity);
  output_of({"kill", "job"});
  start_recorder(R"(\033]11;?\007\033[c)");
  expect_typed(kWhiteThenIdentity);
}

TEST_F(Reports, AJobThatRunsInPlaceLearnsTheTerminalsColours) {
  start_pane("pane", 80, 24, command({"run", "-n", "job", "--", "sh", "-c", kAsksForColours}));
  tmux({"set", "-g", "window-style", "bg=#ffffff"});
  await_typed(kWhiteThenIdentity);
}

TEST_F(Reports, ATerminalThatNeverAnswersLeavesTheJobTheDefaultColours) {
  start_job(R"(stty raw -echo; printf ready; head -c1; printf '\033]10;?\033\\\033[5n'; exec cat >typed)");
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  viewer.await("ready");
  viewer.send("x");
  expect_typed("\x1b]10;rgb:ffff/ffff/ffff\x1b\\\x1b[0n");
}

TEST_F(Reports, ShiftEnterReachesAJobThatWantsCsiUFromTerminalsThatLackIt) {
  start_recorder(R"(\033[>1u)");
  Process xterm(command({"attach", "job"}), Process::Io::terminal);
  xterm.await("\x1b[>4;1m");
  xterm.await("ready");
  xterm.send("\x1b[27;2;13~");
  expect_typed("\x1b[13;2u");

  start_pane("other", 80, 24, {"cat"});
  tmux({"set", "-s", "extended-keys", "on"});
  attach("pane", 80, 24);
  screen_with("pane", "ready");
  press("pane", "S-Enter");
  expect_typed("\x1b[13;2u\x1b[13;2u");
}

TEST_F(Reports, AJobHasTheFocusOnlyWhileSomeViewerHas) {
  start_recorder(R"(\033[?1004h)");
  expect_typed("\x1b[O");
  Process first(command({"attach", "job"}), Process::Io::terminal);
  first.await_focus_request();
  expect_typed("\x1b[O\x1b[I");
  first.send("\x1b[O");
  expect_typed("\x1b[O\x1b[I\x1b[O");
  Process second(command({"attach", "job"}), Process::Io::terminal);
  expect_typed("\x1b[O\x1b[I\x1b[O\x1b[I");
  second.signal(SIGKILL);
  expect_typed("\x1b[O\x1b[I\x1b[O\x1b[I\x1b[O");
}

TEST_F(Reports, AnUnfocusedViewerClearsTheFlagOnlyOnceItHasTheFocusAgain) {
  start_job(R"(until [ -e go ]; do sleep 0.02; done; printf '\033]99;;Allow?\033\\'; exec cat)");
  Process viewer(command({"attach", "-r", "job"}), Process::Io::terminal);
  viewer.await("leaves");
  viewer.send("\x1b[O");
  await_read(viewer);
  create("go");
  viewer.await("\a");
  expect_flag("true");
  viewer.send("\x1b[I");
  expect_flag("false");
}

TEST_F(Reports, InTmuxOnlyTheCurrentPaneOfAClientIsLookedAt) {
  start_job(R"(stty raw -echo; printf '\033[?1004h\007ready'
               { until [ -e go ]; do sleep 0.02; done; printf '\007again'; } & exec cat >typed)");
  expect_typed("\x1b[O");
  attach("pane", 80, 24);
  screen_with("pane", "ready");
  expect_flag("true");

  Process person = client("pane");
  expect_flag("false");
  expect_typed("\x1b[O\x1b[I");

  tmux({"new-window", "-t", "pane", "cat"});
  create("go");
  expect_typed("\x1b[O\x1b[I\x1b[O");
  expect_flag("true");
  tmux({"last-window", "-t", "pane"});
  expect_flag("false");
}

TEST_F(Reports, TheOtherViewsClearNoFlagEitherUntilSomebodyLooks) {
  const std::string script = R"(cd "$HOME"; echo ready; until [ -e go ]; do sleep 0.02; done; printf '\007called\n')";
  start_pane("in-place", 80, 24, command({"run", "-n", "here", "--", "sh", "-c", script + "; exec cat"}));
  const Process wrapper(command({"run", "-n", "wrapped", "--", "sh", "-c", script}));
  await_stream("wrapped");
  start_pane("text", 80, 24, command({"attach", "wrapped"}));
  create("go");
  for (const auto& [session, name] : {std::pair{"in-place", "here"}, {"text", "wrapped"}}) {
    screen_with(session, "called");
    expect_flag("true", name);
    const Process person = client(session);
    expect_flag("false", name);
  }
}

TEST_F(Reports, AKeysEchoNeedsNoDaemonAndIsShownOnce) {
  start_job("echo ready; exec cat");
  attach("attached", 80, 24);
  screen_with("attached", "ready");
  // Once this is shown, history has brought the viewer's own resize.
  output_of({"send", "job", "two"});
  screen_with("attached", "two");
  {
    const Frozen frozen(daemon_pid());
    press("attached", "!");
    screen_with("attached", "two!");
  }
  output_of({"send", "job", "three"});
  screen_with("attached", "two!three");
}

TEST(EchoFilter, LetsEachByteThroughOnceAndInOrder) {
  views::EchoFilter filter;
  EXPECT_EQ(filter.from_holder({{0}, "a"}), "");
  filter.checkpoint({.at = 10});
  EXPECT_EQ(filter.from_holder({{11}, "b"}), "");
  EXPECT_EQ(filter.from_holder({{10}, "ab"}), "ab");
  EXPECT_EQ(filter.from_history("a"), "");
  filter.checkpoint({.at = 11});
  EXPECT_EQ(filter.from_holder({{12}, "c"}), "c");
  EXPECT_EQ(filter.from_history("bcd"), "d");
  EXPECT_EQ(filter.from_holder({{13}, "d"}), "");
  filter.gap();
  EXPECT_EQ(filter.from_holder({{14}, "e"}), "");
}

}  // namespace
}  // namespace perdix::test
