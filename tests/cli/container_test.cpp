#include <gmock/gmock.h>

#include <csignal>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

/// Scripts run as process 1 in namespaces of their own, where PERDIX_DIR is mounted at another path.
class Container : public Sandbox {
 protected:
  void SetUp() override {
    os::make_private_directory(instance_folder().parent_path());
    os::make_private_directory(folder() / "mounted");
    if (const Outcome tried = Process(inside("true")).finish(); tried.status != 0) {
      GTEST_SKIP() << "this process may not make namespaces: " << tried.err;
    }
  }

  /// In the script, "$0" is perdix.
  std::vector<std::string> inside(const std::string& script) const {
    const std::string entry = R"(hostname box && mount --bind "$PERDIX_DIR" "$1" &&
      mount -t tmpfs none "$PERDIX_DIR" && export PERDIX_DIR=$1 || exit 99; )";
    return {"unshare", "--user", "--map-root-user", "--mount",         "--net",
            "--uts",   "--ipc",  "--pid",           "--kill-child",    "--mount-proc",
            "sh",      "-c",     entry + script,    program("perdix"), folder() / "mounted"};
  }
};

TEST_F(Container, ItsJobIsWatchedSteeredAndStoppedFromOutside) {
  output_of({"ls"});
  const pid_t daemon = daemon_pid();
  Process box(inside(R"(exec "$0" run -n job -- sh -c 'echo on $(uname -n); exec sleep 600')"));
  await_stream("job");
  Process follower(command({"cat", "-f", "job"}));
  follower.await("on box\n");

  output_of({"kill", "job"});
  EXPECT_EQ(box.finish().status, 128 + SIGTERM);
  EXPECT_EQ(follower.finish().out, "on box\n");
  EXPECT_EQ(daemon_pid(), daemon);
}

TEST_F(Container, ItReadsWhatWasWrittenOutsideAndCanStopTheDaemon) {
  output_of({"pipe", "outside"}, "hello\n");
  const Outcome outcome = Process(inside(R"("$0" cat outside && "$0" stop)")).finish();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, "hello\n");
  EXPECT_EQ(perdix({"status"}).status, 1);
}

TEST_F(Container, ADaemonThatItStartedGoesWithItAndNothingIsLost) {
  const std::string bytes = random_bytes(1 << 20, 7);
  Process box(inside(R"(exec "$0" pipe inside)"));
  box.send(bytes);
  ASSERT_EQ(box.finish().status, 0);
  EXPECT_EQ(perdix({"status"}).status, 1);
  EXPECT_TRUE(raw("inside") == bytes);
  EXPECT_EQ(listing("inside").at("state"), "ended");
}

TEST_F(Container, ACrashOfItsFirstProcessLosesNoLine) {
  set_variable("CRASHING", os::this_program().parent_path() / "crashing-program");
  for (const std::string how : {"trap", "abort", "throw", "stack", "_exit", "quick_exit"}) {
    for (const std::string start : {"exec", "!"}) {  // The second leaves the shell as the first process.
      const std::string name = how + start;
      Process(inside(std::string(start).append(R"( "$CRASHING" )").append(name).append(" ").append(how))).finish();
      const Outcome read = perdix({"tail", "-n", "1", "--host", "test-host", name});
      EXPECT_EQ(read.out, "bad config\n") << name << ": " << read.err;
    }
  }
}

TEST_F(Container, WhenItIsKilledItsStreamsAreLost) {
  output_of({"ls"});
  Process box(inside(R"(exec "$0" pipe inside)"));
  box.send("last words\n");
  await_stream("inside");
  Process follower(command({"cat", "-f", "inside"}));
  follower.await("last words\n");
  box.signal(SIGKILL);
  follower.finish();
  EXPECT_EQ(listing("inside").at("state"), "lost");
}

TEST_F(Container, UnderItsOwnNameItIsAnotherHost) {
  ASSERT_EQ(Process(inside(R"(unset PERDIX_HOST; echo hello | "$0" pipe inside)")).finish().status, 0);
  EXPECT_EQ(output_of({"cat", "--host", "box", "inside"}), "hello\n");
  EXPECT_NE(perdix({"cat", "inside"}).status, 0);
}

}  // namespace
}  // namespace perdix::test
