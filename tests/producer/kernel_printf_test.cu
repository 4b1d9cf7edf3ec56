#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gmock/gmock.h>

#include <atomic>
#include <set>

#include "producer/cuda_ring.hpp"
#include "producer/printf_cases.hpp"
#include "support/gpu_sandbox.cuh"
#include "support/graph.hpp"

namespace perdix::test {
namespace {

using KernelPrintf = PlacedSandbox;
PERDIX_WITH_EACH_PLACEMENT(KernelPrintf);

__global__ void print_own_number(Writer out, unsigned* accepted) {
  if (PERDIX_PRINTF(out, "%u\n", thread_number()) && accepted != nullptr) atomicAdd(accepted, 1);
}

TEST_P(KernelPrintf, EveryThreadsLineGetsThroughASmallRingOnce) {
  Producer producer(placed({.ring_bytes = kSmallRing}));
  const Stream log = producer.open("log");
  launch(print_own_number, {.grid = 64, .block = 1024}, log.writer(), nullptr);
  ASSERT_TRUE(producer.close());
  EXPECT_TRUE(sorted(split_lines(raw("log"))) == numbers_below(65536));
}

TEST_P(KernelPrintf, LinesAndTheGapAddUpToTheCalls) {
  Producer producer(placed({.ring_bytes = kSmallRing, .overflow = Overflow::drop}));
  const Stream log = producer.open("log");
  const Writer out = log.writer();
  auto accepted = DeviceBuffer<unsigned>::zeros(1);
  {
    const Frozen daemon(daemon_pid());
    launch(print_own_number, {.grid = 256, .block = 256}, out, accepted.data());
    synchronize_device();
  }
  ASSERT_TRUE(producer.close());
  std::set<unsigned long> lines;
  std::size_t dropped = 0;
  for (const Fields& line : records("log")) {
    if (line.contains("gap")) dropped += std::stoul(line.at("gap/records"));
    if (line.contains("text")) lines.insert(std::stoul(line.at("text")));
  }
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(lines.size(), accepted.span().to_vector().at(0));
  EXPECT_EQ(lines.size() + dropped, 65536);
}

using UnsanitizedRoles = GpuSandbox;

TEST_F(UnsanitizedRoles, AKernelPrintsWithFewRegistersAndWithMany) {
  const Outcome outcome = Process({os::this_program().parent_path() / "hopper-scenario"}).finish();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  int major = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), cudaSuccess);
  std::vector<std::string> lines{major == 9 ? "has roles 1" : "has roles 0"};
  for (int thread = 0; thread < 384; ++thread) {
    lines.push_back((thread < 128 ? "loader " : "worker ") + std::to_string(thread));
    if (thread < 128 && thread % 8 == 0) lines.push_back("part " + std::to_string(thread));
  }
  EXPECT_EQ(sorted(split_lines(raw("roles"))), sorted(lines));
}

__global__ void print_all_cases(Writer out, const char* string) {
  print_cases(out, string);
  PERDIX_PRINTF(out, "%f %.3e %a\n", __float2half(0.1F), __float2bfloat16(-3.14159F), __float2half(65504.0F));
}

TEST_P(KernelPrintf, GivesWhatGlibcDoesForOneLaneAndForAWarp) {
  const std::string text = "a string in device memory";
  const auto string = DeviceBuffer<char>::from_host(std::span(text.c_str(), text.size() + 1));
  const std::string expected =
      expected_cases(text.c_str()) + glibc("%f %.3e %a\n", 0.0999755859375, -3.140625, 65504.0);
  Producer producer(placed());
  const Stream lane = producer.open("lane");
  const Stream warp = producer.open("warp");
  launch(print_all_cases, {}, lane.writer(), string.data());
  launch(print_all_cases, {.block = 32}, warp.writer(), string.data());
  ASSERT_TRUE(producer.close());
  EXPECT_EQ(raw("lane"), expected);
  std::map<std::string, std::string> by_thread;
  for (const Fields& line : records("warp")) by_thread[line.at("thread")] += line.at("text");
  EXPECT_EQ(by_thread.size(), 32);
  for (const auto& [thread, printed] : by_thread) EXPECT_EQ(printed, expected) << thread;
}

__global__ void print_suffixes(Writer out, const char* text, unsigned stride) {
  PERDIX_PRINTF(out, "%s|%u|%.*s\n", text + (std::size_t{thread_number()} * stride), thread_number(), threadIdx.x,
                text);
}

TEST_P(KernelPrintf, EachLanesStringsMayHaveAnyLengthAndAlignment) {
  Producer producer(placed({.ring_bytes = kSmallRing}));
  for (const unsigned stride : {1, 311}) {
    std::string text = random_bytes(std::size_t{64} * stride, stride);
    for (char& byte : text) byte = static_cast<char>('a' + (static_cast<unsigned char>(byte) % 26));
    const auto on_device = DeviceBuffer<char>::from_host(std::span(text.c_str(), text.size() + 1));
    const Stream log = producer.open("log");
    launch(print_suffixes, {.block = 64}, log.writer(), on_device.data(), stride);
    ASSERT_TRUE(producer.flush());
    std::vector<std::string> expected;
    expected.reserve(64);
    for (std::size_t i = 0; i < 64; ++i) {
      expected.push_back(text.substr(i * stride) + "|" + std::to_string(i) + "|" + text.substr(0, i));
    }
    EXPECT_TRUE(sorted(split_lines(raw("log"))) == sorted(expected)) << stride;
  }
}

constexpr int kFirstSite = __LINE__ + 4;
__global__ void print_diverging(Writer first, Writer second) {
  const unsigned number = thread_number();
  const Writer out = number % 5 == 0 ? second : first;
  if (number % 6 == 1) PERDIX_PRINTF(out, "%u", number);
  if (number % 6 == 3) PERDIX_WARNING(out, "%.0f", static_cast<double>(number));
  if (number % 6 == 5) PERDIX_ERROR(out, "%s%u", "", number);
}

TEST_P(KernelPrintf, OddLanesAtSeveralSitesAndStreamsEachHaveTheirOwnLine) {
  Producer producer(placed({.ring_bytes = kSmallRing}));
  const Stream first = producer.open("first");
  const Stream second = producer.open("second");
  launch(print_diverging, {.grid = 40, .block = 200}, first.writer(), second.writer());
  ASSERT_TRUE(producer.close());
  std::vector<int> seen(8000);
  for (const std::string name : {"first", "second"}) {
    for (const Fields& line : records(name)) {
      const int number = std::stoi(line.at("text"));
      ++seen.at(number);
      ASSERT_EQ(name, number % 5 == 0 ? "second" : "first");
      ASSERT_EQ(line.at("block"), "[" + std::to_string(number / 200) + ",0,0]");
      ASSERT_EQ(line.at("thread"), "[" + std::to_string(number % 200) + ",0,0]");
      ASSERT_EQ(line.at("level"), (std::array{"info", "warning", "error"}.at(number % 6 / 2)));
      ASSERT_EQ(line.at("line"), std::to_string(kFirstSite + (number % 6 / 2)));
      ASSERT_THAT(line.at("file"), testing::EndsWith("kernel_printf_test.cu"));
    }
  }
  for (int number = 0; number < 8000; ++number) ASSERT_EQ(seen[number], number % 2) << number;
}

__global__ void print_counting(Writer out, int* count) {
  PERDIX_DEBUG(out, "hidden %d\n", *count += 1000);
  PERDIX_INFO(out, "%d\n", (*count)++);
}

TEST_P(KernelPrintf, AGraphPrintsAtEachReplayAndADisabledLevelEvaluatesNothing) {
  Producer producer(placed({.lowest_level = Level::info}));
  const Stream log = producer.open("log");
  const Writer out = log.writer();
  auto count = DeviceBuffer<int>::zeros(1);
  const CudaStream stream;
  const Graph graph(stream, [&] { launch(print_counting, {.stream = stream}, out, count.data()); });
  graph.replay(3);
  ASSERT_TRUE(producer.close());
  EXPECT_EQ(raw("log"), "0\n1\n2\n");
}

__global__ void read_clock(const detail::RingControl* control, std::uint64_t* time) {
  *time = detail::Warp::steady_time() + control->clock_offset;
}

using UnsanitizedClock = GpuSandbox;

TEST_F(UnsanitizedClock, TimeFollowsAHostClockThatRunsAway) {
  static std::atomic<std::uint64_t> ahead = 0;
  const auto host_clock = [] { return os::wall_time() + ahead; };
  // A ring is never destroyed.
  static producer::CudaRing& ring = *new producer::CudaRing(ring::Pages::create(1, 1, kSmallRing), {0}, host_clock);
  detail::WriterState writer{};
  ring.route(writer, 0);
  auto time = MappedBuffer<std::uint64_t>::zeros(1);
  const auto is_in_step = [&] {
    ring.follow_clock();
    constexpr std::uint64_t kSlack = 100'000;
    const std::uint64_t before = host_clock() - kSlack;
    launch(read_clock, {}, writer.control, time.device_span().data());
    synchronize_device();
    return before <= time.host()[0] && time.host()[0] <= host_clock() + kSlack;
  };
  EXPECT_TRUE(is_in_step());
  for (const std::uint64_t step : {3'600'000'000'000UL, -5'000'000UL}) {
    ahead += step;
    EXPECT_TRUE(eventually(is_in_step));
  }
}

}  // namespace
}  // namespace perdix::test
