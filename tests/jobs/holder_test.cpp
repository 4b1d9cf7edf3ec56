#include <perdix/producer.hpp>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "jobs/jobs.hpp"
#include "protocol/dial.hpp"

namespace perdix::test {
namespace {

using Holder = Jobs;

TEST_F(Holder, GivesAControllingTerminalAndTheCallersFolderVariablesAndLimits) {
  const std::string job =
      R"(echo "$TERM $PERDIX_STREAM $MINE $(stty size </dev/tty) $(ulimit -n) ${PWD##*/}"; ls /proc/$$/fd | xargs; :)";
  Process caller({"bash", "-c", R"(cd /usr; ulimit -n 321; exec 7</dev/null; MINE=kept "$@")", "-", program("perdix"),
                  "run", "-d", "-n", "a/b", "sh", "-c", job});
  EXPECT_EQ(caller.finish().out, "a/b\n");
  EXPECT_EQ(await_end("a/b"), 0);
  EXPECT_THAT(raw("a/b"), testing::StartsWith("xterm-256color a/b kept 40 120 321 usr\r\n0 1 2"));
  EXPECT_THAT(raw("a/b"), Not(HasSubstr(" 7")));
}

TEST_F(Holder, LosesNotOneByteOfTheTail) {
  for (int run = 0; run < 25; ++run) {
    const int last = 1 + (run * 997);
    output_of({"run", "-d", "-n", "tail", "seq", std::to_string(last)});
    ASSERT_EQ(await_end("tail"), 0);
    ASSERT_TRUE(raw("tail") == numbers(last, "\r\n")) << last;
  }
}

TEST_F(Holder, HangsUpWhatIsLeftBehindWithoutTheTerminal) {
  start("j", R"(sleep 600 &>/dev/null & echo "left $!."; exit 4)");
  EXPECT_EQ(await_end("j"), 4);
  EXPECT_TRUE(eventually([left = number_after("j", "left")] { return !is_running(left); }));
}

TEST_F(Holder, KeepsTheTailOfAScriptThatLogsThroughTee) {
  for (int run = 0; run < 5; ++run) {
    start("j", "exec > >(tee /dev/null); echo first; seq 1000");
    ASSERT_EQ(await_end("j"), 0);
    ASSERT_TRUE(raw("j") == "first\r\n" + numbers(1000, "\r\n"));
  }
}

TEST_F(Holder, CtrlZDoesNotFreezeAJob) {
  for (const std::string trap : {"", "trap 'kill -STOP $$; echo back' TSTP;"}) {
    // It only polls: a read that timed out in the middle of the line would lose its start.
    start("j", trap + "echo ready; until read -t 0; do :; done");
    await_text("j", "ready");
    output_of({"send", "j", "--key", "C-z"});
    if (!trap.empty()) await_text("j", "back");
    output_of({"send", "j", "end\n"});
    EXPECT_EQ(await_end("j"), 0);
  }
}

TEST_F(Holder, AJobThatChangesFolderFindsTheSameInstance) {
  const std::string line =
      R"(cd "${PERDIX_DIR%/*}"; PERDIX_DIR=${PERDIX_DIR##*/} "$0" run -d -n j sh -c 'cd "$PERDIX_DIR"; echo in | "$0" pipe inner' "$0")";
  Process({"bash", "-c", line, program("perdix")}).finish();
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_EQ(raw("inner"), "in\n");
}

TEST_F(Holder, AJobMayCloseItsTerminalAndOpenItAgain) {
  start("j", "exec <&- >&- 2>&-; read -r line </dev/tty; echo \"got $line\" >/dev/tty");
  output_of({"send", "j", "it\n"});
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_THAT(raw("j"), HasSubstr("got it"));
}

TEST_F(Holder, AJobOutlivesTheDaemon) {
  start("j", "stty -echo; echo ready; read; seq 100000; read; exit 7");
  await_text("j", "ready");
  output_of({"send", "j", "--enter"});
  kill_daemon();
  await_text("j", "^100000$");
  kill_daemon();
  output_of({"send", "j", "--enter"});
  EXPECT_EQ(await_end("j"), 7);
  EXPECT_TRUE(raw("j") == "ready\r\n" + numbers(100000, "\r\n"));
}

/// The job's socket and lock file have been deleted.
class CleanedUpAfter : public Jobs {
 protected:
  void SetUp() override {
    start("j", R"(echo "holder $PPID."; read; echo after; exit 7)");
    holder_ = number_after("j", "holder");
    std::filesystem::remove_all(files());
  }

  pid_t holder() const { return holder_; }

  void expect_the_job_to_carry_on() {
    ASSERT_TRUE(eventually([&] {
      std::error_code missing;
      return std::ranges::any_of(std::filesystem::directory_iterator(files(), missing),
                                 [](const auto& entry) { return entry.is_socket(); });
    }));
    EXPECT_TRUE(eventually([] { return perdix({"send", "j", "--enter"}).status == 0; }));
    EXPECT_EQ(await_end("j"), 7);
    EXPECT_THAT(raw("j"), HasSubstr("after"));
  }

 private:
  os::Path files() const { return runtime_folder() / "producers"; }

  pid_t holder_ = 0;
};

TEST_F(CleanedUpAfter, AJobAnswersTheFirstCommandWhileItsDaemonGoesOn) {
  const pid_t daemon = daemon_pid();
  output_of({"send", "j", "--enter"});
  EXPECT_EQ(await_end("j"), 7);
  EXPECT_EQ(daemon_pid(), daemon);
}

TEST_F(Holder, AJobWhoseSocketAloneIsDeletedIsAttachedToAndKilled) {
  const auto delete_socket = [&] {
    int sockets = 0;
    for (const auto& entry : std::filesystem::directory_iterator(runtime_folder() / "producers")) {
      if (entry.is_socket()) sockets += static_cast<int>(std::filesystem::remove(entry));
    }
    ASSERT_EQ(sockets, 1);
  };
  start("j", "echo ready; read line; echo got-$line; read");
  delete_socket();
  Process viewer(command({"attach", "j"}), Process::Io::terminal);
  viewer.await("ready");
  viewer.send("it\r");
  viewer.await("got-it");
  delete_socket();
  output_of({"kill", "j"});
  EXPECT_NE(listing("j").at("state"), "live");
}

TEST_F(CleanedUpAfter, AJobOutlivesAKilledDaemon) {
  kill_daemon();
  expect_the_job_to_carry_on();
}

TEST_F(CleanedUpAfter, AJobOutlivesTheDaemonsFilesToo) {
  for (const char* file : {"start.lock", "socket.lock", "socket"}) std::filesystem::remove(runtime_folder() / file);
  expect_the_job_to_carry_on();
}

// A holder that starts the daemon is woken by its child's exit. After a stop it starts none.
TEST_F(CleanedUpAfter, AJobAnswersOnItsNewSocketWhenSomeoneElseStartsTheDaemon) {
  const pid_t daemon = daemon_pid();
  // Not by the command, which would hang the job up first.
  protocol::Channel channel = protocol::connect_or_start(protocol::Instance::from_environment());
  channel.send(protocol::Stop{.force = true});
  ASSERT_TRUE(eventually([&] { return !is_running(daemon); }));
  expect_the_job_to_carry_on();
}

TEST_F(CleanedUpAfter, AJobIsNotGivenUpByADaemonThatEndsBeforeItHasANewLock) {
  const pid_t daemon = daemon_pid();
  {
    const Frozen slow(holder());
    kill(daemon, SIGTERM);
    ASSERT_TRUE(eventually([&] { return !is_running(daemon); }));
  }
  expect_the_job_to_carry_on();
}

TEST_F(CleanedUpAfter, NorByOneThatStartsBeforeItHasANewLock) {
  {
    const Frozen slow(holder());
    kill_daemon();
    Producer other;  // Unlike a command, it is served before the old daemon's producers are back.
    other.open("other").write("The new daemon is at work.\n");
  }
  expect_the_job_to_carry_on();
}

TEST_F(Holder, AJobWaitsForADaemonThatStandsStillAndLosesNothing) {
  const std::string go = folder() / "go";
  start("j", "echo \"pid $$.\"; until [ -e '" + go + "' ]; do sleep 0.01; done; exec seq 200000");
  const pid_t job = number_after("j", "pid");
  {
    const Frozen daemon(daemon_pid());
    std::ofstream(go).close();
    // More than the terminal holds: the ring has taken it.
    EXPECT_TRUE(eventually([&] {
      std::ifstream counts("/proc/" + std::to_string(job) + "/io");
      std::string name;
      long bytes = 0;
      return counts >> name >> bytes >> name >> bytes && bytes > 120'000;
    }));
  }
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_TRUE(raw("j").ends_with(".\r\n" + numbers(200000, "\r\n")));
}

TEST_F(Holder, FreesItsRingAfterAFloodAndGoesOnRecording) {
  start("j", R"(seq 100000; echo "holder $PPID."; read; seq 100000)");
  const std::string holder = std::to_string(number_after("j", "holder"));
  EXPECT_TRUE(eventually([&] {
    std::ifstream status("/proc/" + holder + "/status");
    std::string word;
    while (status >> word && word != "RssShmem:") word.clear();
    int kibibytes = 0;
    return status >> kibibytes && kibibytes < 128;
  }));
  output_of({"send", "j", "--enter"});
  EXPECT_EQ(await_end("j"), 0);
  const std::string flood = numbers(100000, "\r\n");
  EXPECT_TRUE(raw("j") == flood + "holder " + holder + ".\r\n\r\n" + flood);
}

TEST_F(Holder, KeepsAFloodThatTheDaemonHasYetToStore) {
  const std::string go = folder() / "go";
  // The job stays quiet for longer than its holder waits before it frees memory.
  start("j", "until [ -e '" + go + "' ]; do sleep 0.01; done; seq 10000; sleep 0.5; rm '" + go + "'");
  {
    const Frozen daemon(daemon_pid());
    std::ofstream(go).close();
    EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(go); }));
  }
  EXPECT_EQ(await_end("j"), 0);
  EXPECT_TRUE(raw("j") == numbers(10000, "\r\n"));
}

TEST_F(Holder, AKilledHolderHangsItsJobUpAndTheStreamIsLost) {
  start("j", R"(echo "holder $PPID. job $$."; read)");
  kill(number_after("j", "holder"), SIGKILL);
  const Outcome outcome = perdix({"wait", "j"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("lost"));
  EXPECT_TRUE(eventually([job = number_after("j", "job")] { return !is_running(job); }));
}

TEST_F(Holder, AnswersAQueryOnceWithNobodyAttached) {
  start("j", R"(stty raw -echo; printf 'one\r\ntwo \xe7\x8b\x90\e[6n'; IFS= read -rd R first
                printf '\r\nwaiting'; IFS= read -rd . second; printf '\r\n<%s><%s>' "${first#?}" "$second")");
  await_text("j", "waiting");
  output_of({"send", "j", "nothing more."});
  EXPECT_EQ(await_text("j", "<.*>"), "<[2;7><nothing more>");
}

TEST_F(Holder, AJobThatAsksAndNeverReadsGoesOn) {
  start("j", R"(stty raw -echo; yes $'\e[6n' | head -n 200000; echo done)");
  EXPECT_EQ(await_end("j"), 0);
}

TEST_F(Holder, NamesAreRefusedWhileLiveOrMadeUnique) {
  EXPECT_EQ(output_of({"run", "-d", "/bin/cat"}), "cat\n");
  EXPECT_EQ(output_of({"run", "-d", "cat"}), "cat-2\n");
  const std::string trace = folder() / "ran";
  for (const char* mode : {"-d", "-t", "--"}) {
    const Outcome outcome = perdix({"run", "-n", "cat", mode, "touch", trace});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("'cat' is live"));
  }
  EXPECT_FALSE(std::filesystem::exists(trace));
  EXPECT_EQ(perdix({"run", "-n", "a\nb", "true"}).status, 1);
  EXPECT_EQ(perdix({"run", "-d"}).status, 2);
}

TEST_F(Holder, AJobThatCannotStartGives126Or127) {
  const std::string script = folder() / "script";
  std::ofstream(script) << "exit 9\n";
  for (const char* mode : {"-d", "-t", "--"}) {
    const Outcome missing = perdix({"run", mode, "no-such-command"});
    EXPECT_EQ(missing.status, 127);
    EXPECT_EQ(missing.err, "perdix: cannot run 'no-such-command': command not found\n");
    EXPECT_EQ(perdix({"run", mode, script}).status, 126);
  }
  EXPECT_EQ(await_end("script"), 126);
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  EXPECT_EQ(perdix({"run", script}).status, 9);
  EXPECT_EQ(perdix({"run", "-d", "-n", "held", script}).status, 0);
  EXPECT_EQ(await_end("held"), 9);
}

TEST_F(Holder, StopRefusesWhileJobsLiveAndWithForceHangsThemUp) {
  start("j", R"(echo "holder $PPID."; exec sleep 600)");
  const pid_t holder = number_after("j", "holder");
  EXPECT_EQ(perdix({"stop"}).status, 1);
  EXPECT_EQ(perdix({"stop", "--force"}).status, 0);
  EXPECT_TRUE(eventually([&] { return !is_running(holder); }));
  EXPECT_EQ(await_end("j"), 128 + SIGHUP);
  EXPECT_EQ(perdix({"stop"}).status, 0);
}

TEST_F(Holder, StopWithForceAlsoReachesJobsThatAreBetweenDaemons) {
  start("j", R"(echo "holder $PPID."; exec sleep 600)");
  const pid_t holder = number_after("j", "holder");
  std::optional<Frozen> slow(std::in_place, holder);
  kill_daemon();
  Process stop(command({"stop", "--force"}));
  EXPECT_TRUE(eventually([] { return perdix({"status"}).status == 0; }));
  slow.reset();
  EXPECT_EQ(stop.finish().status, 0);
  EXPECT_TRUE(eventually([&] { return !is_running(holder); }));
}

}  // namespace
}  // namespace perdix::test
