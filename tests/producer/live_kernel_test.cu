// What happens while a kernel is still running, and when it or its process ends badly. compute-sanitizer runs kernels
// in step with the host and reports the faults, so these go without it.
#include <gmock/gmock.h>

#include <csignal>

#include "support/daemon_killer.hpp"
#include "support/gpu_sandbox.cuh"
#include "support/spin.cuh"

namespace perdix::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class UnsanitizedKernel : public GpuSandbox {
 protected:
  static std::vector<std::string> scenario(const std::string& name, const std::string& placement = "mapped") {
    return {os::this_program().parent_path() / "gpu-scenario", name, placement};
  }
};

using UnsanitizedLiveKernel = PlacedSandbox;
PERDIX_WITH_EACH_PLACEMENT(UnsanitizedLiveKernel);

__global__ void write_then_wait(Writer out, const int* flag) {
  out.write("first line\nand half of ");
  out.write(spin_until(flag, 20) ? "the second\n" : "nothing: nobody raised the flag\n");
}

void raise_flag(MappedBuffer<int>& flag) { std::atomic_ref(flag.host()[0]).store(1); }

TEST_P(UnsanitizedLiveKernel, CatOnThePtyShowsTextWhileTheKernelIsStillRunning) {
  Producer producer(placed());
  Stream log = producer.open("log");
  auto flag = MappedBuffer<int>::zeros(1);
  const CudaStream stream;
  launch(write_then_wait, {.stream = stream}, log.writer(), flag.device_span().data());

  Process cat({"cat", split_lines(output_of({"pty", "log"})).at(0)});
  cat.await("first line\nand half of ");
  EXPECT_EQ(cudaStreamQuery(stream.get()), cudaErrorNotReady);
  raise_flag(flag);
  log.close();
  const Outcome shown = cat.finish();
  EXPECT_EQ(shown.out, "first line\nand half of the second\n");
  EXPECT_EQ(shown.status, 0) << shown.err;
}

TEST_P(UnsanitizedLiveKernel, AStreamClosedUnderALongKernelEndsAfterIt) {
  Producer producer(placed({.patience = 500ms}));
  Stream log = producer.open("log");
  auto flag = MappedBuffer<int>::zeros(1);
  launch(write_then_wait, {}, log.writer(), flag.device_span().data());
  log.close();
  EXPECT_EQ(listing("log").at("state"), "live");
  EXPECT_FALSE(producer.flush());
  raise_flag(flag);
  EXPECT_EQ(output_of({"cat", "-f", "log"}), "first line\nand half of the second\n");
}

__global__ void wait_for(const int* flag) { spin_until(flag, 20); }

TEST_P(UnsanitizedLiveKernel, AKernelQueuedAfterTheCloseDoesNotHoldTheEndUp) {
  Producer producer(placed({.patience = 100ms}));
  Stream log = producer.open("log");
  auto flag = MappedBuffer<int>::zeros(1);
  auto later_flag = MappedBuffer<int>::zeros(1);
  const CudaStream first;
  const CudaStream later;
  raise_flag(flag);
  launch(wait_for, {}, flag.device_span().data());  // Loading it beside the other would wait for that.
  synchronize_device();
  flag.host()[0] = 0;
  launch(write_then_wait, {.stream = first}, log.writer(), flag.device_span().data());
  log.close();
  launch(wait_for, {.stream = later}, later_flag.device_span().data());
  raise_flag(flag);
  EXPECT_EQ(output_of({"cat", "-f", "log"}), "first line\nand half of the second\n");
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(cudaStreamQuery(later.get()), cudaErrorNotReady);
  raise_flag(later_flag);
}

TEST_P(UnsanitizedLiveKernel, ClosingAfterACudaStreamPassesAKernelThatWasQueuedBefore) {
  Producer producer(placed());
  Stream log = producer.open("log");
  const Writer out = log.writer();
  auto flag = MappedBuffer<int>::zeros(1);
  auto earlier_flag = MappedBuffer<int>::zeros(1);
  const CudaStream earlier;
  const CudaStream named;
  launch(write_then_wait, {.stream = earlier}, Writer(), earlier_flag.device_span().data());
  launch(write_then_wait, {.stream = named}, out, flag.device_span().data());
  log.close(named.get());
  EXPECT_EQ(listing("log").at("state"), "live");
  raise_flag(flag);
  EXPECT_EQ(output_of({"cat", "-f", "log"}), "first line\nand half of the second\n");
  EXPECT_TRUE(producer.close());
  EXPECT_EQ(cudaStreamQuery(earlier.get()), cudaErrorNotReady);
  raise_flag(earlier_flag);
}

__global__ void count_until(Writer out, const volatile int* flag, unsigned* rounds) {
  const detail::u64 deadline = detail::Warp::steady_time() + 100'000'000'000;
  unsigned round = 0;
  for (; *flag == 0 && detail::Warp::steady_time() < deadline; ++round) {
    write_number(out, round * 32 + threadIdx.x);
    detail::Warp::pause(200'000);
  }
  rounds[threadIdx.x] = round;
}

TEST_P(UnsanitizedLiveKernel, AKernelCarriesOnWhileDaemonsAreKilled) {
  Producer producer(placed({.ring_bytes = kSmallRing, .patience = kDeadline}));
  const Stream log = producer.open("log");
  auto flag = MappedBuffer<int>::zeros(1);
  auto rounds = DeviceBuffer<unsigned>::zeros(32);
  launch(count_until, {.block = 32}, log.writer(), flag.device_span().data(), rounds.data());
  // Not `flush`, which would wait for the kernel.
  const auto await_progress = [] {
    const auto stored = [] {
      const std::string listed = output_of({"ls", "--json"});
      return listed.substr(0, listed.find("\"quiet\""));  // That changes by itself.
    };
    EXPECT_TRUE(eventually([&, before = stored()] { return stored() != before; }));
  };
  EXPECT_NO_THROW(kill_daemons(instance_folder(), {.count = 200, .seed = 1, .await_progress = await_progress}));
  EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
  raise_flag(flag);
  ASSERT_TRUE(producer.close());

  std::vector<unsigned> next(32);
  for (const std::string& line : split_lines(raw("log")))
    ASSERT_EQ(std::stoul(line) / 32, next[std::stoul(line) % 32]++);
  EXPECT_EQ(next, rounds.span().to_vector());
  EXPECT_GT(next[0], 0);
}

TEST_F(UnsanitizedKernel, RecordsOutliveATrapAlsoBehindAnUnfinishedFrame) {
  EXPECT_EQ(Process(scenario("trap")).finish().status, 0);
  EXPECT_EQ(raw("log"), "before\nbehind the hole\nthe host goes on\n");
  EXPECT_THAT(listing("log").at("reason"), HasSubstr("GPU 0 failed"));
}

TEST_F(UnsanitizedKernel, EveryCommittedLineOutlivesAFaultWithNoCallFromTheProgram) {
  for (const auto& [name, cause] :
       {std::pair{"trap-among-others", "launch failure"}, {"illegal-access", "illegal memory"}}) {
    Process faulted(scenario(name));
    const std::vector<std::string> committed = split_lines(faulted.await("end\n"));
    Process(command({"cat", "-f", "log"})).await("\n7 200\n");
    faulted.signal(SIGKILL);
    std::vector<unsigned long> stored(256);
    for (const std::string& line : split_lines(output_of({"cat", "-f", "log"}))) {
      ASSERT_EQ(std::stoul(line.substr(line.find(' '))), stored.at(std::stoul(line))++) << name;
    }
    for (std::size_t warp = 0; warp < 256; ++warp) EXPECT_GE(stored[warp], std::stoul(committed.at(warp))) << name;
    EXPECT_EQ(stored[7], 201);
    EXPECT_THAT(listing("log").at("reason"), HasSubstr(cause));
  }
}

TEST_F(UnsanitizedKernel, DropsAreCountedExactlyThroughAKillOrAFault) {
  for (const char* name : {"drop-end", "drop-spin", "drop-trap"}) {
    Process(scenario(name)).finish();
    perdix({"wait", "log"});
    const Fields stream = listing("log");
    EXPECT_NE(stream.at("dropped"), "0") << name;
    EXPECT_EQ(std::stoul(stream.at("records")) + std::stoul(stream.at("dropped")), 1024 * 256 * 10) << name;
  }
}

TEST_F(UnsanitizedKernel, RecordsOutliveAKilledProcess) {
  Process hung(scenario("hang"));
  await_stream("log");
  Process(command({"cat", "-f", "log"})).await("before\n");
  hung.signal(SIGKILL);
  EXPECT_EQ(output_of({"cat", "-f", "log"}), "before\n");
  EXPECT_EQ(listing("log").at("state"), "lost");
}

TEST_F(UnsanitizedKernel, AProducerClosesCleanlyAfterCudaHasGone) {
  for (const char* name : {"reset", "global"}) {
    const Outcome outcome = Process(scenario(name)).finish();
    EXPECT_EQ(outcome.status, 0) << name;
    EXPECT_EQ(outcome.err, "") << name;
    EXPECT_EQ(raw("log"), "before\n") << name;
    EXPECT_EQ(listing("log").at("state"), "ended") << name;
    EXPECT_FALSE(listing("log").contains("reason")) << name;
  }
}

TEST_F(UnsanitizedKernel, WithTheDevicePlacementABadEndSaysThatTheTailMayBeMissing) {
  EXPECT_EQ(Process(scenario("trap", "device")).finish().status, 0);
  EXPECT_THAT(raw("log"), testing::AnyOf("the host goes on\n", "before\nthe host goes on\n"));
  EXPECT_THAT(listing("log").at("reason"), testing::ContainsRegex("GPU 0 failed.*may be missing"));

  Process hung(scenario("hang", "device"));
  EXPECT_TRUE(eventually([&] { return raw("log") == "before\n"; }));
  hung.signal(SIGKILL);
  EXPECT_EQ(output_of({"cat", "-f", "log"}), "before\n");
  EXPECT_THAT(listing("log").at("reason"), testing::ContainsRegex("vanished.*may be missing"));
}

TEST_F(UnsanitizedKernel, AClosedStreamThatLosesItsBacklogSaysSoAndHoldsNoOtherUp) {
  for (const bool is_killed : {false, true}) {
    Process program(scenario("backlog"));
    program.await("ready\n");
    {
      const Frozen daemon(daemon_pid());
      program.send("\n");
      program.await("failed\n");
      if (is_killed) program.signal(SIGKILL);
    }
    if (!is_killed) {
      program.send("\n");
      EXPECT_EQ(output_of({"cat", "-f", "log"}), "the host goes on\n");
    }
    EXPECT_THAT(output_of({"cat", "-f", "burst"}), testing::StartsWith("burst\n"));
    EXPECT_THAT(listing("burst").at("reason"), HasSubstr("may be missing"));
  }
}

TEST_F(UnsanitizedKernel, WithTheDevicePlacementAllIsRelayedAtTheExit) {
  const Outcome outcome = Process(scenario("global", "device")).finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(raw("log"), "before\n");
  EXPECT_FALSE(listing("log").contains("reason"));
}

TEST_F(UnsanitizedKernel, AQueueDeliversWhatCameBeforeATrapAndThenThrows) {
  EXPECT_EQ(Process(scenario("queue")).finish().status, 0);
}

TEST_F(UnsanitizedKernel, WithNoDaemonKernelsPrintToStandardOutput) {
  set_variable("PERDIX_DAEMON", folder() / "missing");
  const Outcome outcome = Process(scenario("global")).finish();
  EXPECT_EQ(outcome.out, "before\n");
  EXPECT_THAT(outcome.err, HasSubstr("printing to standard output"));
}

}  // namespace
}  // namespace perdix::test
