#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

#include "device/fixture.hpp"

namespace perdix {
namespace {

using Launch = test::GpuTest;
using Mapped = test::GpuTest;
using Order = test::GpuTest;
using Timer = test::GpuTest;
using Ints = std::vector<int>;
using Seconds = std::chrono::duration<double>;

constexpr std::uint64_t kDelayNanoseconds = 50'000'000;
constexpr std::uint64_t kDeadlineNanoseconds = 5'000'000'000;

__device__ std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));  // NOLINT(portability-no-decoder)
  return now;
}

__global__ void add(DeviceSpan<int> out, DeviceSpan<const int> in, std::int16_t addend) {
  const std::size_t index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < in.size()) out[index] = in[index] + addend;
}

__global__ void report_shape(int* out) {
  const unsigned shape[] = {gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y, blockDim.z};
  for (const unsigned dimension : shape) *out++ = static_cast<int>(dimension);
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(*out));  // NOLINT(portability-no-decoder)
}

struct Scale {
  double factor;
  char offset;
};

__global__ void combine(bool negate, Scale scale, std::int64_t whole, float part, double* out) {
  *out = (negate ? -1 : 1) * (scale.factor * static_cast<double>(whole) + scale.offset + part);
}

__global__ void increment(DeviceSpan<std::byte> bytes) {
  bytes[threadIdx.x] = static_cast<std::byte>(static_cast<int>(bytes[threadIdx.x]) + 1);
}

/// Work that overtakes this kernel finds `out` unwritten, or is overwritten by it.
__global__ void write_late(DeviceSpan<int> out, int value) {
  const auto start = nanoseconds();
  while (nanoseconds() - start < kDelayNanoseconds) __nanosleep(1000);
  for (std::size_t index = 0; index < out.size(); ++index) out[index] = value;
}

__global__ void wait_for_host(const volatile int* released, int* saw_release) {
  const auto start = nanoseconds();
  while (*released == 0 && nanoseconds() - start < kDeadlineNanoseconds) __nanosleep(1000);
  *saw_release = *released;
}

TEST_F(Launch, BuffersArriveAsSpans) {
  const auto in = DeviceBuffer<int>::from_host(Ints{1, 2, 3});
  auto out = DeviceBuffer<int>::zeros(4);
  launch(add, {.grid = 2, .block = 2}, out, in, std::size_t{10});
  EXPECT_EQ(out.span().to_vector(), (Ints{11, 12, 13, 0}));
}

TEST_F(Launch, ArgumentsAreConvertedToTheirParameters) {
  auto out = DeviceBuffer<double>::zeros(1);
  launch(combine, {}, 1, Scale{2, 3}, -10, 0.5, out.data());
  EXPECT_EQ(out.span().to_vector(), std::vector{16.5});
}

TEST_F(Launch, TheKernelGetsTheShapeAndSharedMemoryAsked) {
  auto out = DeviceBuffer<int>::zeros(7);
  launch(report_shape, {.grid = {2, 3, 4}, .block = dim3(5, 6, 7), .shared_bytes = 1024}, out.data());
  EXPECT_EQ(out.span().to_vector(), (Ints{2, 3, 4, 5, 6, 7, 1024}));
}

TEST_F(Launch, AnEmptyGridDoesNothing) {
  auto out = DeviceBuffer<int>::zeros(7);
  for (const Extent grid : {Extent(0), Extent(1, 0), Extent(1, 1, 0)}) launch(report_shape, {.grid = grid}, out.data());
  EXPECT_EQ(out.span().to_vector(), Ints(7, 0));
}

TEST_F(Launch, AnIntegerThatDoesNotFitLaunchesNothing) {
  auto values = DeviceBuffer<int>::zeros(1);
  PERDIX_EXPECT_ERROR(launch(add, {}, values, values, 32768), "argument 3 is 32768");
  EXPECT_EQ(values.span().to_vector(), Ints{0});
}

TEST_F(Launch, AShapeBeyondTheGpuNamesTheCall) {
  PERDIX_EXPECT_ERROR(launch(report_shape, {.block = 4096}, nullptr), "cudaLaunchKernel failed");
}

TEST_F(Launch, FollowsItsStreamToAnotherGpu) {
  const auto stream = on_last_device([] { return CudaStream(); });
  auto values = on_last_device([] { return DeviceBuffer<int>::zeros(1); });
  launch(add, {.stream = stream}, values, values, 3);
  stream.synchronize();
  EXPECT_EQ(values.span().to_vector(), Ints{3});
  EXPECT_EQ(stream.device(), last_device());
  EXPECT_EQ(current_device(), 0);
}

TEST_F(Launch, QueuedWorkCanBeCapturedInAGraph) {
  const CudaStream stream;
  auto values = DeviceBuffer<int>::zeros(2);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), cudaSuccess);
  values.span().first(1).fill(4, stream);
  launch(add, {.stream = stream}, values, values, 1);
  values.span().subspan(1, 1).copy_from(values.span().first(1), stream);
  ASSERT_EQ(cudaStreamEndCapture(stream.get(), &graph), cudaSuccess);
  EXPECT_EQ(values.span().to_vector(), (Ints{0, 0}));

  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(executable, stream.get()), cudaSuccess);
  stream.synchronize();
  EXPECT_EQ(values.span().to_vector(), (Ints{5, 5}));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

TEST_F(Mapped, KernelsAndTheHostShareAMappedBuffer) {
  auto shared = MappedBuffer<int>::zeros(2);
  shared.host()[0] = 5;
  launch(add, {.block = 2}, shared.device_span(), shared.device_span(), 1);
  synchronize_device();
  EXPECT_EQ(Ints(shared.host().begin(), shared.host().end()), (Ints{6, 1}));
}

TEST_F(Mapped, KernelsWriteThroughARegisteredMemfd) {
  constexpr std::size_t kSize = 4096;
  const int file = memfd_create("perdix-test", MFD_CLOEXEC);
  ASSERT_EQ(ftruncate(file, kSize), 0);
  ASSERT_EQ(pwrite(file, "HAL", 3, 0), 3);
  void* mapping = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  {
    const HostRegistration registration({static_cast<std::byte*>(mapping), kSize});
    EXPECT_EQ(registration.device_span().size(), kSize);
    launch(increment, {.block = 3}, registration.device_span());
    synchronize_device();
  }
  char text[4] = {};
  EXPECT_EQ(pread(file, text, 3, 0), 3);
  EXPECT_STREQ(text, "IBM");
  munmap(mapping, kSize);
  close(file);
}

TEST_F(Order, BlockingWorkFollowsTheDefaultStream) {
  auto source = on_last_device([] { return DeviceBuffer<int>::zeros(1); });
  auto target = DeviceBuffer<int>::zeros(1);
  on_last_device([&] { launch(write_late, {}, source, 1); });
  EXPECT_EQ(source.span().to_vector(), Ints{1});
  on_last_device([&] { launch(write_late, {}, source, 2); });
  target.span().copy_from(source);
  EXPECT_EQ(target.span().to_vector(), Ints{2});
}

TEST_F(Order, BlockingWorkIsCompleteForNonBlockingStreams) {
  const CudaStream other;
  auto buffer = DeviceBuffer<int>::zeros(1);
  const auto four = DeviceBuffer<int>::from_host(Ints{4});
  const auto seen_after = [&](auto operation) {
    launch(write_late, {}, buffer, -1);
    operation();
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
    Ints seen(1);
    buffer.span().copy_to_host(seen, other);
    other.synchronize();
    return seen[0];
  };
  EXPECT_EQ(seen_after([&] { buffer.span().fill(2); }), 2);
  EXPECT_EQ(seen_after([&] { buffer.span().copy_from_host(Ints{3}); }), 3);
  EXPECT_EQ(seen_after([&] { buffer.span().copy_from(four); }), 4);
}

TEST_F(Order, ZerosAndFromHostLeaveNothingQueued) {
  launch(write_late, {}, DeviceSpan<int>(), 0);
  const auto zeros = DeviceBuffer<int>::zeros(1);
  EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
  launch(write_late, {}, DeviceSpan<int>(), 0);
  const auto copy = DeviceBuffer<int>::from_host(Ints{1});
  EXPECT_EQ(cudaStreamQuery(nullptr), cudaSuccess);
}

TEST_F(Order, QueuedWorkRunsInItsStreamsOrder) {
  const CudaStream stream;
  auto buffer = DeviceBuffer<int>::zeros(4);
  auto host = MappedBuffer<int>::zeros(5);
  host.host()[4] = 3;
  const auto span = buffer.span();
  launch(write_late, {.stream = stream}, buffer, 1);
  span.subspan(1, 1).fill(2, stream);
  span.subspan(2, 1).copy_from_host(host.host().last(1), stream);
  span.subspan(3, 1).copy_from(span.subspan(1, 1), stream);
  span.copy_to_host(host.host().first(4), stream);
  stream.synchronize();
  EXPECT_EQ(Ints(host.host().begin(), host.host().end()), (Ints{1, 2, 3, 2, 3}));
}

TEST_F(Order, AllocatingOnAStreamDoesNotWaitForAPersistentKernel) {
  auto flags = MappedBuffer<int>::zeros(2);
  launch(wait_for_host, {}, flags.device_span().data(), flags.device_span().data() + 1);

  const CudaStream stream;
  const Ints contents{1, 2};
  auto zeros = DeviceBuffer<int>::zeros(1 << 20, stream);
  const auto copy = DeviceBuffer<int>::from_host(contents, stream);
  auto seen = MappedBuffer<int>::zeros(4);
  zeros.span().first(1).fill(7, stream);
  zeros.span().first(2).copy_to_host(seen.host().first(2), stream);
  copy.span().copy_to_host(seen.host().last(2), stream);
  stream.synchronize();
  EXPECT_EQ(Ints(seen.host().begin(), seen.host().end()), (Ints{7, 0, 1, 2}));

  std::atomic_ref(flags.host()[0]).store(1);
  synchronize_device();
  EXPECT_EQ(flags.host()[1], 1) << "the kernel ran to its deadline, so something waited for it";
}

TEST_F(Order, AMovedStreamKeepsItsQueuedWork) {
  auto out = MappedBuffer<int>::zeros(1);
  CudaStream first;
  CudaStream second;
  launch(write_late, {.stream = first.get()}, out.device_span(), 8);
  second = std::move(first);
  second.synchronize();
  EXPECT_EQ(out.host()[0], 8);
}

TEST_F(Timer, MeasuresTheWorkSinceItsLastStart) {
  const auto stream = on_last_device([] { return CudaStream(); });
  CudaTimer timer(stream);
  for (int round = 0; round < 2; ++round) {
    const auto before = std::chrono::steady_clock::now();
    timer.start();
    launch(write_late, {.stream = stream}, DeviceSpan<int>(), 0);
    const Seconds measured = timer.stop();
    const Seconds on_the_host = std::chrono::steady_clock::now() - before;
    EXPECT_GE(measured.count(), 0.99e-9 * kDelayNanoseconds);
    EXPECT_LE(measured.count(), 1.01 * on_the_host.count());
  }
}

TEST_F(Timer, StoppingBeforeStartingIsAnError) { PERDIX_EXPECT_ERROR(CudaTimer().stop(), "before it was started"); }

}  // namespace
}  // namespace perdix
