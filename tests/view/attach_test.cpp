#include "view/fixture.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kShell = "PS1='$ ' ENV= exec sh -i";

std::size_t resident_kib(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  std::string word;
  while (status >> word && word != "RssAnon:") {
  }
  status >> word;
  return std::stoul(word);
}

TEST_F(View, SaysHowToLeaveUntilTheFirstKey) {
  start_recorder();
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  viewer.await("job · Ctrl-\\ leaves");
  attach("pane", 80, 24);
  screen_with("pane", "ready");
  press("pane", "x");
  expect_soon([this] { return trimmed_screen("pane"); }, "ready\n");
}

TEST_F(View, KeysAndPastesReachTheJobInTheFormsThatItAskedFor) {
  start_recorder(R"(\033[?1h\033[?2004h)");
  attach("pane", 80, 24);
  screen_with("pane", "ready");
  tmux({"send-keys", "-t", "pane", "q", "é", "C-c", "C-z", "Enter", "Up"});
  tmux({"set-buffer", "two\nlines\x1c", ";", "paste-buffer", "-p", "-t", "pane"});
  press("pane", "Escape");
  expect_typed("qé\x03\x1a\r\x1bOA\x1b[200~two\rlines\x1c\x1b[201~\x1b");
}

TEST_F(View, TheJobTakesTheViewersSize) {
  start_job(kShell);
  attach("pane", 70, 20);
  screen_with("pane", "$");
  tmux({"send-keys", "-t", "pane", "stty size", "Enter"});
  screen_with("pane", "20 70");
  tmux({"resize-window", "-t", "pane", "-x", "50", "-y", "12"});
  tmux({"send-keys", "-t", "pane", "until [ \"$(stty size)\" != '20 70' ]; do :; done; stty size", "Enter"});
  screen_with("pane", "12 50");
}

TEST_F(View, SeveralViewersSeeAndTypeIntoOneJob) {
  start_job(kShell);
  attach("one", 80, 24);
  attach("two", 80, 24);
  screen_with("one", "$");
  screen_with("two", "$");
  tmux({"send-keys", "-t", "one", "echo $((6 * 7))", "Enter"});
  screen_with("two", "42");
  tmux({"send-keys", "-t", "two", "echo $((7 * 8))", "Enter"});
  screen_with("one", "56");
}

TEST_F(View, AReadOnlyViewerNeitherTypesNorResizesNorTakesModes) {
  start_job(R"(printf '\033[?1000hready\n'; read line; echo got $line at $(stty size); exec cat)");
  attach("pane", 60, 10, true);
  screen_with("pane", "ready");
  tmux({"send-keys", "-t", "pane", "unwanted", "Enter"});
  tmux({"resize-window", "-t", "pane", "-x", "50", "-y", "12"});
  output_of({"send", "job", "this", "--enter"});
  screen_with("pane", "got this at 40 120");
  EXPECT_EQ(pane_state("pane", "#{mouse_any_flag}"), "0");
  press("pane", "q");
  screen_with("pane", "left with 0");
}

TEST_F(View, ASmallerViewerSeesTheLastRowsOfALog) {
  start_job("seq 100; exec cat");
  attach("pane", 20, 4, true);
  screen_with("pane", "100");
  press("pane", "x");
  expect_soon([this] { return trimmed_screen("pane"); }, "98\n99\n100\n");
}

TEST_F(View, ShowsColoursDimTextAndWideCharactersWithTheCursorInPlace) {
  start_recorder(R"(\033[2mdim\033[0m \033[38;2;1;2;3m日本🙂\033[0m é )");
  attach("pane", 80, 24);
  screen_with("pane", "dim 日本🙂 é ready");
  const std::string styled = tmux({"capture-pane", "-p", "-e", "-t", "pane"});
  EXPECT_THAT(styled, HasSubstr("\x1b[2mdim"));
  EXPECT_THAT(styled, HasSubstr("\x1b[38;2;1;2;3m日本"));
  expect_state("pane", "#{cursor_x},#{cursor_y} #{cursor_flag}", "18,0 1");
}

TEST_F(View, NoQueryTitleOrClipboardWriteReachesTheTerminal) {
  start_recorder(R"(\033[6n\033]0;title\007\033]52;c;eA==\007)");
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  viewer.await("ready");
  viewer.send("\x1c");
  const std::string written = viewer.finish().out;
  EXPECT_THAT(written, Not(HasSubstr("\x1b[6n")));
  EXPECT_THAT(written, Not(HasSubstr("\x1b]")));

  // tmux would answer a query that reached it, ahead of this key.
  attach("pane", 80, 24);
  screen_with("pane", "ready");
  press("pane", "x");
  expect_typed("\x1b[1;1Rx");
}

TEST_F(View, LookingClearsTheFlagAndALaterBellIsPassedOn) {
  start_job(R"(printf '\007ready'; read line; printf '\007rang'; exec cat)");
  const auto attention = [] { return listing("job").at("attention"); };
  expect_soon(attention, "true");
  Process viewer(command({"attach", "job"}), Process::Io::terminal);
  EXPECT_THAT(viewer.await("ready"), Not(HasSubstr("\a")));
  expect_soon(attention, "false");
  viewer.send("\r");
  viewer.await("\a");
  expect_soon(attention, "false");
}

TEST_F(View, AStoppedViewerHoldsUpNeitherTheJobNorAnotherViewerNorTheDaemonsMemory) {
  start_job(R"(flood() { read go; yes $(seq -s, 300) | head -c $1; echo; echo flood $2 is over; }
               echo ready; flood 4M one; flood 48M two; exec cat)");
  attach("running", 80, 24);
  screen_with("running", "ready");
  press("running", "Enter");
  screen_with("running", "flood one is over");

  // tmux would continue a stopped child of its own, so this one is on a bare terminal.
  Process viewer(command({"attach", "-r", "job"}), Process::Io::terminal);
  viewer.await("is over");
  const std::size_t before = resident_kib(daemon_pid());
  {
    const Frozen frozen(viewer.pid());
    press("running", "Enter");
    screen_with("running", "flood two is over");
    const std::size_t quarantine = PERDIX_SANITIZED ? 256 << 10 : 0;  // ASan keeps what has been freed.
    EXPECT_LT(resident_kib(daemon_pid()), before + quarantine + (std::size_t{16} << 10));
  }
  viewer.await("two");
}

}  // namespace
}  // namespace perdix::test
