#include "terminal/screen.hpp"
#include "view/fixture.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

// It paints a frame once, never repaints, and then writes small updates of about 16 bytes each.
std::string paints_once(int updates) {
  return R"(trap '' WINCH; printf '\033[?1049h\033[Hpainted once\033[20;30Hcorner'
      awk 'BEGIN { for (i = 1; i <= ARGV[1]; i++) printf "\033[3;1Hstep %d", i }' )" +
         std::to_string(updates);
}

class PresentScreen : public View {
 protected:
  PresentScreen() {
    std::string text;
    for (int line = 1; line <= 300; ++line) {
      text += "int line_" + std::to_string(line) + " = 1;\t/* 日本語 e\u0301 " + std::string(line % 70, '-') + " */\n";
    }
    create("text.c", text);
  }

  /// The model and tmux are given the same recording, made at 80 by 24.
  void expect_as_in_tmux(const std::string& recording) {
    create("recording", recording + "\x18\x1b]2;played\a");
    start_pane("played", 80, 24, {"sh", "-c", R"(stty raw -echo; cat "$HOME/recording"; exec cat >/dev/null)"});
    expect_state("played", "#{pane_title}", "played");
    terminal::Screen model({80, 24});
    model.feed(recording);
    EXPECT_EQ(model.text(), trimmed_screen("played"));
    EXPECT_EQ(std::to_string(model.cursor().row), pane_state("played", "#{cursor_y}"));
  }

  /// Each of the steps is what to wait for, and then what to type.
  std::string record(const std::string& script, const std::vector<std::pair<std::string, std::string>>& steps) const {
    Process program({"sh", "-c", "cd \"$HOME\"; exec " + script}, Process::Io::session, {"TERM=xterm-256color"});
    std::string recording;
    for (const auto& [awaited, typed] : steps) {
      recording = program.await(awaited);
      program.send(typed);
    }
    return recording;
  }
};

TEST_F(PresentScreen, TheModelShowsVimAsTmuxDoes) {
  expect_as_in_tmux(
      record("vim --clean -n text.c", {{"line_20", "\x04:echo 3 * 707\r"},
                                       {"2121", "\x05\x05\x19Mdd:echo 4 * 707\r"},
                                       {"2828", ":vsplit\r:split\r150G:redraw\r\x05\x05:redraw|echo 6 * 707\r"},
                                       {"4242", ""}}));
}

TEST_F(PresentScreen, TheModelShowsLessAsTmuxDoes) {
  expect_as_in_tmux(record("less text.c", {{"line_20", "200g"}, {"line_210", "kkkkk/absent\r"}, {"not found", ""}}));
}

TEST_F(PresentScreen, TheModelShowsTopAsTmuxDoes) {
  expect_as_in_tmux(record("top -d 0.1", {{"COMMAND", "d"}, {"Change delay", ""}}));
}

TEST_F(PresentScreen, AttachingShowsVimWhichCanThenBeUsed) {
  start_job("exec vim --clean -n text.c");
  await_output("line_30");
  attach("pane", 80, 24);
  screen_with("pane", "int line_1 = 1;");
  expect_state("pane", "#{keypad_cursor_flag}", "1");
  tmux({"send-keys", "-t", "pane", "Down", "Ctyped here", "Escape", ":wq", "Enter"});
  screen_with("pane", "job ended");
  EXPECT_EQ(split_lines(file("text.c")).at(1), "typed here");
}

TEST_F(PresentScreen, AttachingShowsLessAsAPaneOfItsOwnDoes) {
  start_job("exec less -Psprompt text.c");
  await_output("prompt");
  start_pane("direct", 60, 20, {"less", "-Psprompt", folder() / "text.c"});
  attach("pane", 60, 20);
  screen_with("pane", "prompt");
  screen_with("direct", "prompt");
  for (const char* session : {"direct", "pane"}) tmux({"send-keys", "-t", session, "G"});
  screen_with("direct", "line_300");
  expect_soon([this] { return screen("pane"); }, screen_with("direct", "prompt"));
}

TEST_F(PresentScreen, ASmallerReadOnlyViewerSeesTopsSummary) {
  start_job("exec top -d 1000");
  await_output("COMMAND");
  attach("pane", 80, 12, true);
  EXPECT_THAT(screen_with("pane", "COMMAND"), testing::StartsWith("top - "));
}

TEST_F(PresentScreen, WhatWasPaintedMegabytesAgoIsShownThoughTheJobNeverRepaints) {
  start_job(paints_once(200000) + "; exec cat");
  await_output("step 200000");
  const std::string expected =
      "painted once\n\nstep 200000\n" + std::string(16, '\n') + std::string(29, ' ') + "corner\n";
  EXPECT_EQ(output_of({"cat", "--screen", "job"}), expected);
  attach("reads", 120, 40, true);
  expect_soon([this] { return trimmed_screen("reads"); }, expected);
  attach("types", 80, 24);
  expect_soon([this] { return trimmed_screen("types"); }, expected);
}

TEST_F(PresentScreen, WhatAViewerSkippedIsMadeGood) {
  start_job("echo ready; read go; " + paints_once(30000) + R"(; printf '\033[5;1Hmidway'
      awk 'BEGIN { for (i = 1; i <= 50000; i++) printf "\033[4;1Hlater %d", i }'; exec cat)");
  Process viewer(command({"attach", "-r", "job"}), Process::Io::terminal);
  viewer.await("ready");
  {
    const Frozen frozen(viewer.pid());
    output_of({"send", "job", "--key", "Enter"});
    await_output("later 50000");
  }
  viewer.await("midway");
}

TEST_F(PresentScreen, TheShellsScreenComesBackWhenALongRunningProgramEnds) {
  start_job("echo from the shell; " + paints_once(30000) + R"(; read go; printf '\033[?1049lback'; exec cat)");
  await_output("step 30000");
  attach("pane", 120, 40);
  screen_with("pane", "painted once");
  press("pane", "Enter");
  expect_soon([this] { return trimmed_screen("pane"); }, "from the shell\nback\n");
}

TEST_F(PresentScreen, AJobIsAskedToRepaintButNeverByAReadOnlyViewer) {
  start_job(paints_once(30000) + R"(; trap 'printf w >>signals' WINCH; printf ' trapped'
      while :; do read line && printf "$line" >>signals; done)");
  await_output("trapped");
  attach("reads", 120, 40, true);
  screen_with("reads", "painted once");
  output_of({"send", "job", "a", "--enter"});
  expect_soon([this] { return file("signals"); }, "a");
  attach("types", 120, 40);
  screen_with("types", "painted once");
  EXPECT_TRUE(eventually([this] { return file("signals").starts_with("aw"); }));
}

TEST_F(PresentScreen, DamagedHistoryIsMarkedAndWhatFollowsIsShown) {
  start_job("stty -echo; echo first; read go; echo doomed$((6 * 7)); read go; echo third; exec cat");
  await_output("first");
  for (const char* next : {"doomed42", "third"}) {
    output_of({"send", "job", "--key", "Enter"});
    await_output(next);
  }
  for (const auto& entry : std::filesystem::recursive_directory_iterator(instance_folder() / "history")) {
    if (entry.path().extension() != ".log") continue;
    const auto at = static_cast<std::streamoff>(file(entry.path()).find("doomed42"));
    std::fstream(entry.path()).seekp(at).put('!');
  }
  attach("pane", 120, 40, true);
  EXPECT_THAT(screen_with("pane", "third"), testing::ContainsRegex("first +\\* .* damaged"));
  const Outcome printed = perdix({"cat", "--screen", "job"});
  EXPECT_EQ(printed.out, "first\n\nthird\n");  // The checkpoint of the second `send` places the cursor.
  EXPECT_THAT(printed.err, HasSubstr("damaged"));
}

TEST_F(PresentScreen, AStreamThatIsNotAJobHasNone) {
  output_of({"pipe", "log"}, "text\n");
  const Outcome outcome = perdix({"cat", "--screen", "log"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("'log' has no screen"));
}

}  // namespace
}  // namespace perdix::test
