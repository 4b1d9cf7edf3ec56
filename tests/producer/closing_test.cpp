// Closing, exits and resets, with a stand-in for the GPU. exit_test.cpp and context_test.cpp use a real one.
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "producer/exit.hpp"
#include "producer/fake_gpu.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using namespace std::chrono_literals;
using detail::ProducerCore;

/// A producer with one stream, "log", whose writer the program has.
struct Logging {
  explicit Logging(std::chrono::milliseconds patience, ProducerCore::Handle handle = ProducerCore::Handle::shared)
      : core(ProducerCore::create({.ring_bytes = 64 << 10, .patience = patience}, ProducerCore::Manner::library)),
        log(core.open({.name = "log"})),
        access(core.route(log, gpu, handle)) {}

  void begin_kernel() {
    ++gpu.context().launched;
    gpu.ring().write(log.stream, "before\n");
  }
  void finish_kernel() {
    gpu.ring().write(log.stream, "after\n");
    ++gpu.context().finished;
  }

  FakeGpu gpu;
  ProducerCore& core;
  detail::WriterState log;
  std::shared_ptr<producer::Access> access;
};

class Closing : public Sandbox {
 protected:
  static constexpr std::chrono::milliseconds kShort = 300ms;

  /// Runs a process that exits with `status` while its kernel runs. That finishes at SIGUSR1.
  pid_t start_exiting(int status, bool closes_first) {
    std::fflush(nullptr);
    const pid_t child = fork();
    if (child != 0) return child;
    if (std::freopen((folder() / "errors").c_str(), "w", stderr) == nullptr) _exit(100);
    std::setvbuf(stderr, nullptr, _IONBF, 0);
    static auto* const program = new Logging(kShort);
    std::signal(SIGINT, SIG_DFL);
    std::signal(SIGUSR1, [](int) { program->finish_kernel(); });  // NOLINT(bugprone-signal-handler): it only stores.
    producer::finish_kernels_at_exit([](bool) {});
    program->begin_kernel();
    if (closes_first) program->core.close();
    std::exit(status);
  }

  std::string errors() const {
    std::ifstream file(folder() / "errors");
    return {std::istreambuf_iterator<char>(file), {}};
  }

  void await_notice() const {
    EXPECT_TRUE(eventually([&] { return errors().find("Ctrl-C ends the wait") != std::string::npos; }));
  }

  void expect_given_up(const std::string& first_reason = "") const {
    EXPECT_THAT(errors(), testing::EndsWith("perdix: some output may be missing: kernels were still running\n"));
    EXPECT_EQ(raw("log"), "before\n");
    EXPECT_EQ(listing("log").at("reason"), first_reason + "closed while kernels were still running");
  }
};

TEST_F(Closing, AKillRightAfterAGpusFirstRecordLosesNothing) {
  for (int run = 1; run <= 10; ++run) {
    const pid_t child = fork();
    if (child == 0) {
      Logging program(10s);
      program.begin_kernel();
      std::raise(SIGKILL);
    }
    ASSERT_EQ(os::wait_for_exit(child), 128 + SIGKILL);
    ASSERT_TRUE(eventually([&] { return listing("log").at("state") == "lost"; }));
    ASSERT_EQ(perdix({"cat", "--raw", "log@" + std::to_string(run)}).out, "before\n");
  }
}

TEST_F(Closing, AKillRightAfterAGpusDropsLeavesThemCounted) {
  const pid_t child = fork();
  if (child == 0) {
    Logging program(10s);
    program.begin_kernel();
    program.gpu.ring().drop(0, {3, 30});
    std::raise(SIGKILL);
  }
  ASSERT_EQ(os::wait_for_exit(child), 128 + SIGKILL);
  const Outcome read = perdix({"cat", "-f", "log"});
  EXPECT_EQ(read.out, "before\n");
  EXPECT_THAT(read.err, testing::HasSubstr("3 records (30 bytes) dropped"));
}

TEST_F(Closing, GoesOnInTheBackgroundUntilTheKernelHasFinished) {
  Logging program(kShort);
  program.core.open({.name = "host"});
  std::atomic<bool> has_closed = false;
  program.core.after_closing([&] { has_closed = true; });
  program.begin_kernel();
  EXPECT_FALSE(program.core.close());
  EXPECT_EQ(listing("log").at("state"), "live");
  EXPECT_EQ(listing("host").at("state"), "ended");
  EXPECT_THROW(program.core.open({.name = "late"}), Error);

  ++program.gpu.context().launched;  // A later kernel, which never ends.
  program.finish_kernel();
  EXPECT_EQ(output_of({"cat", "-f", "log"}), "before\nafter\n");
  EXPECT_FALSE(listing("log").contains("reason"));
  EXPECT_TRUE(eventually([&] { return has_closed.load(); }));
  EXPECT_TRUE(program.core.close());
}

TEST_F(Closing, WaitsOnlyOnceForAHungKernel) {
  Logging program(kShort);
  program.begin_kernel();
  EXPECT_FALSE(program.core.flush());
  const auto must_not_wait = [] {
    ADD_FAILURE() << "it waits again";
    return true;
  };
  EXPECT_FALSE(program.core.await_marks(program.core.mark_all_kernels(), os::Clock::now() + kDeadline, must_not_wait));
  program.finish_kernel();
  EXPECT_TRUE(program.core.close());
}

TEST_F(Closing, AfterACudaStreamOrOwnKernelsLeavesTheContextAlone) {
  for (const auto handle : {ProducerCore::Handle::shared, ProducerCore::Handle::own}) {
    Logging program(kDeadline, handle);
    program.begin_kernel();
    if (handle == ProducerCore::Handle::own) {
      program.core.note_launch(*program.access, nullptr);
    } else {
      program.core.close_stream_after(program.log.stream, nullptr);
    }
    EXPECT_TRUE(program.core.close());
    EXPECT_EQ(program.gpu.context().context_marks, 0);
    EXPECT_EQ(raw("log"), "before\n");
  }
}

TEST_F(Closing, ACleanExitWaitsAndSaysSo) {
  for (const bool closes_first : {false, true}) {
    std::filesystem::remove(folder() / "errors");
    const pid_t child = start_exiting(0, closes_first);
    await_notice();
    kill(child, SIGUSR1);
    EXPECT_EQ(os::wait_for_exit(child), 0);
    EXPECT_EQ(split_lines(errors()).size(), 1);
    EXPECT_EQ(raw("log"), "before\nafter\n");
    EXPECT_EQ(listing("log").at("state"), "ended");
    EXPECT_FALSE(listing("log").contains("reason"));
  }
}

TEST_F(Closing, AFailingExitGivesTheKernelUp) {
  for (const bool closes_first : {false, true}) {
    EXPECT_EQ(os::wait_for_exit(start_exiting(3, closes_first)), 3);
    EXPECT_EQ(split_lines(errors()).size(), 1);
    expect_given_up(closes_first ? "" : "its program exited with status 3; ");
  }
}

TEST_F(Closing, CtrlCEndsACleanExitsWait) {
  for (const bool closes_first : {false, true}) {
    std::filesystem::remove(folder() / "errors");
    const pid_t child = start_exiting(0, closes_first);
    await_notice();
    kill(child, SIGINT);
    EXPECT_EQ(os::wait_for_exit(child), 128 + SIGINT);
    expect_given_up();
  }
}

TEST_F(Closing, AnyNumberOfResetsLosesNoLineAlsoBehindAHole) {
  Logging program(kDeadline);
  std::string expected;
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(program.core.route(program.log, program.gpu, ProducerCore::Handle::shared));
    if (round % 3 == 0) program.gpu.ring().leave_a_hole();
    program.gpu.ring().write(program.log.stream, std::to_string(round) + "\n");
    expected += std::to_string(round) + "\n";
    program.gpu.reset();
    ASSERT_TRUE(program.core.flush());
  }
  EXPECT_TRUE(program.core.close());
  EXPECT_EQ(raw("log"), expected);
  EXPECT_FALSE(listing("log").contains("reason"));
}

TEST_F(Closing, OneContextTooManyIsNamedInTheStreamsEnd) {
  Logging program(kDeadline);
  for (int contexts = 2; contexts <= 65; ++contexts) {
    program.gpu.make_context();
    EXPECT_EQ(program.core.route(program.log, program.gpu, ProducerCore::Handle::shared) != nullptr, contexts <= 64);
  }
  EXPECT_TRUE(program.core.close());
  EXPECT_THAT(listing("log").at("reason"), testing::HasSubstr("at most 64 CUDA contexts"));
}

}  // namespace
}  // namespace perdix::test
