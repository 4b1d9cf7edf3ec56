#include <gmock/gmock.h>
#include <unistd.h>
#include <perdix/perdix.cuh>

#include <atomic>
#include <latch>
#include <map>
#include <numeric>
#include <optional>

#include "os/process.hpp"
#include "support/gpu.hpp"
#include "support/spin.cuh"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class KernelQueue : public testing::Test {
 protected:
  void SetUp() override { PERDIX_REQUIRE_GPU(); }
};

/// Not a whole number of cells.
struct Step {
  unsigned thread;
  unsigned round;
  unsigned products[3];
};

__global__ void push_steps(QueueWriter<Step> out, unsigned rounds, unsigned* accepted) {
  const unsigned thread = (blockIdx.x * blockDim.x) + threadIdx.x;
  for (unsigned round = 0; round < rounds + (thread % 3); ++round) {
    if (out.push({thread, round, {thread * round, 2 * thread, 3 * round}}) && accepted != nullptr)
      atomicAdd(accepted, 1);
  }
}

TEST_F(KernelQueue, EachThreadsValuesReachOneShardOnceAndInOrder) {
  constexpr unsigned kThreads = 40 * 200;
  std::vector<std::vector<Step>> taken(5);
  Queue<Step> queue([&](std::span<const Step> steps,
                        unsigned shard) { taken.at(shard).insert(taken[shard].end(), steps.begin(), steps.end()); },
                    {.shards = 5, .ring_bytes = 64 << 10});
  launch(push_steps, {.grid = 40, .block = 200}, queue.writer(), 30, nullptr);
  queue.flush();
  EXPECT_EQ(queue.dropped(), 0);

  std::size_t threads = 0;
  for (const std::vector<Step>& steps : taken) {
    std::map<unsigned, unsigned> next;
    for (const Step& step : steps) {
      ASSERT_EQ(step.round, next[step.thread]++);
      ASSERT_THAT(step.products, testing::ElementsAre(step.thread * step.round, 2 * step.thread, 3 * step.round));
    }
    for (const auto& [thread, rounds] : next) ASSERT_EQ(rounds, 30 + (thread % 3));
    EXPECT_FALSE(next.empty());
    threads += next.size();
  }
  EXPECT_EQ(threads, kThreads);
}

/// A small ring's frame takes 20 of these.
struct Row {
  unsigned numbers[99];
};

__global__ void push_rows(QueueWriter<Row> out) {
  Row row;
  for (unsigned i = 0; i < 99; ++i) row.numbers[i] = (threadIdx.x * 99) + i;
  out.push(row);
}

TEST_F(KernelQueue, AWarpsValuesThatOutgrowAFrameComeWholeAndInOrder) {
  // Whole warps, a lane by itself and a part of a warp, in frames that they fit and in frames that they do not.
  for (const auto& [threads, ring_bytes] : {std::pair{32U, 64U << 10}, {32, 4 << 20}, {1, 64 << 10}, {27, 64 << 10}}) {
    std::vector<unsigned> numbers;
    const auto take = [&](std::span<const Row> rows, unsigned /*shard*/) {
      for (const Row& row : rows) numbers.insert(numbers.end(), std::begin(row.numbers), std::end(row.numbers));
    };
    Queue<Row> queue(take, {.shards = 1, .ring_bytes = ring_bytes});
    launch(push_rows, {.block = threads}, queue.writer());
    queue.flush();
    std::vector<unsigned> expected(std::size_t{threads} * 99);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(numbers, expected) << threads << " threads, " << ring_bytes << " bytes";
  }
}

TEST_F(KernelQueue, DeliveredPlusDroppedEqualsPushed) {
  std::latch kernel_has_ended(1);
  std::size_t delivered = 0;
  auto accepted = DeviceBuffer<unsigned>::zeros(1);
  Queue<Step> queue(
      [&](std::span<const Step> steps, unsigned) {
        kernel_has_ended.wait();
        delivered += steps.size();
      },
      {.ring_bytes = 64 << 10, .overflow = Overflow::drop});
  launch(push_steps, {.grid = 30, .block = 96}, queue.writer(), 9, accepted.data());
  synchronize_device();
  kernel_has_ended.count_down();
  queue.flush();
  const std::size_t dropped = queue.dropped();
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(delivered, accepted.span().to_vector().at(0));
  EXPECT_EQ(delivered + dropped, 30 * 96 * 10);
}

__global__ void push_byte(QueueWriter<char> out, char byte, const int* flag) {
  out.push(byte);
  if (flag != nullptr) out.push(spin_until(flag, 20) ? 'y' : 'n');
}

TEST_F(KernelQueue, UnsanitizedAValueComesWhileItsKernelRunsAndTheDestructorWaitsForTheRest) {
  auto flag = MappedBuffer<int>::zeros(1);
  std::string taken;
  {
    const Queue<char> queue([&](std::span<const char> bytes, unsigned) {
      taken.append(bytes.begin(), bytes.end());
      std::atomic_ref(flag.host()[0]).store(1);
    });
    launch(push_byte, {}, queue.writer(), 'a', flag.device_span().data());
  }
  EXPECT_EQ(taken, "ay");
}

TEST_F(KernelQueue, FlushThrowsWhatTheConsumerDidAndTheQueueGoesOn) {
  std::string taken;
  Queue<char>* self = nullptr;
  Queue<char> queue([&](std::span<const char> bytes, unsigned) {
    if (bytes[0] == 'f') self->flush();
    taken.append(bytes.begin(), bytes.end());
  });
  self = &queue;
  launch(push_byte, {}, queue.writer(), 'f', nullptr);
  EXPECT_THAT([&] { queue.flush(); }, ThrowsMessage<Error>(HasSubstr("cannot flush its own queue")));
  launch(push_byte, {}, queue.writer(), 'b', nullptr);
  queue.flush();
  EXPECT_EQ(queue.dropped(), 0);
  EXPECT_EQ(taken, "b");
}

TEST_F(KernelQueue, TheDestructorNamesDropsThatNobodyAskedFor) {
  testing::internal::CaptureStderr();
  {
    std::latch kernel_has_ended(1);
    const Queue<Step> queue([&](auto, unsigned) { kernel_has_ended.wait(); },
                            {.ring_bytes = 64 << 10, .overflow = Overflow::drop});
    launch(push_steps, {.grid = 30, .block = 96}, queue.writer(), 9, nullptr);
    synchronize_device();
    kernel_has_ended.count_down();
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::ContainsRegex("a queue dropped [0-9]+ values"));
}

TEST_F(KernelQueue, UnsanitizedAForkedChildLeavesItAlone) {
  std::optional<Queue<char>> queue;
  queue.emplace([](auto, unsigned) {});
  const pid_t child = fork();
  if (child == 0) {
    queue.reset();
    _exit(0);
  }
  EXPECT_EQ(os::wait_for_exit(child), 0);
}

TEST(QueueOptions, BadOnesAreRefusedByName) {
  const auto refused = [](const QueueOptions& options, const char* name) {
    EXPECT_THAT([&] { Queue<int>([](auto, unsigned) {}, options); }, ThrowsMessage<Error>(HasSubstr(name)));
  };
  refused({.shards = 0}, "shards");
  refused({.shards = 65}, "shards");
  refused({.ring_bytes = 100'000}, "ring_bytes");
  refused({.patience = {}}, "patience");
  EXPECT_THAT([] { Queue<int>(nullptr, {}); }, ThrowsMessage<Error>(HasSubstr("needs a consumer")));
}

}  // namespace
}  // namespace perdix::test
