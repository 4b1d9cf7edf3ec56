// send, wait, kill and rm.
#include <csignal>
#include <fstream>

#include "jobs/jobs.hpp"

namespace perdix::test {
namespace {

using Send = Jobs;
using Wait = Jobs;
using Kill = Jobs;
using Rm = Jobs;

TEST_F(Send, ScriptsAnInteractiveProgramTurnByTurn) {
  output_of({"run", "-d", "-n", "sh", "env", "PS1=ask> ", "bash", "--norc"});
  EXPECT_EQ(await_text("sh", "ask> $"), "ask> ");
  for (const std::string factor : {"2", "3", "4"}) {
    output_of({"send", "sh", "echo is $((" + factor + " * 111)).", "--enter"});
    EXPECT_EQ(output_of({"wait", "sh", "--for", R"(is \d+\.)", "--after-send"}),
              "is " + std::string(3, factor.front()) + ".\n");
    output_of({"wait", "sh", "--for", "ask> $", "--after-send"});
  }
  output_of({"send", "sh", "--key", "Up", "--key", "Up", "--enter"});
  EXPECT_EQ(output_of({"wait", "sh", "--for", R"(^is \d+\.)", "--after-send"}), "is 333.\n");
  EXPECT_EQ(await_text("sh", R"(is \d+\.)"), "is 222.");
  output_of({"send", "sh", "exit 12", "--enter"});
  EXPECT_EQ(await_end("sh"), 12);
  EXPECT_THAT(perdix({"send", "sh", "more"}).err, HasSubstr("has ended"));
}

TEST_F(Send, TypesTextLiterallyOrAsAPasteAndKeysInTheJobsModes) {
  start("plain", "stty raw -echo; echo ready; head -c 12 | cat -v");
  start("modes", R"(stty raw -echo; printf '\e[?2004;1hready\n'; head -c 24 | cat -v)");
  for (const char* name : {"plain", "modes"}) {
    await_text(name, "ready");
    output_of({"send", name, "--key", "Up", "--key", "C-c", "--key", "Escape", "--enter", "--", "-n Up "});
    EXPECT_EQ(await_end(name), 0);
  }
  EXPECT_EQ(raw("plain"), "ready\n-n Up ^[[A^C^[^M");
  EXPECT_THAT(raw("modes"), testing::EndsWith("^[[200~-n Up ^[[201~^[OA^C^[^M"));
}

TEST_F(Send, EnterComesNoSoonerThan200MillisecondsAfterTheText) {
  start("j", "cat");
  const auto before = std::chrono::steady_clock::now();
  output_of({"send", "j", "text", "--enter"});
  EXPECT_GE(std::chrono::steady_clock::now() - before, std::chrono::milliseconds(200));
  output_of({"send", "j", "in a send of its own"});
  output_of({"send", "j", "--enter"});
  EXPECT_GE(std::chrono::steady_clock::now() - before, std::chrono::milliseconds(400));
}

TEST_F(Send, ALineLongerThanATerminalHoldsArrivesWhole) {
  start("j", R"(stty -echo; echo ready; while read -r; do echo "length ${#REPLY}."; done)");
  await_text("j", "ready");
  for (const std::size_t length : {3999, 4000, 4001, 8000, 50'000}) {
    output_of({"send", "j", std::string(length, 'x') + "\n"});
    EXPECT_EQ(output_of({"wait", "j", "--for", R"(\d+\.)", "--after-send"}), std::to_string(length) + ".\n");
  }
}

TEST_F(Send, OneThatIsInterruptedHoldsUpNoOther) {
  const std::string go = folder() / "go";
  set_variable("GO", go);
  start("j", R"(stty raw -echo; printf '\e[?2004hready\n'; head -c 1 >/dev/null; echo begun
                until [ -e "$GO" ]; do sleep 0.01; done; read -rd $'\a'; echo "length ${#REPLY}. ${REPLY: -5}")");
  await_text("j", "ready");
  {
    const Process abandoned(
        {"bash", "-c", R"(exec "$0" send j - < <(head -c 1000000 /dev/zero | tr '\0' x))", program("perdix")});
    await_text("j", "begun");
  }
  std::ofstream(go).close();
  output_of({"send", "j", "--key", "C-g"});
  EXPECT_LT(number_after("j", "length"), 500'000);
  EXPECT_THAT(raw("j"), HasSubstr(". [201~"));
}

TEST_F(Send, ALongTextFromStandardInputArrivesWhole) {
  const std::string text = random_bytes(2'000'000, 2);
  start("j", "stty raw -echo; echo ready; head -c 2000000");
  await_text("j", "ready");
  std::string unasking = text;
  std::ranges::replace(unasking, '\x1b', 'e');
  std::ranges::replace(unasking, '\xc2', 'c');
  output_of({"send", "j", "-"}, unasking);
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_TRUE(raw("j") == "ready\n" + unasking);
}

TEST_F(Send, RefusesWhatWouldNotArriveAsItWasMeant) {
  start("j", R"(printf '\e[?2004hready\n'; cat)");
  output_of({"pipe", "log"}, "x");
  await_text("j", "ready");
  EXPECT_THAT(perdix({"send", "j", "a\x1b[201~b"}).err, HasSubstr("ends a paste"));
  EXPECT_EQ(perdix({"send", "j", "text", "--key", "Banana"}).status, 2);
  EXPECT_EQ(perdix({"send", "j"}).status, 2);
  EXPECT_THAT(perdix({"send", "log", "x"}).err, HasSubstr("is no job"));
  EXPECT_THAT(perdix({"send", "nobody", "x"}).err, HasSubstr("no stream matches"));
  EXPECT_EQ(raw("j"), "\x1b[?2004hready\r\n");
}

TEST_F(Wait, GivesTheFirstFailingStatusOrWithAnyTheFirst) {
  for (const char* name : {"g/a", "g/b", "g/c"}) start(name, "read; exit $REPLY");
  Process all(command({"wait", "g"}));
  EXPECT_EQ(perdix({"wait", "g", "--any", "--timeout", "0"}).status, 124);
  for (const auto& [name, status] : {std::pair{"g/c", 0}, {"g/b", 8}, {"g/a", 9}}) {
    output_of({"send", name, std::to_string(status) + "\n"});
    EXPECT_EQ(await_end(name), status);
    EXPECT_EQ(perdix({"wait", "--any", "g", "--timeout", "0"}).status, 0);
  }
  EXPECT_EQ(all.finish().status, 8);
  EXPECT_EQ(perdix({"wait", "g"}).status, 8);
  EXPECT_EQ(perdix({"wait", "h"}).status, 1);
}

TEST_F(Wait, GoesOnWhenTheDaemonIsReplaced) {
  start("j", "read; echo word; exit 3");
  Process end(command({"wait", "j"}));
  Process word(command({"wait", "j", "--for", "word"}));
  EXPECT_TRUE(eventually([] { return status().at("clients") == "2"; }));
  kill_daemon();
  output_of({"send", "j", "--enter"});
  EXPECT_EQ(end.finish().status, 3);
  EXPECT_EQ(word.finish().out, "word\n");
}

TEST_F(Wait, ForSearchesThisRunsTranscript) {
  output_of({"pipe", "s"}, "earlier run\n");
  output_of({"pipe", "s"}, "10%\r99%\nre\x1b[31md\nbusy\n\x1b[A\x1b[Kidle\n");
  EXPECT_EQ(await_text("s", R"(\d+%)"), "99%");
  EXPECT_EQ(await_text("s", "^red$"), "red");
  for (const char* absent : {"earlier", "busy"}) EXPECT_EQ(perdix({"wait", "s", "--for", absent}).status, 1);
  start("j", "cat");
  EXPECT_EQ(perdix({"wait", "j", "--for", "never", "--timeout", "0.05"}).status, 124);
  EXPECT_EQ(perdix({"wait", "j", "--for", "("}).status, 2);
  EXPECT_EQ(perdix({"wait", "j", "--timeout", "soon"}).status, 2);
  EXPECT_EQ(perdix({"wait", "j", "s", "--for", "x"}).status, 2);
}

TEST_F(Wait, IdleNeedsASilenceAndATimeOutHoldsInAFlood) {
  start("quiet", "echo last; cat");
  await_text("quiet", "last");
  EXPECT_EQ(perdix({"wait", "quiet", "--idle", "0.05"}).status, 0);
  start("loud", "while :; do echo more; done");
  EXPECT_EQ(perdix({"wait", "loud", "--idle", "20", "--timeout", "0.2"}).status, 124);
  EXPECT_EQ(perdix({"wait", "loud", "--for", "never", "--timeout", "0.2"}).status, 124);
}

TEST_F(Wait, ATimeOutHoldsWhileTheDaemonStandsStill) {
  start("j", "cat");
  const Frozen daemon(daemon_pid());
  EXPECT_EQ(perdix({"wait", "j", "--for", "x", "--timeout", "0"}).status, 124);
}

TEST_F(Wait, ACallForAttentionStandsUntilItIsAnswered) {
  start("j",
        R"(stty -echo; printf '\e]0;title\a\e]9;4;1;50\aready\n'; while read -r; do printf "$REPLY"; echo said; done)");
  await_text("j", "ready");
  for (const std::string call : {R"(\a)", R"(\e]9;Done\a)", R"(\e]777;notify;Build;over\e\\)"}) {
    EXPECT_EQ(perdix({"wait", "j", "--attention", "--timeout", "0"}).status, 124);
    Process waiting(command({"wait", "j", "--attention"}));
    output_of({"send", "j", call + "\n"});
    EXPECT_EQ(waiting.finish().status, 0);
    kill_daemon();
    EXPECT_EQ(perdix({"wait", "j", "--attention", "--timeout", "0"}).status, 0);
    output_of({"send", "j", "\n"});
    kill_daemon();
  }
}

TEST_F(Kill, EndsWholeProcessGroupsAndReturnsAfterThem) {
  start("g/a", R"(trap '' HUP; sleep 600 & echo "child $!."; wait)");
  start("g/stopped", "echo ready; kill -STOP $$");
  start("g1", "cat");
  const pid_t child = number_after("g/a", "child");
  await_text("g/stopped", "ready");
  output_of({"kill", "g"});
  EXPECT_EQ(listing("g/a").at("exit"), "143");
  EXPECT_EQ(listing("g/stopped").at("exit"), "143");
  EXPECT_TRUE(eventually([&] { return !is_running(child); }));
  EXPECT_EQ(listing("g1").at("state"), "live");
  EXPECT_EQ(perdix({"kill", "g"}).status, 0);
  EXPECT_EQ(perdix({"kill", "nobody"}).status, 1);
}

TEST_F(Kill, FollowsTermWithKill) {
  const std::string stubborn = R"(trap '' HUP TERM; echo "pid $BASHPID."; exec sleep 600)";
  start("g/itself", stubborn);
  start("g/child", "(" + stubborn + "); :");
  const pid_t child = number_after("g/child", "pid");
  number_after("g/itself", "pid");
  output_of({"kill", "g"});
  EXPECT_EQ(await_end("g/itself"), 128 + SIGKILL);
  EXPECT_FALSE(is_running(child));
}

TEST_F(Kill, AProgramUnderALaunchScriptHasTimeToSave) {
  const std::string script = "(trap 'sleep 0.5; echo saved; exit' TERM; echo ready; while :; do sleep 0.05; done); :";
  start("g/held", script);
  Process wrapped({"setsid", program("perdix"), "run", "-n", "g/wrapped", "bash", "-c", script});
  Process under_terminal(
      {"sh", "-c", R"("$@" | cat; read line)", "-", program("perdix"), "run", "-n", "g/shared", "bash", "-c", script},
      Process::Io::session);
  wrapped.await("ready");
  under_terminal.await("ready");
  await_text("g/held", "ready");
  output_of({"kill", "g"});
  for (const char* name : {"g/held", "g/wrapped", "g/shared"}) EXPECT_THAT(raw(name), HasSubstr("saved")) << name;
}

TEST_F(Kill, SendsAChosenSignal) {
  start("j", "trap 'echo noted' USR1; echo ready; while :; do read -t 0.05; done");
  await_text("j", "ready");
  output_of({"kill", "-s", "sigusr1", "j"});
  await_text("j", "noted");
  EXPECT_EQ(perdix({"kill", "-s", "NOPE", "j"}).status, 2);
  output_of({"kill", "-s", "9", "j"});
  EXPECT_EQ(listing("j").at("exit"), "137");
}

TEST_F(Rm, RemovesEndedRunsForGoodAndFreesTheirFiles) {
  for (const char* name : {"g/old", "g/old", "g/other"}) output_of({"pipe", name}, "secret words\n");
  start("g/live", "cat");
  EXPECT_THAT(perdix({"rm", "g/old", "g/live"}).err, HasSubstr("'g/live' is live"));
  output_of({"rm", "g/old@1"});
  EXPECT_EQ(split_lines(output_of({"ls", "-a", "--json"})).size(), 3);
  output_of({"rm", "g"});
  EXPECT_EQ(perdix({"rm", "g"}).status, 1);
  EXPECT_EQ(Process({"grep", "-r", "secret", instance_folder()}).finish().out, "");
  kill_daemon();
  EXPECT_EQ(listing("g").at("name"), "g/live");
  EXPECT_EQ(status().at("streams"), "1");
}

}  // namespace
}  // namespace perdix::test
