#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include "tmux/plugin.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::vector<std::string> kOddNames{"a; kill-server", "#(touch x)", "#[fg=red]",    "$(touch x)", "-x",
                                         "it's",           "end;",       "##1 %H #{pid}"};

TEST_F(Plugin, BelOsc9AndOsc777FlagAStreamInTheStatusLineUntilItIsLookedAt) {
  attach();
  start_job("calm", "quiet\\n");
  start_job("bel", "ring\\a\\n");
  start_job("osc9", "\\033]9;tests pass\\a");
  start_job("osc777", R"(\033]777;notify;agent;your turn\033\\)");
  expect_status_line(HasSubstr("! bel, osc9, osc777  clock"));

  open_picker();
  EXPECT_THAT(screen_with("user", "quiet"), testing::ContainsRegex("! bel .*! osc9 .*tests pass.*! osc777 .*  calm "));
  leave_picker({"Enter"});
  expect_status_line(HasSubstr("! osc9, osc777  clock"));
  for (const char* status : {"! osc777  clock", "    clock"}) {
    open_picker();
    leave_picker({"C-t"});
    expect_status_line(HasSubstr(status));
  }
}

TEST_F(Plugin, TheSegmentStartsNoDaemonShowsNoErrorAndEndsWithItsReader) {
  Process segment(command({"__tmux-segment"}));
  segment.await("\n");
  attach();
  EXPECT_THAT(split_lines(screen("user")).back(), testing::MatchesRegex(R"(\[work\] 0:shell\* +clock)"));
  EXPECT_EQ(perdix({"status"}).status, 1);
  start_job("job", "\\a");
  expect_status_line(HasSubstr("! job"));
  output_of({"stop", "--force"});
  expect_status_line(HasSubstr("    clock"));
  EXPECT_EQ(perdix({"status"}).status, 1);
  EXPECT_EQ(Process({"sh", "-c", R"("$0" __tmux-segment | head -n 1)", program("perdix")}).finish().status, 0);
}

TEST_F(Plugin, OddNamesStayTextInTheStatusLine) {
  attach();
  for (const std::string name : {"#(touch x) #[fg=red] $(x)", "##1 %H #{pid} ##[ a; #"}) {
    start_job(name, "\\a");
    expect_status_line(HasSubstr("! " + name + "  clock"));
    output_of({"kill", name});
    output_of({"rm", name});
  }
}

TEST_F(Plugin, OddNamesStayTextInThePicker) {
  attach();
  for (std::size_t i = 0; i < kOddNames.size(); ++i) {
    start_job(kOddNames[i], "job number " + std::to_string(i) + "\\n");
    open_picker();
    screen_with("user", kOddNames[i]);
    leave_picker({kOddNames[i] + " ", "C-t"});  // With the space, tmux takes none for a key or a command's end.
    EXPECT_TRUE(eventually([&] { return screen("user").starts_with("job number " + std::to_string(i)); }))
        << screen("user");
  }
  EXPECT_THAT(inner({"list-windows", "-F", "#W"}).out, HasSubstr("a; kill-server\n_(touch x)\n_[fg=red]\n"));
}

TEST_F(Plugin, ThePickerScrollsAndNarrowsDownHundredsOfStreamsAndOpensOneThatTakesKeys) {
  Producer producer;
  std::vector<Stream> streams;
  for (int i = 0; i < 300; ++i) {
    streams.push_back(producer.open("agent" + std::to_string(i)));
    streams.back().write("line of " + std::to_string(i) + "\n");
  }
  start_job("zebra/Shell", "hello\\n");
  attach();
  open_picker();
  EXPECT_THAT(screen_with("user", "line of 1"), HasSubstr("301/301"));
  press({"End", "Up"});
  EXPECT_THAT(screen_with("user", "line of 299"), Not(HasSubstr("agent0 ")));
  press({"nothing", "Enter"});
  screen_with("user", "No name matches");
  leave_picker({"Escape"});
  press({"z"});
  screen_with("user", "prompt> z");

  open_picker();
  press({"shell zebx", "BSpace"});
  screen_with("user", " 1/301");
  leave_picker({"Enter"});
  screen_with("user", "│hello");
  press({"typed here", "Enter"});
  EXPECT_TRUE(eventually([&] { return raw("zebra/Shell").find("typed here") != std::string::npos; }));
}

TEST_F(Plugin, OneKeyStartsAndStopsRecordingThePane) {
  inner({"rename-session", "it's ##(touch x) %H {rank}/##[a"});
  const std::string session = inner({"display-message", "-p", "#{session_name}"}).out;
  ASSERT_THAT(session, testing::StartsWith("it's #(touch x) %H {rank}/#"));
  const std::string name = "tmux/it's #(touch x) %H _rank__" + session.substr(26, session.size() - 27) + "/pane0";
  attach();
  press({"C-b", "T"});
  expect_status_line(HasSubstr("recording into " + name));
  press({"echo $((6 * 7))", "Enter"});
  screen_with("user", "\n42");
  press({"C-b", "T"});
  expect_status_line(HasSubstr("stopped recording into " + name));
  await_stream(name);
  EXPECT_EQ(output_of({"cat", "-f", "--plain", name}).substr(0, 19), "echo $((6 * 7))\n42\n");
  EXPECT_EQ(listing(name).at("state"), "ended");

  inner({"pipe-pane", "cat >/dev/null"});
  press({"C-b", "T"});
  expect_status_line(HasSubstr("piped elsewhere"));
}

TEST_F(Plugin, OptionsChooseTheKeysThePlaceAndTheProgramAndLoadingTwiceChangesNothing) {
  std::filesystem::remove(checkout() / "build/bin/perdix");
  inner({"set", "-g", "@perdix-program", folder() / "nowhere"});
  EXPECT_EQ(load().status, 1);
  inner({"send-keys", "q"});
  inner({"set", "-g", "@perdix-program", program("perdix")});
  inner({"set", "-g", "@perdix-pick-key", "C-p"});
  inner({"set", "-g", "@perdix-record-key", "off"});
  inner({"set", "-g", "@perdix-status", "left"});
  load();
  const std::string options = inner({"show-options", "-g"}).out;
  attach();
  EXPECT_EQ(inner({"show-options", "-g"}).out, options);
  EXPECT_THAT(inner({"list-keys"}).out, Not(HasSubstr("__tmux-record")));
  press({"C-b", "C-p"});
  screen_with("user", "No streams yet");
  start_job("job", "\\a");
  expect_status_line(testing::StartsWith("[work]  ! job"));
}

TEST_F(Plugin, ReloadingAConfigurationRaisesTheLengthOnce) {
  for (const int length : {30, 50}) {
    inner({"set", "-g", "status-right-length", std::to_string(length)});
    for (int reload = 0; reload < 3; ++reload) {
      inner({"set", "-g", "status-right", "clock"});
      load();
      EXPECT_EQ(inner({"show-options", "-gv", "status-right-length"}).out, std::to_string(length + 40) + "\n");
    }
  }
}

TEST_F(Plugin, TheKeyLeavesAPipeThatHasReplacedTheRecording) {
  attach();
  press({"C-b", "T"});
  expect_status_line(HasSubstr("recording into tmux/work/pane0"));
  inner({"pipe-pane", "cat >/dev/null"});
  output_of({"cat", "-f", "tmux/work/pane0"});
  press({"C-b", "T"});
  expect_status_line(HasSubstr("piped elsewhere"));
  EXPECT_EQ(inner({"display-message", "-p", "#{pane_pipe}"}).out, "1\n");
}

}  // namespace
}  // namespace perdix::test
