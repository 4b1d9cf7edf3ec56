#include "jobs/jobs.hpp"
#include "os/clock.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;

class JobText : public Jobs {
 protected:
  static int status_of_wait(std::vector<std::string> conditions) {
    conditions.insert(conditions.begin(), {"wait", "j", "--timeout", "0.1"});
    return perdix(conditions).status;
  }

  static std::string reply_to(const std::string& text, const std::string& regex) {
    output_of({"send", "j", text});
    return output_of({"wait", "j", "--for", regex, "--after-send", "--timeout", "30"});
  }
};

TEST_F(JobText, ACommandThatWasEditedAtThePromptIsRecordedAsItRan) {
  start("j", "PS1='$ ' HISTFILE=/dev/null INPUTRC=/dev/null exec bash --norc");
  await_text("j", R"(\$ $)");
  reply_to("echo old/build/cache", "cache");
  for (const std::string keys : {"\x02\x02\x02\x02\x02", "\x7f\x7f\x7f\x7f\x7f\x7f", "\r"})
    output_of({"send", "j", "--type", keys});
  await_text("j", "^old/cache$");
  EXPECT_THAT(split_lines(output_of({"grep", "old", "j"})), ElementsAre("j:1:$ echo old/cache", "j:2:old/cache"));
}

TEST_F(JobText, WhatAFullScreenProgramShowedCanBeSearchedAndIsInItsScrollback) {
  start("j",
        R"(printf '\e[?1049h'; for n in 1 2 3; do printf '\e[Hmessage %d\e[3Hstays' $n; done; printf '\e[?1049l')");
  await_end("j");
  EXPECT_EQ(output_of({"cat", "--plain", "j"}), "message 1\nmessage 2\nmessage 3\nstays\n");
  EXPECT_EQ(output_of({"grep", "message 2", "j"}), "j:2:message 2\n");
  start_pane("v", 60, 12, command({"attach", "j"}));
  screen_with("v", "ended");
  tmux({"send-keys", "-t", "=v:", "s"});
  EXPECT_THAT(screen_with("v", "stays"), HasSubstr("message 1\nmessage 2\nmessage 3\n"));
}

TEST_F(JobText, WaitSeesALineOfWhichOnlyAPartWasPaintedAnew) {
  start("j", R"(stty raw -echo; printf '\e[?1049h\e[3HStatus: ready  Mode: auto\e[6Hx'
                while read -rn 1 key; do [ $key = b ] && printf '\e[3;9Hbusy ' || printf '\e[3;9Hready'; done)");
  await_text("j", "^x");
  EXPECT_EQ(reply_to("b", R"(Status: \w+)"), "Status: busy\n");
  EXPECT_EQ(status_of_wait({"--for", "Status: ready|Mode|x", "--after-send"}), 124) << "those were there before";
  EXPECT_EQ(reply_to("r", R"(Status: \w+)"), "Status: ready\n");
}

TEST_F(JobText, AfterASendTheOldPromptIsNoNewOne) {
  start("j", R"(while read -rp '> ' line; do echo "got $line"; done)");
  await_text("j", "> $");
  EXPECT_EQ(reply_to("one", "^o.*"), "one\n");
  EXPECT_EQ(status_of_wait({"--for", "> ", "--after-send"}), 124);
  EXPECT_EQ(reply_to("\n", "> "), "> \n");
}

TEST_F(JobText, WithLineWaitMatchesOnlyFinishedLines) {
  start("j", "stty -echo; printf 12; read; echo 345; read; printf 67");
  EXPECT_EQ(await_text("j", R"(^\d+$)"), "12");
  EXPECT_EQ(status_of_wait({"--for", R"(^\d+$)", "--line"}), 124);
  Process waiting(command({"wait", "j", "--for", R"(^\d+$)", "--line"}));
  output_of({"send", "j", "\n"});
  EXPECT_EQ(waiting.finish().out, "12345\n");
  output_of({"send", "j", "\n"});
  EXPECT_EQ(output_of({"wait", "j", "--for", "^6.*", "--line"}), "67\n") << "the job's end finishes a line";
  EXPECT_EQ(status_of_wait({"--line"}), 2);
}

TEST_F(JobText, TailGivesTheEndOfTheWholeTranscriptOfAProgramThatPaints) {
  start("j", R"(printf '\e[?1049h\e[Hloss     0 of the run'
                awk 'BEGIN { for (i = 1; i <= 20000; i++) printf "\033[1;6H%5d", i }')");
  await_end("j");
  EXPECT_EQ(output_of({"tail", "--plain", "-n", "2", "j"}), "loss 19999 of the run\nloss 20000 of the run\n");
}

TEST_F(JobText, SinceGivesWholeLinesOfWhichAPartCameEarlier) {
  start("j",
        R"(stty -echo; printf 'old\n\e[?1049h\e[2Hgone\e[2Hloss 9 of the run\e[4Hstays'; read; printf '\e[2;6H7')");
  await_text("j", "stays");
  const std::uint64_t now = os::wall_time();
  const std::string since = std::to_string(now / 1'000'000'000) + "." + std::to_string(now).substr(10);
  output_of({"send", "j", "\n"});
  await_end("j");
  for (const char* reader : {"cat", "tail"})
    EXPECT_EQ(output_of({reader, "--plain", "--since", since, "j"}), "loss 7 of the run\n");
}

TEST_F(JobText, ACursorGetsWhatAnAgentRedrewBeforeItCalled) {
  start("j", R"(printf 'box\n\e[A\e[Kanswer\nbox\n\a'; read)");
  output_of({"wait", "j", "--attention"});
  EXPECT_EQ(output_of({"cat", "--plain", "--cursor", "c", "j"}), "answer\nbox\n");
}

TEST_F(JobText, AFollowerGetsWhatIsPaintedWhileTheProgramRuns) {
  start("j", R"(printf '\e[?1049h\e[5Hbelow the cursor\e[H'; read)");
  Process(command({"cat", "-f", "--plain", "j"})).await("below the cursor\n");
}

TEST_F(JobText, LsAndThePickerShowTheLastLineThatTheOverviewShows) {
  start("j", R"(box() { printf '+---+\n| > |\n+---+\n  ? for help\n'; }
                box; for text in one two 'Tests pass'; do printf '\e[4A\e[J%s\n' "$text"; box; done; read)");
  EXPECT_TRUE(
      eventually([] { return raw("j").ends_with("Tests pass\r\n+---+\r\n| > |\r\n+---+\r\n  ? for help\r\n"); }));
  EXPECT_THAT(output_of({"ls", "j"}), testing::EndsWith("  Tests pass\n"));
  start_pane("overview", 80, 3, command({"attach"}));
  screen_with("overview", "Tests pass");
  start_pane("picker", 80, 8, command({"__tmux-pick"}));
  screen_with("picker", "Tests pass");
}

TEST_F(JobText, ANarrowPaneCutsNothingForGoodOrForAViewerThatCannotResize) {
  start("j", R"(printf '\n\n\nerror: %060d THE-END\n' 0; read)");
  const std::string line = await_text("j", "error.*END");
  start_pane("reader", 40, 10, command({"attach", "-r", "j"}));
  screen_with("reader", line.substr(0, 40) + "\n" + line.substr(40));
  start_pane("v", 50, 10, command({"attach", "j"}));
  EXPECT_TRUE(eventually([&] {
    return output_of({"cat", "--screen", "j"}).ends_with(line.substr(0, 50) + "\n" + line.substr(50) + "\n");
  }));
  tmux({"resize-window", "-t", "=v:", "-x", "100"});
  screen_with("v", line);
  EXPECT_EQ(output_of({"cat", "--plain", "j"}), "\n\n\n" + line + "\n");
}

}  // namespace
}  // namespace perdix::test
