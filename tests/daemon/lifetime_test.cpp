#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <deque>
#include <perdix/perdix.hpp>
#include <thread>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using Daemon = Sandbox;

TEST_F(Daemon, TwentyCommandsAtOnceStartOne) {
  std::deque<Process> commands;
  for (int i = 0; i < 20; ++i) commands.emplace_back(command({"pipe", "s/" + std::to_string(i)}));
  for (Process& each : commands) EXPECT_EQ(each.finish().status, 0);
  EXPECT_EQ(status().at("streams"), "20");
  const std::vector<std::string> log = split_lines(os::read_file(instance_folder() / "perdixd.log"));
  EXPECT_THAT(log, testing::Contains(HasSubstr("listens at")).Times(1));
}

TEST_F(Daemon, RunsInTheForegroundUntilSigtermAndOnlyOnce) {
  Process daemon({program("perdixd")});
  ASSERT_TRUE(eventually([&] { return perdix({"status"}).status == 0; }));
  EXPECT_EQ(daemon_pid(), daemon.pid());
  const Outcome second = Process({program("perdixd")}).finish();
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("running already"));

  daemon.signal(SIGTERM);
  const Outcome outcome = daemon.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("stopping: SIGTERM"));
  EXPECT_EQ(perdix({"status"}).status, 1);
}

TEST_F(Daemon, KeepsNothingOfItsStarters) {
  const os::Fd inherited(open((folder() / "inherited").c_str(), O_CREAT | O_WRONLY, 0600));
  output_of({"ls"});
  const pid_t pid = daemon_pid();
  const os::Path process = "/proc/" + std::to_string(pid);
  EXPECT_EQ(std::filesystem::read_symlink(process / "cwd"), "/");
  EXPECT_NE(getsid(pid), getsid(0));
  for (const auto& fd : std::filesystem::directory_iterator(process / "fd")) {
    std::error_code closed;
    EXPECT_NE(std::filesystem::read_symlink(fd, closed).filename(), "inherited");
  }
}

TEST_F(Daemon, WorksInAFolderWithALongPath) {
  set_variable("PERDIX_DIR", folder() / std::string(200, 'd') / std::string(200, 'e'));
  output_of({"pipe", "s"}, "text");
  EXPECT_EQ(raw("s"), "text");
}

TEST_F(Daemon, EachHostHasItsOwnHistory) {
  output_of({"pipe", "s"}, "text");
  set_variable("PERDIX_HOST", "../other");
  EXPECT_EQ(output_of({"ls"}), "");
  EXPECT_TRUE(std::filesystem::exists(instance_folder().parent_path() / "%2E.%2Fother"));
  output_of({"stop"});
  set_variable("PERDIX_HOST", "test-host");
}

TEST_F(Daemon, RefusesAFolderThatOthersCouldUse) {
  output_of({"ls"});
  output_of({"stop"});
  EXPECT_EQ(std::filesystem::status(instance_folder()).permissions(), std::filesystem::perms::owner_all);
  chmod(instance_folder().c_str(), 0755);
  EXPECT_THAT(perdix({"ls"}).err, HasSubstr("is open to other users"));
  chmod(instance_folder().c_str(), 0700);
  if (geteuid() != 0) return;  // Only root can give a folder away.
  ASSERT_EQ(chown(instance_folder().c_str(), 12345, 12345), 0);
  EXPECT_THAT(perdix({"ls"}).err, HasSubstr("belongs to another user"));
  ASSERT_EQ(chown(instance_folder().c_str(), 0, 0), 0);
}

TEST_F(Daemon, AFailureToStartReachesTheCommand) {
  set_variable("PERDIX_LOG_LEVEL", "loud");
  const Outcome outcome = perdix({"ls"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(split_lines(outcome.err), testing::ElementsAre(HasSubstr("cannot start perdixd: --log-level")));
}

TEST_F(Daemon, LeavesWhenItsSocketIsDeleted) {
  Process daemon({program("perdixd")});
  ASSERT_TRUE(eventually([&] { return perdix({"status"}).status == 0; }));
  std::filesystem::remove(runtime_folder() / "socket");
  EXPECT_EQ(daemon.finish().status, 0);
}

TEST_F(Daemon, RestartAfterKillLosesAndRepeatsNothing) {
  Producer producer({.ring_bytes = std::size_t{64} << 10});
  Stream log = producer.open("log");
  await_stream("log");
  Process follower(command({"cat", "-f", "log"}));
  std::string written = "start\n";
  log.write(written);
  follower.await(written);
  {
    const std::jthread writer([&](const std::stop_token& stop) {
      for (int i = 0; !stop.stop_requested(); ++i) {
        const std::string line = std::to_string(i) + "\n";
        if (log.write(line)) written += line;
      }
    });
    for (int i = 0; i < 15; ++i) {
      kill_daemon();
      if (i == 7) follower.await("\n1000\n");
    }
  }
  log.close();
  EXPECT_TRUE(follower.finish().out == written);
  EXPECT_TRUE(raw("log") == written);
  EXPECT_EQ(listing("log").at("dropped"), "0");
}

TEST_F(Daemon, AKilledProducersStreamIsLostButKeepsWhatWasCommitted) {
  for (const bool daemon_dies_too : {false, true}) {
    Process pipe(command({"pipe", "--tee", "s"}));
    pipe.send("committed");
    pipe.await("committed");
    if (daemon_dies_too) {
      EXPECT_EQ(raw("s"), "committed");
      pipe.signal(SIGSTOP);
      kill_daemon();
      EXPECT_EQ(listing("s").at("state"), "live");  // It has yet to reconnect, which is not to be lost.
    }
    pipe.signal(SIGKILL);
    const Outcome outcome = perdix({"cat", "-f", "s"});
    EXPECT_EQ(outcome.out, "committed");
    EXPECT_THAT(outcome.err, HasSubstr("s: lost"));
    EXPECT_EQ(listing("s").at("state"), "lost");
  }
}

TEST_F(Daemon, AFullDiskIsReportedAndWritingResumes) {
  Process pipe(command({"pipe", "--tee", "s"}));
  pipe.send("before ");
  ASSERT_TRUE(eventually([&] { return perdix({"cat", "s"}).out == "before "; }));
  const pid_t daemon = daemon_pid();
  rlimit usual{};
  prlimit(daemon, RLIMIT_FSIZE, nullptr, &usual);
  const rlimit full{1, usual.rlim_max};
  prlimit(daemon, RLIMIT_FSIZE, &full, nullptr);
  pipe.send("refused ");
  ASSERT_TRUE(eventually([&] { return status().at("failed_writes") != "0"; }));
  prlimit(daemon, RLIMIT_FSIZE, &usual, nullptr);
  pipe.send("after");

  const Outcome piped = pipe.finish();
  EXPECT_EQ(piped.status, 1);
  EXPECT_THAT(piped.err, HasSubstr("could not write to its disk"));
  const Outcome read = perdix({"cat", "s"});
  EXPECT_EQ(read.out, "before after");
  EXPECT_EQ(read.err, "perdix: s: 1 record (8 bytes) dropped\n");
}

}  // namespace
}  // namespace perdix::test
