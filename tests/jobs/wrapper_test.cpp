// `perdix run` in a script.
#include <csignal>

#include "jobs/jobs.hpp"

namespace perdix::test {
namespace {

class Wrapper : public Jobs {
 protected:
  /// In a session with no terminal, as a launcher starts it.
  static std::vector<std::string> run(const std::string& script) {
    return {"setsid", program("perdix"), "run", "-n", "j", "--", "bash", "-c", script};
  }

  /// A shell's command line, in which $0 is perdix.
  static Outcome shell(const std::string& line) {
    return Process({"setsid", "bash", "-c", line, program("perdix")}).finish();
  }
};

TEST_F(Wrapper, PassesInputAndItsEndOnAndKeepsOutputsApartAndExact) {
  const std::string bytes = random_bytes(3'000'000, 1);
  Process job(run("cat; printf 'no\\0te' >&2; exit 42"));
  job.send(bytes);
  const Outcome outcome = job.finish();
  EXPECT_EQ(outcome.status, 42);
  EXPECT_TRUE(outcome.out == bytes);
  EXPECT_EQ(outcome.err, std::string("no\0te", 5));
  EXPECT_EQ(raw("j").size(), bytes.size() + 5);
  EXPECT_EQ(await_end("j"), 42);
}

TEST_F(Wrapper, KeepsTheOrderOfOutputsThatGoToOnePlace) {
  EXPECT_EQ(shell(R"("$0" run -n j bash -c 'for i in $(seq 1 2 999); do echo $i; echo $((i + 1)) >&2; done' 2>&1)").out,
            numbers(1000, "\n"));
  EXPECT_EQ(raw("j"), numbers(1000, "\n"));
}

TEST_F(Wrapper, PassesArgumentsVariablesDescriptorsAndIgnoredSignals) {
  EXPECT_EQ(output_of({"run", "printf", "<%s>", "-n", "--", "[a,b]", "", "--help"}), "<-n><--><[a,b]><><--help>");
  set_variable("PYTHONUNBUFFERED", std::nullopt);
  EXPECT_EQ(output_of({"run", "printenv", "PYTHONUNBUFFERED", "PERDIX_STREAM"}), "1\nprintenv\n");
  EXPECT_EQ(shell(R"(PYTHONUNBUFFERED= "$0" run printenv PYTHONUNBUFFERED)").out, "\n");
  EXPECT_EQ(shell(R"(trap '' HUP; "$0" run sh -c 'kill -HUP $$; echo alive >&5' 5>&1)").out, "alive\n");
  EXPECT_EQ(shell(R"("$0" run sh -c 'cat; exit 3' <&-; echo $?)").out, "3\n");
}

TEST_F(Wrapper, ForwardsEachSignalOnceAndReportsDeathByOne) {
  Process job(run("for s in INT HUP USR1; do trap \"echo $s\" $s; done; echo ready; while :; do read -t 0.02; done"));
  job.await("ready\n");
  job.signal(SIGINT);
  job.await("INT\n");
  kill(-job.pid(), SIGHUP);
  job.await("HUP\n");
  job.signal(SIGUSR1);
  job.await("USR1\n");
  job.signal(SIGTERM);
  const Outcome outcome = job.finish();
  EXPECT_EQ(outcome.out, "ready\nINT\nHUP\nUSR1\n");
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_EQ(await_end("j"), 128 + SIGTERM);
}

TEST_F(Wrapper, TheWholeJobDiesWithItOrWithItsSupervisor) {
  const std::string script =
      R"(sleep 600 & read -r _ _ _ up _ </proc/$PPID/stat; echo "wrapper $up. supervisor $PPID. child $!. job $$."; wait)";
  for (const bool has_terminal : {false, true}) {
    for (const auto& [victim, status] : {std::pair{"wrapper", "status 137"}, {"supervisor", "status 125"}}) {
      // The shell stays, since the death of a session's leader would hang everything up.
      std::vector<std::string> line{"bash", "-c",
                                    R"("$0" run -n j bash -c "$1" | cat; echo "status $PIPESTATUS"; read)",
                                    program("perdix"), script};
      if (!has_terminal) line.insert(line.begin(), "setsid");
      Process shell(line, has_terminal ? Process::Io::session : Process::Io::pipes);
      shell.await("job ");
      const pid_t job = number_after("j", "job");
      const pid_t child = number_after("j", "child");
      kill(number_after("j", victim), SIGKILL);
      EXPECT_TRUE(eventually([&] { return !is_running(job) && !is_running(child); })) << victim << has_terminal;
      EXPECT_EQ(await_end("j"), 1);
      shell.await(status);
    }
  }
}

TEST_F(Wrapper, TheJobDiesWhenItsLauncherKillsTheWrappersGroup) {
  Process wrapper(run(R"(echo "job $$."; exec sleep 600)"));
  wrapper.await("job ");
  const pid_t job = number_after("j", "job");
  kill(-wrapper.pid(), SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_running(job); }));
}

TEST_F(Wrapper, InAPipelineUnderATerminalTheJobReadsItAndGetsItsGroupsSignalsOnce) {
  const std::string job =
      R"(trap 'echo INT' INT; echo ready; read; echo "got $REPLY"; until [ "$REPLY" = end ]; do read -t 0.05; done)";
  Process shell({"bash", "-c", R"(trap : INT; "$0" run -n j bash -c "$1" >/dev/null)", program("perdix"), job},
                Process::Io::session);
  await_stream("j");
  await_text("j", "ready");
  shell.send("it\n");
  await_text("j", "got it");
  shell.send("\x03");
  await_text("j", "INT");
  kill(-shell.pid(), SIGINT);
  EXPECT_TRUE(eventually([] { return raw("j").ends_with("INT\nINT\n"); }));
  shell.send("end\n");
  EXPECT_EQ(shell.finish().status, 0);
  EXPECT_EQ(raw("j"), "ready\ngot it\nINT\nINT\n");
}

TEST_F(Wrapper, AJobWhoseReaderLeavesGetsSigpipe) {
  EXPECT_EQ(shell(R"("$0" run yes | head -n 1; echo "${PIPESTATUS[0]}")").out, "y\n141\n");
}

TEST_F(Wrapper, OutputThatCannotBeWrittenIsAFailure) {
  const Outcome outcome = shell(R"("$0" run echo words >/dev/full)");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("No space left"));
  EXPECT_EQ(raw("echo"), "words\n");
}

TEST_F(Wrapper, ReturnsWithTheJobAndStillPassesOnWhatItLeftBehindWrites) {
  const Outcome outcome = shell(
      R"(mkfifo "$PERDIX_DIR.go"; "$0" run -n j sh -c '(cat "$PERDIX_DIR.go") & echo first'; echo "status $?"; echo late >"$PERDIX_DIR.go")");
  EXPECT_EQ(outcome.out, "first\nstatus 0\nlate\n");
  EXPECT_EQ(output_of({"cat", "-f", "j"}), "first\nlate\n");
}

TEST_F(Wrapper, KeepsNoDescriptorOpenThatWhatIsLeftBehindHasClosed) {
  const Outcome outcome = shell(
      R"(exec &>"$PERDIX_DIR.log"; words=$("$0" run -n j sh -c 'sleep 600 >&- 5>&- & echo first' 5>&1); test "$words" = first)");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(listing("j").at("state"), "live");
  output_of({"kill", "j"});
}

TEST_F(Wrapper, RunsTheJobWhenNoDaemonCanBeHad) {
  const Outcome outcome = shell(R"(PERDIX_DAEMON=/no/perdixd "$0" run sh -c 'echo ran; exit 6')");
  EXPECT_EQ(outcome.status, 6);
  EXPECT_EQ(outcome.out, "ran\n");
  EXPECT_THAT(outcome.err, HasSubstr("is not recorded"));
}

TEST_F(Wrapper, AClosedOutputOrASmallLimitOnFilesDoesNotStopTheJob) {
  EXPECT_EQ(shell(R"("$0" run -n j sh -c 'seq 100000 >&2; echo done' 2>&-)").out, "done\n");
  const Outcome limited = shell(R"(ulimit -f 100; "$0" run echo ran)");
  EXPECT_EQ(limited.out, "ran\n");
  EXPECT_THAT(limited.err, HasSubstr("ulimit -f"));
}

TEST_F(Wrapper, RunsTheJobWhenTheDaemonStandsStillAndLeavesNoStreamThatClaimsSuccess) {
  output_of({"ls"});
  {
    const Frozen daemon(daemon_pid());
    EXPECT_EQ(Process(run("exit 9")).finish().status, 9);
  }
  EXPECT_EQ(await_end("j"), 1);
}

TEST_F(Wrapper, TakesKillButNotSend) {
  Process job(run("echo ready; sleep 600; :"));
  job.await("ready");
  EXPECT_THAT(perdix({"send", "j", "x"}).err, HasSubstr("has no terminal"));
  output_of({"kill", "j"});
  EXPECT_EQ(job.finish().status, 128 + SIGTERM);
}

}  // namespace
}  // namespace perdix::test
