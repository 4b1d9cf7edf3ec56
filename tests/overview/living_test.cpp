// What someone who lives in `attach` does, through real terminals.
#include <chrono>

#include "overview/watching.hpp"

namespace perdix::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Living = Watching;

TEST_F(Living, AnEndedJobScrollsBackToItsFirstError) {
  start_job("build", "echo 'error: the first'; seq 60; exit 2");
  perdix({"wait", "build"});
  attach({"build"});
  shows("ended with status 2.*PageUp scrolls back");
  press({"/", "error", "Enter", "y"});
  shows("error: the first.*copied 1 line \\(16 bytes\\) to the clipboard and tmux's buffer");
  EXPECT_EQ(tmux({"show-buffer"}), "error: the first");
  press({"q"});
  shows(AllOf(HasSubstr("q leaves"), Not(HasSubstr("the first"))));
  press({"Home", "C-\\"});
  expect_to_leave();
}

TEST_F(Living, CopyingSendsAWrappedLineWholeThroughOsc52) {
  start_job("job", "printf 'abc%.0s' $(seq 100); echo d; exec cat");
  output_of({"wait", "job", "--for", "abcd"});
  Process viewer(command({"attach", "-r", "job"}), Process::Io::terminal, {"TMUX="});
  viewer.await("abcd");
  viewer.send("vy");
  std::string encoded;
  for (int i = 0; i < 100; ++i) encoded += "YWJj";
  viewer.await("\x1b]52;c;" + encoded + "ZA==\a");
}

TEST_F(Living, AJobKeepsThePageKeyThatItAskedForAndGetsItsModesAndSizeBack) {
  start_job("job", R"sh(seq -f 'line %g' 100; stty -echo; printf '\033[?1h\033[?1002hready\n'
                        while read -r line; do echo "got $line at $(stty size)" | cat -v; done)sh");
  attach();
  shows("job +live");
  press({"Enter"});
  shows(AllOf(HasSubstr("ready"), Not(HasSubstr("1:list"))));
  press({"PageUp", "Enter"});
  shows(HasSubstr("got ^[[5~ at 24 80"));
  press({"M-PageUp"});
  shows("scrolled.*\nline 70\n");
  EXPECT_EQ(pane_state("view", "#{keypad_cursor_flag}#{mouse_button_flag}"), "00");
  tmux({"resize-window", "-t", "view", "-x", "60", "-y", "20"});
  shows("back to the job");  // The new size had cut that off.
  press({"q", "more", "Enter"});
  shows("got more at 20 60");
  EXPECT_EQ(pane_state("view", "#{keypad_cursor_flag}#{mouse_button_flag}"), "11");
  press({"S-PageUp"});
  shows("scrolled");
  press({"C-\\"});
  shows("1:list");
}

TEST_F(Living, PageUpScrollsBackAtAPromptAndTheOtherKeyCanBeChosen) {
  set_variable("PERDIX_SCROLL_KEY", "F2");
  start_job("job", "seq -f 'line %g' 100; exec cat");
  attach({"job"});
  for (const char* key : {"PageUp", "F2"}) {
    shows(AllOf(HasSubstr("line 100"), Not(HasSubstr("scrolled"))));
    press({key});
    shows("scrolled.*\nline 70\n");
    press({"Escape"});
  }
  set_variable("PERDIX_SCROLL_KEY", "C-\\");
  EXPECT_THAT(perdix({"attach"}).err, HasSubstr("cannot both scroll back and detach"));
}

TEST_F(Living, TheOverviewRingsForAFailureWhileItIsOpen) {
  start_job("earlier", "printf 'asked\\a'; exit 1");
  perdix({"wait", "earlier"});
  start_job("later", "echo begun; read -r; exit 1");
  Process viewer(command({"attach"}), Process::Io::terminal);
  viewer.await("asked");
  EXPECT_THAT(viewer.await("begun"), Not(HasSubstr("\a")));
  output_of({"send", "later", "--key", "Enter"});
  viewer.await("\a");
}

TEST_F(Living, AZoomRingsForAnotherStreamAndNamesIt) {
  start_job("a", "echo zoomed; exec cat");
  start_job("b", "read -r; printf '\\a'; read -r; exit 1");
  attach();
  shows("2 live");
  press({"Enter"});
  shows(AllOf(HasSubstr("zoomed"), Not(HasSubstr("1:list"))));
  // The job's answer comes after the zoom has asked for the other streams' states.
  press({"typed", "Enter"});
  shows("typed\ntyped");
  output_of({"send", "b", "--key", "Enter"});
  shows("! b needs attention");
  EXPECT_TRUE(eventually([&] { return pane_state("view", "#{window_bell_flag}") == "1"; }));
  output_of({"send", "b", "--key", "Enter"});
  shows("! b failed");
}

TEST_F(Living, LsCountsQuietFromTheLastOutputAndNotFromAViewersSize) {
  start_job("job", "echo stuck; exec cat");
  attach({"job"});
  shows("stuck");
  const double written = std::stod(records("job").back().at("time"));
  const std::string updated = listing("job").at("updated");
  tmux({"resize-window", "-t", "view", "-x", "60", "-y", "20"});
  ASSERT_TRUE(eventually([&] { return listing("job").at("updated") != updated; }));
  const double before = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  EXPECT_GE(std::stod(listing("job").at("quiet")), before - written - 1e-3);
  output_of({"kill", "job"});
  EXPECT_EQ(listing("job").at("quiet"), "null");
}

TEST_F(Living, TheOverviewKillsAndRemovesWithoutWaiting) {
  start_job("-slow", "trap 'echo dying; read -r; exit' TERM HUP; echo ready; while read -r; do :; done");
  attach();
  shows("ready");
  press({"x"});
  shows("kill -slow\\? ");
  tmux({"set-buffer", "y", ";", "paste-buffer", "-p", "-t", "view"});
  shows(Not(HasSubstr("(y/n)")));
  press({"x"});
  shows("kill -slow\\? ");
  press({"y", "2"});
  shows("━ -slow.*dying");
  perdix({"send", "--key", "Enter", "--", "-slow"});
  shows("1 (ended|failed).*killed -slow");
  press({"d"});
  shows("remove -slow and its history");
  press({"y"});
  shows("waiting for streams");
  EXPECT_EQ(output_of({"ls", "-a"}), "");
}

TEST_F(Living, AMisspeltNameIsStillAwaitedAndGetsASuggestion) {
  start_job("build", "echo compiling; exec cat");
  attach({"biuld"});
  shows("waiting for biuld\n +did you mean 'build'\\?");
  press({"Enter"});
  shows(AllOf(HasSubstr("compiling"), Not(HasSubstr("1:list"))));
  start_pane("other", 80, 24, command({"attach", "build2"}));
  screen_with("other", "did you mean 'build'?");
  start_job("build2", "echo linking; exec cat");
  screen_with("other", "linking");
}

class Itself : public Watching {
 protected:
  Itself() { set_variable("PERDIX", program("perdix")); }

  static void start_shell(const std::string& name) { start_job(name, "PS1='$ ' ENV= exec sh -i"); }
  static void type(const std::string& name, const std::string& line) {
    output_of({"send", name, line, "--key", "Enter"});
  }
  static void expect_on(const std::string& name, const std::string& text) {
    std::string shown;
    eventually([&] { return (shown = output_of({"cat", "--screen", name})).find(text) != std::string::npos; });
    EXPECT_THAT(shown, HasSubstr(text));
  }
};

TEST_F(Itself, AJobCannotAttachToItselfOrZoomIntoItself) {
  start_shell("me");
  type("me", R"(env -u PERDIX_STREAM "$PERDIX" attach -r me; echo status $?)");
  expect_on("me", "cannot attach to 'me' from inside itself; use another terminal\nstatus 1");
  type("me", R"("$PERDIX" attach)");
  expect_on("me", "LAST LINE");
  output_of({"send", "me", "--key", "Enter"});
  expect_on("me", "cannot attach to 'me' from inside itself");
}

TEST_F(Itself, NorThroughOtherJobs) {
  for (const char* name : {"a", "b", "c"}) start_shell(name);
  type("c", "echo on $((6 * 7))");
  type("b", R"("$PERDIX" attach c)");
  type("a", R"("$PERDIX" attach b)");
  expect_on("a", "on 42");
  type("c", R"("$PERDIX" attach a)");
  expect_on("c", "cannot attach to 'a': it shows this terminal");

  start_shell("outer");
  type("outer", R"("$PERDIX" run -n inner -- sh -c 'echo in $((6 * 7)); read go; "$PERDIX" attach outer')");
  expect_on("outer", "in 42");
  type("inner", "");
  expect_on("inner", "cannot attach to 'outer': it shows this terminal");
}

TEST_F(Itself, WhatOnlyCameFromTheJobMayAttachToIt) {
  start_shell("me");
  type("me", R"(echo it is $((6 * 7)); "$PERDIX" run -d -n child -- "$PERDIX" attach -r me)");
  await_stream("child");
  expect_on("child", "it is 42");
  set_variable("PERDIX_STREAM", "me");
  attach({"me"});
  shows("it is 42");
}

}  // namespace
}  // namespace perdix::test
