// The daemon is killed at chosen moments. crash_storm_test.cpp does it at random ones.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <perdix/perdix.hpp>
#include <set>

#include "support/daemon_killer.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

class KilledDaemon : public Sandbox {
 protected:
  /// From now on daemons stand still in their start-up, opening their log.
  void hold_start_ups() const {
    os::make_private_directory(instance_folder());
    std::filesystem::remove(log());
    ASSERT_EQ(mkfifo(log().c_str(), 0600), 0);
  }

  /// The daemon after these starts up.
  void kill_start_ups(int count) const {
    pid_t daemon = 0;
    for (int left = count; left > 0; --left) {
      daemon = await_daemon(instance_folder(), daemon);
      const Frozen held(daemon);
      if (left == 1) std::filesystem::remove(log());
      kill(daemon, SIGKILL);
    }
  }

  /// Runs a command whose first daemon is killed before it has answered.
  Outcome interrupted(const std::vector<std::string>& arguments) const {
    std::optional<Process> process;
    {
      const pid_t daemon = daemon_pid();
      const Frozen held(daemon);
      const auto before = connected_programs();
      process.emplace(command(arguments));
      EXPECT_TRUE(eventually([&] { return !std::ranges::includes(before, connected_programs()); }));
      kill(daemon, SIGKILL);
    }
    Outcome outcome = process->finish();
    EXPECT_EQ(outcome.status, 0) << arguments.front() << ": " << outcome.err;
    return outcome;
  }

 private:
  std::set<pid_t> connected_programs() const {
    std::set<pid_t> connected;
    for (const pid_t process : processes_of(instance_folder().parent_path(), "perdix")) {
      for (int fd = 3; fd < 16; ++fd) {
        std::error_code closed;
        const std::string link = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(fd);
        if (std::filesystem::is_socket(link, closed)) connected.insert(process);
      }
    }
    return connected;
  }

  os::Path log() const { return instance_folder() / "perdixd.log"; }
};

TEST_F(KilledDaemon, TwentyCommandsAtOnceOverItsStaleSocketStartOne) {
  output_of({"ls"});
  kill_daemon();
  ASSERT_TRUE(std::filesystem::is_socket(runtime_folder() / "socket"));
  std::deque<Process> commands;
  for (int i = 0; i < 20; ++i) commands.emplace_back(command({"pipe", "s/" + std::to_string(i)}));
  for (Process& each : commands) EXPECT_EQ(each.finish().status, 0);
  EXPECT_EQ(status().at("streams"), "20");
  EXPECT_EQ(processes_of(instance_folder().parent_path(), "perdixd").size(), 1);
  const std::vector<std::string> log = split_lines(os::read_file(instance_folder() / "perdixd.log"));
  EXPECT_THAT(log, testing::Contains(HasSubstr("listens at")).Times(2));
}

TEST_F(KilledDaemon, InItsStartUpIsStartedAgainForANewCommand) {
  hold_start_ups();
  Process pipe(command({"pipe", "s"}));
  pipe.send("text");
  kill_start_ups(3);
  const Outcome outcome = pipe.finish();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(raw("s"), "text");
}

TEST_F(KilledDaemon, ButOneThatDiesInItsStartUpOfAnythingElseIsReported) {
  hold_start_ups();
  Process ls(command({"ls"}));
  kill(await_daemon(instance_folder()), SIGUSR1);
  EXPECT_THAT(ls.finish().err, HasSubstr("cannot start perdixd: it died while starting, of signal 10"));
}

TEST_F(KilledDaemon, ManyTimesRunningInItsStartUpCostsNoProducerOrFollower) {
  Producer producer;
  Stream log = producer.open("log");
  log.write("before ");
  await_stream("log");
  Process follower(command({"cat", "-f", "log"}));
  follower.await("before ");
  hold_start_ups();
  kill_start_ups(30);
  log.write("after");
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(follower.finish().out, "before after");
}

TEST_F(KilledDaemon, TheCommandThatStartsTheNextSeesWhatWasWrittenMeanwhile) {
  Producer producer;
  const Stream log = producer.open("log");
  ASSERT_TRUE(producer.flush());
  std::string written;
  for (int round = 0; round < 5; ++round) {
    output_of({"stop", "--force"});  // The producer then looks for a daemon only now and then.
    log.write("line\n");
    EXPECT_EQ(raw("log"), written += "line\n");
  }
}

TEST_F(KilledDaemon, CommandsInFlightAskTheNext) {
  output_of({"pipe", "s"}, "text");
  EXPECT_THAT(interrupted({"ls"}).out, HasSubstr("text"));
  EXPECT_EQ(interrupted({"cat", "s"}).out, "text");
  EXPECT_EQ(interrupted({"tail", "s"}).out, "text");
  EXPECT_THAT(interrupted({"grep", "ex"}).out, HasSubstr("text"));
  EXPECT_EQ(Process({"cat", split_lines(interrupted({"pty", "s"}).out).at(0)}).finish().out, "text");
  interrupted({"rm", "s"});
  EXPECT_EQ(output_of({"ls"}), "");

  interrupted({"run", "-d", "-n", "job", "--", "sh", "-c", "read x; echo got $x; exec cat"});
  interrupted({"send", "job", "word\n"});
  interrupted({"wait", "job", "--for", "got word"});
  interrupted({"kill", "job"});
  EXPECT_EQ(perdix({"wait", "job"}).status, 128 + SIGTERM);
}

TEST_F(KilledDaemon, AProducerThatFinishesMeanwhileStartsAnotherForItsLastWords) {
  Process pipe(command({"pipe", "s"}));
  pipe.send("first ");
  ASSERT_TRUE(eventually([&] { return perdix({"cat", "s"}).out == "first "; }));
  {
    const Frozen held(pipe.pid());
    kill_daemon();
    pipe.send("last");
  }
  EXPECT_EQ(pipe.finish().status, 0);
  EXPECT_EQ(raw("s"), "first last");
  EXPECT_EQ(listing("s").at("state"), "ended");
}

TEST_F(KilledDaemon, APtyGoesOnWithTheNext) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("before\n");
  await_stream("log");
  Process cat({"cat", split_lines(output_of({"pty", "log"})).at(0)});
  cat.await("before\n");
  kill_daemon();
  log.write("after\n");
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(cat.finish().out, "before\nafter\n");
}

TEST_F(KilledDaemon, AFollowerIsToldOfAStreamThatWasRemovedMeanwhile) {
  Process pipe(command({"pipe", "s"}));
  pipe.send("seen ");
  await_stream("s");
  Process follower(command({"cat", "-f", "s"}));
  follower.await("seen ");
  {
    const Frozen held(follower.pid());
    kill_daemon();
    pipe.send("missed");
    EXPECT_EQ(pipe.finish().status, 0);
    output_of({"rm", "s"});
    output_of({"stop"});
    output_of({"ls"});
  }
  const Outcome outcome = follower.finish();
  EXPECT_EQ(outcome.out, "seen ");
  EXPECT_THAT(outcome.err, HasSubstr("s: an unknown number of records expired"));
}

}  // namespace
}  // namespace perdix::test
