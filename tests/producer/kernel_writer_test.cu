#include <gmock/gmock.h>

#include <chrono>
#include <random>
#include <set>

#include "support/gpu_sandbox.cuh"

namespace perdix::test {
namespace {

using KernelWriter = PlacedSandbox;
PERDIX_WITH_EACH_PLACEMENT(KernelWriter);

using testing::ElementsAre;

__global__ void write_own_number(Writer out, unsigned* accepted) {
  if (write_number(out, thread_number()) && accepted != nullptr) atomicAdd(accepted, 1);
}

__global__ void write_one(Writer out, unsigned number) { write_number(out, number); }

TEST_P(KernelWriter, EveryThreadsLineGetsThroughASmallRingOnce) {
  Producer producer(placed({.ring_bytes = kSmallRing}));
  Stream log = producer.open("log");
  launch(write_own_number, {.grid = 64, .block = 1024}, log.writer(), nullptr);
  ASSERT_TRUE(producer.close());
  EXPECT_TRUE(sorted(split_lines(raw("log"))) == numbers_below(65536));
  EXPECT_EQ(listing("log").at("dropped"), "0");
}

TEST_P(KernelWriter, DeliveredPlusDroppedEqualsAttempted) {
  Producer producer(placed({.ring_bytes = kSmallRing, .overflow = Overflow::drop}));
  Stream log = producer.open("log");
  auto accepted = DeviceBuffer<unsigned>::zeros(1);
  launch(write_own_number, {.grid = 256, .block = 256}, log.writer(), accepted.data());
  ASSERT_TRUE(producer.close());

  std::size_t delivered = 0;
  std::size_t dropped = 0;
  std::size_t bytes = 0;
  for (const Fields& line : records("log")) {
    delivered += line.count("text");
    dropped += line.contains("gap") ? std::stoul(line.at("gap/records")) : 0;
    bytes += line.contains("gap") ? std::stoul(line.at("gap/bytes")) : line.at("text").size();
  }
  std::size_t attempted_bytes = 0;
  for (const std::string& number : numbers_below(65536)) attempted_bytes += number.size() + 1;
  EXPECT_EQ(delivered, accepted.span().to_vector().at(0));
  EXPECT_EQ(delivered + dropped, 65536);
  EXPECT_EQ(bytes, attempted_bytes);
}

TEST_P(KernelWriter, DropDoesNotDropOnceTheRingHasBeenEmptied) {
  Producer producer(placed({.ring_bytes = kSmallRing, .overflow = Overflow::drop}));
  const Stream flood = producer.open("flood");
  const Stream calm = producer.open("calm");
  {
    const Writer out = flood.writer();
    const Frozen daemon(daemon_pid());
    launch(write_own_number, {.grid = 256, .block = 256}, out, nullptr);
    synchronize_device();
  }
  ASSERT_TRUE(producer.flush());
  ASSERT_NE(listing("flood").at("dropped"), "0");
  launch(write_own_number, {.grid = 32, .block = 32}, calm.writer(), nullptr);
  ASSERT_TRUE(producer.flush());
  EXPECT_EQ(sorted(split_lines(raw("calm"))), numbers_below(1024));
}

TEST_P(KernelWriter, WaitDropsAndCountsWhenTheDaemonStandsStill) {
  Producer producer(placed({.ring_bytes = kSmallRing, .patience = std::chrono::seconds(2)}));
  const Stream log = producer.open("log");
  {
    const Writer out = log.writer();
    const Frozen daemon(daemon_pid());
    // Were each launch to wait afresh, these would outlast the test's time.
    for (int i = 0; i < 100; ++i) launch(write_own_number, {.grid = 40, .block = 256}, out, nullptr);
    synchronize_device();
  }
  ASSERT_TRUE(producer.flush());
  const Fields stream = listing("log");
  EXPECT_NE(stream.at("dropped"), "0");
  EXPECT_EQ(std::stoul(stream.at("records")) + std::stoul(stream.at("dropped")), 100 * 40 * 256);
}

__global__ void diverge(const Writer* streams, unsigned rounds) {
  const unsigned thread = thread_number();
  for (unsigned round = 0; round < rounds + thread % 3; ++round) {
    const unsigned number = thread * 16 + round;
    if (thread % 2 == 1) {
      write_number(streams[thread % 5], number);
    } else if (thread % 4 == 0) {
      write_number(streams[(thread + round) % 5].with(thread % 8 == 0 ? Level::error : Level::debug), number);
    }
  }
}

TEST_P(KernelWriter, DivergentLanesWriteToTheirOwnStreamsInTheirOwnOrder) {
  constexpr unsigned kRounds = 4;
  Producer producer(placed({.ring_bytes = kSmallRing}));
  std::vector<Stream> streams;
  std::vector<Writer> writers(5);
  for (int i = 0; i < 5; ++i) writers[i] = streams.emplace_back(producer.open("s/" + std::to_string(i))).writer();
  const auto on_device = DeviceBuffer<Writer>::from_host(writers);
  launch(diverge, {.grid = 16, .block = 250}, on_device.data(), kRounds);
  ASSERT_TRUE(producer.close());

  std::map<unsigned, std::set<unsigned>> rounds;
  std::map<std::pair<unsigned, std::string>, int> last_round;
  for (const Fields& record : records("s")) {
    const unsigned thread = std::stoul(record.at("text")) / 16;
    const unsigned round = std::stoul(record.at("text")) % 16;
    ASSERT_TRUE(rounds[thread].insert(round).second);
    int& last = last_round.try_emplace({thread, record.at("stream")}, -1).first->second;
    ASSERT_LT(std::exchange(last, round), static_cast<int>(round));
    ASSERT_EQ(record.at("stream"), "s/" + std::to_string((thread % 2 == 1 ? thread : thread + round) % 5));
    const char* even_level = thread % 8 == 0 ? "error" : "debug";
    ASSERT_EQ(record.at("level"), thread % 2 == 1 ? "info" : even_level);
    ASSERT_EQ(record.at("block"), "[" + std::to_string(thread / 250) + ",0,0]");
    ASSERT_EQ(record.at("thread"), "[" + std::to_string(thread % 250) + ",0,0]");
  }
  for (unsigned thread = 0; thread < 16 * 250; ++thread) {
    ASSERT_EQ(rounds[thread].size(), thread % 4 == 2 ? 0 : kRounds + thread % 3) << thread;
  }
}

__global__ void write_from_one_place(Writer out) {
  if (blockIdx.x == 1 && blockIdx.y == 2 && blockIdx.z == 3 && threadIdx.x == 4 && threadIdx.y == 5 &&
      threadIdx.z == 2) {
    out.with(Role::assistant).write("here");
  }
}

TEST_P(KernelWriter, ARecordKnowsItsBlockThreadRoleAndTime) {
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  };
  Producer producer(placed());
  const Stream log = producer.open("log");
  const Writer out = log.writer();
  const double before = now();
  launch(write_from_one_place, {.grid = {2, 3, 4}, .block = {5, 7, 3}}, out);
  ASSERT_TRUE(producer.flush());
  const double after = now();

  const std::vector<Fields> all = records("log");
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].at("block"), "[1,2,3]");
  EXPECT_EQ(all[0].at("thread"), "[4,5,2]");
  EXPECT_EQ(all[0].at("role"), "assistant");
  EXPECT_NEAR(std::stod(all[0].at("time")), (before + after) / 2, (after - before) / 2 + 0.05);
}

struct Slice {
  unsigned offset;
  unsigned length;
};

__global__ void write_slices(Writer out, const char* text, const Slice* slices) {
  out.write(text + slices[thread_number()].offset, slices[thread_number()].length);
}

TEST_P(KernelWriter, RecordsOfAnyLengthAndAlignmentComeOutWhole) {
  std::string text = random_bytes(400'000, 1);
  for (char& c : text) c = static_cast<char>('a' + static_cast<unsigned char>(c) % 26);
  // Each warp has a scale of its own: equal and ragged, too much for one frame, and longer than the whole ring.
  std::mt19937 random(2);
  std::vector<Slice> slices;
  for (const unsigned longest : {0, 1, 16, 17, 40, 250, 300, 4096, 5000, 20'000, 150'000}) {
    for (int lane = 0; lane < 32; ++lane) slices.push_back({static_cast<unsigned>(random() % 1000), longest});
    for (int lane = 0; lane < 32; ++lane) {
      slices.push_back({static_cast<unsigned>(random() % 1000), static_cast<unsigned>(random() % (longest + 1))});
    }
  }
  // And equal records that are aligned.
  for (const unsigned length : {0, 16, 17, 32, 240, 256, 4096, 4112}) {
    for (int lane = 0; lane < 32; ++lane) slices.push_back({static_cast<unsigned>(random() % 60 * 16), length});
  }
  const auto device_text = DeviceBuffer<char>::from_host(text);
  const auto device_slices = DeviceBuffer<Slice>::from_host(slices);

  for (const std::size_t ring : {kSmallRing, std::size_t{4} << 20}) {
    Producer producer(placed({.ring_bytes = ring}));
    const Stream log = producer.open("log");
    launch(write_slices, {.grid = slices.size() / 32, .block = 32}, log.writer(), device_text.data(),
           device_slices.data());
    ASSERT_TRUE(producer.close());

    const std::vector<Fields> all = records("log");
    ASSERT_EQ(all.size(), slices.size());
    for (const Fields& record : all) {
      const Slice slice =
          slices.at(std::stoul(record.at("block").substr(1)) * 32 + std::stoul(record.at("thread").substr(1)));
      ASSERT_TRUE(record.at("text") == text.substr(slice.offset, slice.length)) << slice.length;
    }
  }
}

__constant__ char constant_text[] = "constant\n";

__global__ void write_from_each_memory(Writer out) {
  __shared__ char shared_text[6000];
  char local_text[5000];
  const unsigned length = threadIdx.x == 3 ? sizeof local_text : 2;
  for (unsigned i = 0; i < length; ++i) local_text[i] = i + 1 == length ? '\n' : 'l';
  for (unsigned i = threadIdx.x; i < sizeof shared_text; i += blockDim.x) shared_text[i] = i == 5999 ? '\n' : 's';
  __syncthreads();
  out.write(local_text, length);
  out.write(threadIdx.x == 0 ? shared_text : constant_text, threadIdx.x == 0 ? sizeof shared_text : 9);
}

TEST_P(KernelWriter, TakesTextFromLocalSharedAndConstantMemory) {
  Producer producer(placed());
  const Stream log = producer.open("log");
  launch(write_from_each_memory, {.block = 4}, log.writer());
  ASSERT_TRUE(producer.close());
  EXPECT_THAT(sorted(split_lines(raw("log"))), ElementsAre("constant", "constant", "constant", "l", "l", "l",
                                                           std::string(4999, 'l'), std::string(5999, 's')));
}

using MappedWriter = GpuSandbox;

TEST_F(MappedWriter, HostAndKernelRecordsKeepTheOrderInWhichTheProgramCausedThem) {
  Producer producer;
  const Stream log = producer.open("log");
  const Writer out = log.writer();
  std::string expected;
  const auto take_turns = [&] {
    for (unsigned i = 0; i < 600; i += 2) {
      out.write(std::to_string(i) + "\n");
      launch(write_one, {}, out, i + 1);
      synchronize_device();
      expected += std::to_string(i) + "\n" + std::to_string(i + 1) + "\n";
    }
  };
  take_turns();
  {
    const Frozen daemon(daemon_pid());  // Now it finds both rings full of turns.
    take_turns();
  }
  ASSERT_TRUE(producer.close());
  EXPECT_EQ(raw("log"), expected);
}

using DevicePlacement = GpuSandbox;

TEST_F(DevicePlacement, ABurstFarLargerThanTheMappedRingWaitsForNobodyAndLosesNothing) {
  Producer producer({.ring_bytes = kSmallRing, .overflow = Overflow::drop, .placement = Placement::device});
  const Stream log = producer.open("log");
  const Writer out = log.writer();
  log.write("before\n");
  {
    const Frozen daemon(daemon_pid());
    launch(write_own_number, {.grid = 2048, .block = 256}, out, nullptr);
    synchronize_device();
  }
  ASSERT_TRUE(producer.flush());
  log.write("after\n");
  ASSERT_TRUE(producer.close());
  const std::vector<std::string> lines = split_lines(raw("log"));
  ASSERT_EQ(lines.front() + lines.back(), "beforeafter");
  EXPECT_TRUE(sorted({lines.begin() + 1, lines.end() - 1}) == numbers_below(2048 * 256));
}

TEST_F(DevicePlacement, UnsanitizedItsMemoryIsFreedByTheCloseAndWithTooLittleTheRingIsMapped) {
  const auto write_through = [](Producer& producer) {
    const Stream log = producer.open("log");
    const Writer out = log.writer();
    launch(write_one, {}, out, 7);
    cudaPointerAttributes ring{};
    EXPECT_EQ(cudaPointerGetAttributes(&ring, detail::WriterAccess::state(out).payload), cudaSuccess);
    EXPECT_TRUE(producer.close());
    EXPECT_EQ(raw("log"), "7\n");
    return ring.type;
  };
  std::size_t free = 0;
  std::size_t total = 0;
  ASSERT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  // Leaves room for one ring of 1 GiB.
  const auto others = DeviceBuffer<char>::uninitialized(free - (std::size_t{7} << 28));
  for (const int gibibytes : {1, 1, 2}) {
    Producer producer({.placement = Placement::device, .device_ring_bytes = static_cast<std::size_t>(gibibytes) << 30});
    EXPECT_EQ(write_through(producer), gibibytes == 1 ? cudaMemoryTypeDevice : cudaMemoryTypeHost);
  }
}

TEST_P(KernelWriter, AWriterOutlivesItsStreamAndItsProducerHarmlessly) {
  auto accepted = DeviceBuffer<unsigned>::zeros(1);
  Writer stale;
  {
    Producer producer(placed());
    stale = producer.open("first").writer();
    const Stream second = producer.open("second");  // It takes over the first one's slot.
    launch(write_own_number, {.block = 32}, stale, accepted.data());
    launch(write_one, {}, second.writer(), 7);
  }
  launch(write_own_number, {.block = 32}, stale, accepted.data());
  launch(write_own_number, {.block = 32}, Writer(), accepted.data());
  EXPECT_THAT(accepted.span().to_vector(), ElementsAre(0));
  EXPECT_EQ(raw("first"), "");
  EXPECT_EQ(raw("second"), "7\n");
}

TEST_P(KernelWriter, ThousandsOfStreamsEachGetTheirOwn) {
  Producer producer(placed());
  std::vector<Stream> streams;
  std::vector<std::string> expected;
  for (unsigned i = 0; i < 1100; ++i) {
    launch(write_one, {}, streams.emplace_back(producer.open("s/" + std::to_string(i))).writer(), i);
    expected.push_back("s/" + std::to_string(i) + "=" + std::to_string(i) + "\n");
  }
  ASSERT_TRUE(producer.close());
  std::vector<std::string> found;
  for (const Fields& record : records("s")) found.push_back(record.at("stream") + "=" + record.at("text"));
  EXPECT_EQ(sorted(found), sorted(expected));
}

__global__ void count_up(Writer out, unsigned* counter) { write_number(out, (*counter)++); }

TEST_P(KernelWriter, AGraphWritesAtEachReplay) {
  Producer producer(placed());
  const Stream log = producer.open("log");
  auto counter = DeviceBuffer<unsigned>::zeros(1);
  const CudaStream stream;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), cudaSuccess);
  launch(count_up, {.stream = stream}, log.writer(), counter.data());  // Sets the ring up in mid-capture.
  ASSERT_EQ(cudaStreamEndCapture(stream.get(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&replay, graph), cudaSuccess);

  std::string expected;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(cudaGraphLaunch(replay, stream.get()), cudaSuccess);
    expected += std::to_string(i) + "\n";
  }
  ASSERT_TRUE(producer.close());
  EXPECT_EQ(raw("log"), expected);
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

}  // namespace
}  // namespace perdix::test
