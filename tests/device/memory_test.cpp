#include <array>
#include <cstdint>
#include <sstream>
#include <string_view>
#include <thread>
#include <vector>

#include "device/fixture.hpp"

namespace perdix {
namespace {

using Buffer = test::GpuTest;
using Copy = test::GpuTest;
using Fill = test::GpuTest;
using Ownership = test::GpuTest;
using Print = test::GpuTest;
using Ints = std::vector<int>;

cudaMemoryType type_of(const void* address) {
  cudaPointerAttributes attributes{};
  EXPECT_EQ(cudaPointerGetAttributes(&attributes, address), cudaSuccess);
  return attributes.type;
}

template <typename T>
std::string printed(const std::vector<T>& values, std::size_t limit = 16) {
  const auto buffer = DeviceBuffer<T>::from_host(values);
  std::ostringstream out;
  buffer.span().print(out, limit);
  return out.str();
}

/// Fills all but the ends, blocking and then on a CUDA stream.
template <typename T>
void expect_exact_fill(T first, T second) {
  auto buffer = DeviceBuffer<T>::zeros(5);
  buffer.span().subspan(1, 3).fill(first);
  EXPECT_EQ(buffer.span().to_vector(), (std::vector<T>{0, first, first, first, 0}));
  const CudaStream stream;
  buffer.span().subspan(1, 2).fill(second, stream);
  stream.synchronize();
  EXPECT_EQ(buffer.span().to_vector(), (std::vector<T>{0, second, second, first, 0}));
}

TEST_F(Buffer, UninitializedIsDeviceMemoryOfTheSizeAsked) {
  const auto buffer = DeviceBuffer<double>::uninitialized(7);
  EXPECT_EQ(buffer.size(), 7);
  EXPECT_EQ(buffer.device(), 0);
  EXPECT_EQ(type_of(buffer.data()), cudaMemoryTypeDevice);
}

TEST_F(Buffer, ZerosAreZeroInReusedMemory) {
  // This keeps the driver from returning, and so scrubbing, the page that the next two share.
  const auto neighbour = DeviceBuffer<std::int64_t>::uninitialized(100);
  DeviceBuffer<std::int64_t>::from_host(std::vector<std::int64_t>(100, -1));
  const auto buffer = DeviceBuffer<std::int64_t>::zeros(100);
  EXPECT_EQ(buffer.span().to_vector(), std::vector<std::int64_t>(100, 0));
}

TEST_F(Buffer, HoldsAnyTriviallyCopyableType) {
  struct Odd {
    explicit Odd(char letter) : first(letter) {}
    bool operator==(const Odd&) const = default;
    char first;
    char rest[2] = {'y', 'z'};
  };
  const std::vector odd{Odd('a'), Odd('b')};
  const auto structs = DeviceBuffer<Odd>::from_host(odd);
  const auto flags = DeviceBuffer<bool>::from_host(std::array{true, false, true});
  const auto text = DeviceBuffer<char>::from_host(std::string_view("hi"));
  EXPECT_EQ(structs.span().to_vector(), odd);
  EXPECT_EQ(flags.span().to_vector(), (std::vector{true, false, true}));
  EXPECT_EQ(text.span().to_vector(), (std::vector{'h', 'i'}));
}

TEST_F(Buffer, RunningOutOfMemoryNamesTheCallAndSpoilsNothing) {
  PERDIX_EXPECT_ERROR(DeviceBuffer<char>::uninitialized(std::size_t{1} << 50),
                      "cudaMalloc of 1125899906842624 bytes failed: out of memory");
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
  EXPECT_EQ(DeviceBuffer<int>::zeros(1).size(), 1);
}

TEST_F(Buffer, StaysBoundToItsGpuAndLeavesTheCurrentOneAlone) {
  auto buffer = on_last_device([] { return DeviceBuffer<int>::zeros(2); });
  const int* address = buffer.data();
  buffer.span().fill(4);
  EXPECT_EQ(buffer.span().to_vector(), (Ints{4, 4}));
  EXPECT_EQ(buffer.device(), last_device());
  buffer = {};
  EXPECT_EQ(type_of(address), cudaMemoryTypeUnregistered);
  EXPECT_EQ(current_device(), 0);
}

TEST_F(Buffer, WorksFromAThreadThatHasNotUsedCuda) {
  auto buffer = DeviceBuffer<int>::zeros(2);
  std::thread([&] { EXPECT_NO_THROW(buffer.span().fill(9)); }).join();
  EXPECT_EQ(buffer.span().to_vector(), (Ints{9, 9}));
}

TEST_F(Buffer, AMissingGpuIsAnErrorThatChangesNothing) {
  PERDIX_EXPECT_ERROR(detail::DeviceGuard(device_count()), "cudaSetDevice failed");
  EXPECT_EQ(current_device(), 0);
}

TEST_F(Copy, FromTheHostWholeAsAPrefixOrAtAnOffset) {
  auto buffer = DeviceBuffer<int>::uninitialized(5);
  buffer.span().copy_from_host(Ints{1, 2, 3, 4, 5});
  buffer.span().first(1).copy_from_host(Ints{10});
  buffer.span().subspan(2, 2).copy_from_host(Ints{30, 40});
  Ints seen(5);
  ASSERT_EQ(cudaMemcpy(seen.data(), buffer.data(), 20, cudaMemcpyDeviceToHost), cudaSuccess);
  EXPECT_EQ(seen, (Ints{10, 2, 30, 40, 5}));
}

TEST_F(Copy, ToTheHostWholeAsAPrefixOrAtAnOffset) {
  const auto buffer = DeviceBuffer<int>::from_host(Ints{1, 2, 3, 4});
  Ints whole(4);
  Ints part(2);
  buffer.span().copy_to_host(whole);
  EXPECT_EQ(whole, (Ints{1, 2, 3, 4}));
  buffer.span().first(2).copy_to_host(part);
  EXPECT_EQ(part, (Ints{1, 2}));
  buffer.span().subspan(1, 2).copy_to_host(part);
  EXPECT_EQ(part, (Ints{2, 3}));
}

TEST_F(Copy, BetweenAdjacentPartsOfOneBuffer) {
  auto buffer = DeviceBuffer<int>::from_host(Ints{1, 2, 3, 4, 5});
  buffer.span().subspan(2, 2).copy_from(buffer.span().first(2));
  EXPECT_EQ(buffer.span().to_vector(), (Ints{1, 2, 1, 2, 5}));
}

TEST_F(Copy, BetweenGpusBlockingOrOnAStream) {
  auto near = DeviceBuffer<int>::from_host(Ints{1, 2, 3});
  auto far = on_last_device([] { return DeviceBuffer<int>::zeros(3); });
  far.span().copy_from(near);
  EXPECT_EQ(far.span().to_vector(), (Ints{1, 2, 3}));
  const CudaStream stream;
  near.span().first(2).copy_from(far.span().subspan(1, 2), stream);
  stream.synchronize();
  EXPECT_EQ(near.span().to_vector(), (Ints{2, 3, 3}));
}

TEST_F(Fill, Writes8BitValuesAndNothingElse) { expect_exact_fill<std::int8_t>(-2, 0x12); }
TEST_F(Fill, Writes16BitValuesAndNothingElse) { expect_exact_fill<std::uint16_t>(0xfedc, 0x1234); }
TEST_F(Fill, Writes32BitValuesAndNothingElse) { expect_exact_fill<std::uint32_t>(0xfedcba98, 0x12345678); }
TEST_F(Fill, WritesFloatsBitForBit) { expect_exact_fill(-1.5F, 0.1F); }

TEST_F(Ownership, MovingHandsOverTheMemoryAndFreesWhatWasHeld) {
  auto source = DeviceBuffer<int>::from_host(Ints{1, 2});
  auto target = DeviceBuffer<int>::zeros(1);
  const int* kept = source.data();
  const int* replaced = target.data();
  target = std::move(source);
  EXPECT_EQ(target.data(), kept);
  EXPECT_EQ(target.span().to_vector(), (Ints{1, 2}));
  EXPECT_EQ(type_of(replaced), cudaMemoryTypeUnregistered);
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move): the state after a move is the promise.
  EXPECT_TRUE(source.empty() && source.data() == nullptr);
}

TEST_F(Ownership, ReleasedMemoryLivesUntilItsAdopterDies) {
  int* address = DeviceBuffer<int>::from_host(Ints{1, 2}).release();
  {
    const auto adopter = DeviceBuffer<int>::adopt(address, 2);
    EXPECT_EQ(adopter.span().to_vector(), (Ints{1, 2}));
    EXPECT_EQ(adopter.device(), 0);
  }
  EXPECT_EQ(type_of(address), cudaMemoryTypeUnregistered);
}

TEST_F(Ownership, AdoptRefusesWhatItCouldNotUseOrFree) {
  auto owner = DeviceBuffer<int>::zeros(1024);
  auto mapped = MappedBuffer<int>::zeros(1);
  PERDIX_EXPECT_ERROR(DeviceBuffer<int>::adopt(mapped.host().data(), 1), "did not come from cudaMalloc");
  PERDIX_EXPECT_ERROR(DeviceBuffer<int>::adopt(owner.data() + 1, 1), "middle of an allocation");
  PERDIX_EXPECT_ERROR(DeviceBuffer<int>::adopt(owner.data(), 1025), "4100 bytes of an allocation of 4096");
  EXPECT_EQ(type_of(owner.data()), cudaMemoryTypeDevice);
}

TEST_F(Ownership, WrappedMemoryIsUsedInPlaceAndStaysItsOwners) {
  void* foreign = nullptr;
  ASSERT_EQ(on_last_device([&] { return cudaMalloc(&foreign, 8); }), cudaSuccess);
  {
    const auto span = DeviceSpan<int>::wrap(static_cast<int*>(foreign), 2);
    EXPECT_EQ(span.device(), last_device());
    span.fill(6);
  }
  Ints seen(2);
  EXPECT_EQ(cudaMemcpy(seen.data(), foreign, 8, cudaMemcpyDeviceToHost), cudaSuccess);
  EXPECT_EQ(seen, (Ints{6, 6}));
  EXPECT_EQ(cudaFree(foreign), cudaSuccess);
}

TEST_F(Ownership, WrapTakesPinnedHostMemoryButNotOrdinary) {
  auto pinned = MappedBuffer<int>::zeros(2);
  DeviceSpan<int>::wrap(pinned.host().data(), 2).fill(5);
  EXPECT_EQ(pinned.host()[1], 5);
  Ints ordinary(2);
  PERDIX_EXPECT_ERROR(DeviceSpan<int>::wrap(ordinary.data(), 2), "neither on a GPU nor pinned");
}

TEST_F(Ownership, MappedMemoryIsPinnedUntilItsBufferDies) {
  auto buffer = MappedBuffer<int>::zeros(3);
  const int* address = buffer.host().data();
  EXPECT_EQ(Ints(buffer.host().begin(), buffer.host().end()), (Ints{0, 0, 0}));
  EXPECT_EQ(type_of(address), cudaMemoryTypeHost);
  buffer = {};
  EXPECT_EQ(type_of(address), cudaMemoryTypeUnregistered);
}

TEST_F(Ownership, ARegistrationEndsWithItsOwnerUnlessReleased) {
  std::vector<std::byte> memory(4096);
  {
    const HostRegistration registration(memory);
    EXPECT_EQ(type_of(memory.data()), cudaMemoryTypeHost);
    PERDIX_EXPECT_ERROR(HostRegistration(memory), "cudaHostRegister failed");
  }
  EXPECT_EQ(type_of(memory.data()), cudaMemoryTypeUnregistered);
  HostRegistration(memory).release();
  EXPECT_EQ(cudaHostUnregister(memory.data()), cudaSuccess);
}

TEST_F(Ownership, ADestructorThatFailsThrowsNothingAndLeavesNoError) {
  std::vector<std::byte> memory(4096);
  {
    auto buffer = DeviceBuffer<int>::zeros(1);
    const HostRegistration registration(memory);
    ASSERT_EQ(cudaFree(buffer.data()), cudaSuccess);
    ASSERT_EQ(cudaHostUnregister(memory.data()), cudaSuccess);
  }
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
}

TEST_F(Print, ShowsNumbersAsNumbersAndTheRestAsBytes) {
  struct Pair {
    std::uint8_t low;
    std::uint8_t high;
  };
  EXPECT_EQ(printed<std::int8_t>({-1, 65}), "2 elements on GPU 0: [-1, 65]\n");
  EXPECT_EQ(printed<std::uint64_t>({UINT64_MAX}), "1 element on GPU 0: [18446744073709551615]\n");
  EXPECT_EQ(printed<float>({0.1F, -2}), "2 elements on GPU 0: [0.1, -2]\n");
  EXPECT_EQ(printed<Pair>({{0x01, 0xab}}), "1 element on GPU 0: [<01ab>]\n");
}

TEST_F(Print, StopsAtTheLimit) { EXPECT_EQ(printed<int>({1, 2, 3}, 2), "3 elements on GPU 0: [1, 2, ...]\n"); }

}  // namespace
}  // namespace perdix
