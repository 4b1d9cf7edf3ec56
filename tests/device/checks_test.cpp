// What holds with no GPU. GPUs are hidden from this program, so it behaves alike on every machine.

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <perdix/device.hpp>
#include <sstream>
#include <vector>

#include "device/failure.hpp"

namespace perdix {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

class HideGpus : public testing::Environment {
 public:
  void SetUp() override { setenv("CUDA_VISIBLE_DEVICES", "", 1); }
};
[[maybe_unused]] const auto* const kHideGpus = testing::AddGlobalTestEnvironment(new HideGpus);

/// Host memory posing as a GPU's, for checks that come before any CUDA call.
template <std::size_t Size>
DeviceSpan<int> pretend(std::array<int, Size>& memory) {
  return DeviceSpan<int>(detail::Region{memory.data(), Size, sizeof(int), 3});
}

/// Stands in for a kernel. With an empty grid, `launch` converts the arguments and goes no further.
template <typename... Parameters>
void takes(Parameters... /*values*/) {}

template <typename Parameter, typename Argument>
void pass_as(Argument argument) {
  launch(takes<Parameter>, {.grid = 0}, argument);
}

template <typename Parameter, typename... Arguments>
concept Launchable = requires(void (*kernel)(Parameter)) { launch(kernel, {}, std::declval<Arguments>()...); };
template <typename Span>
concept Fillable = requires(Span span) { span.fill({}); };
template <typename Span>
concept Uploadable = requires(Span span, std::vector<int> source) { span.copy_from_host(source); };
template <typename Range>
concept QueueableSource = requires(DeviceSpan<int> span) { span.copy_from_host(std::declval<Range>(), {}); };
template <typename Range>
concept QueueableContents = requires { DeviceBuffer<int>::from_host(std::declval<Range>(), {}); };

template <typename T>
constexpr bool kOwner =
    !std::is_copy_constructible_v<T> && !std::is_copy_assignable_v<T> && std::is_nothrow_move_constructible_v<T> &&
    std::is_nothrow_move_assignable_v<T> && std::is_nothrow_destructible_v<T>;

TEST(DeviceTypes, OwnersAreMoveOnlyAndNeverThrowWhenMovedOrDestroyed) {
  EXPECT_TRUE(kOwner<DeviceBuffer<int>>);
  EXPECT_TRUE(kOwner<MappedBuffer<int>>);
  EXPECT_TRUE(kOwner<HostRegistration>);
  EXPECT_TRUE(kOwner<CudaStream>);
  EXPECT_TRUE(kOwner<CudaTimer>);
}

TEST(DeviceTypes, ViewsAreTriviallyCopyable) {
  EXPECT_TRUE(std::is_trivially_copyable_v<DeviceSpan<int>>);
  EXPECT_TRUE(std::is_trivially_copyable_v<CudaStreamView>);
}

TEST(DeviceTypes, NoViewIsTakenOfATemporary) {
  EXPECT_TRUE((std::is_convertible_v<DeviceBuffer<int>&, DeviceSpan<int>>));
  EXPECT_TRUE((std::is_convertible_v<DeviceBuffer<int>&, DeviceSpan<const int>>));
  EXPECT_TRUE((std::is_convertible_v<CudaStream&, CudaStreamView>));
  EXPECT_FALSE((std::is_convertible_v<DeviceBuffer<int>, DeviceSpan<int>>));
  EXPECT_FALSE((std::is_convertible_v<DeviceBuffer<int>, DeviceSpan<const int>>));
  EXPECT_FALSE((std::is_convertible_v<CudaStream, CudaStreamView>));
}

TEST(DeviceTypes, NoCopyIsQueuedFromATemporary) {
  EXPECT_TRUE(QueueableSource<std::vector<int>&> && QueueableContents<std::vector<int>&>);
  EXPECT_TRUE(QueueableSource<std::span<int>> && QueueableContents<std::span<int>>);
  EXPECT_FALSE(QueueableSource<std::vector<int>>);
  EXPECT_FALSE(QueueableContents<std::vector<int>>);
}

TEST(DeviceTypes, ConstElementsCannotBeWritten) {
  EXPECT_TRUE(Fillable<DeviceSpan<int>> && Uploadable<DeviceSpan<int>>);
  EXPECT_FALSE(Fillable<DeviceSpan<const int>>);
  EXPECT_FALSE(Uploadable<DeviceSpan<const int>>);
  EXPECT_FALSE((std::is_convertible_v<DeviceSpan<const int>, DeviceSpan<int>>));
  EXPECT_FALSE((std::is_convertible_v<const DeviceBuffer<int>&, DeviceSpan<int>>));
}

TEST(DeviceTypes, FillWiderThan32BitsDoesNotCompile) { EXPECT_FALSE(Fillable<DeviceSpan<double>>); }

TEST(DeviceTypes, WrongKernelArgumentsDoNotCompile) {
  EXPECT_TRUE((Launchable<const float*, float*>));
  EXPECT_FALSE((Launchable<float*, int*>));
  EXPECT_FALSE((Launchable<int, double>));
  EXPECT_FALSE((Launchable<bool, int*>));
  EXPECT_FALSE((Launchable<int>));
  EXPECT_FALSE((Launchable<int, int, int>));
}

TEST(NoGpu, DeviceCountIsZero) { EXPECT_EQ(device_count(), 0); }

TEST(NoGpu, EveryFirstUseSaysWhatIsMissing) {
  const auto clear = AnyOf(HasSubstr("failed: no NVIDIA driver"), HasSubstr("failed: no NVIDIA GPU"));
  EXPECT_THAT(test::failure_of<CudaError>([] { DeviceBuffer<int>::zeros(1); }), clear);
  EXPECT_THAT(test::failure_of<CudaError>([] { MappedBuffer<int>::zeros(1); }), clear);
  EXPECT_THAT(test::failure_of<CudaError>([] { return CudaStream(); }), clear);
  EXPECT_THAT(test::failure_of<CudaError>([] { return CudaTimer(); }), clear);
  EXPECT_THAT(test::failure_of<CudaError>([] { return CudaLibrary(".version 7.0"); }), clear);
  EXPECT_THAT(test::failure_of<CudaError>(synchronize_device), clear);
}

TEST(NoGpu, EmptyBuffersSupportEveryOperation) {
  std::vector<int> nothing;
  auto buffer = DeviceBuffer<int>::from_host(nothing);
  const auto zeros = DeviceBuffer<int>::zeros(0);
  buffer.span().fill(1);
  buffer.span().copy_from(zeros);
  buffer.span().first(0).copy_to_host(nothing, {});
  std::ostringstream out;
  buffer.span().print(out);

  EXPECT_EQ(out.str(), "0 elements: []\n");
  EXPECT_EQ(buffer.data(), nullptr);
  EXPECT_EQ(buffer.device(), kNoDevice);
  EXPECT_TRUE(buffer.span().to_vector().empty());
  EXPECT_TRUE(DeviceBuffer<int>::adopt(buffer.release(), 0).empty());
  EXPECT_TRUE(DeviceSpan<int>::wrap(nullptr, 0).empty());
  EXPECT_TRUE(MappedBuffer<int>::zeros(0).empty());
  const HostRegistration registration{std::span<std::byte>()};
  EXPECT_TRUE(registration.device_span().empty());
}

TEST(CudaError, NamesTheCallAndKeepsTheCode) {
  const CudaError error(cudaErrorMemoryAllocation, "cudaMalloc");
  EXPECT_STREQ(error.what(), "cudaMalloc failed: out of memory (cudaErrorMemoryAllocation)");
  EXPECT_EQ(error.code(), cudaErrorMemoryAllocation);
}

TEST(CudaError, SaysWhatToDoWithNoDriverOrNoGpu) {
  PERDIX_EXPECT_ERROR(detail::check(cudaErrorInsufficientDriver, "cudaMalloc"), "install or update the driver");
  PERDIX_EXPECT_ERROR(detail::check(cudaErrorNoDevice, "cudaMalloc"), "CUDA_VISIBLE_DEVICES");
}

TEST(Sizes, OverflowIsAnError) {
  // Times eight, this wraps round to eight bytes.
  constexpr std::size_t kCount = (std::size_t{1} << 61) + 1;
  const char* message = "2305843009213693953 elements of 8 bytes overflows";
  double element = 0;
  PERDIX_EXPECT_ERROR(DeviceBuffer<double>::uninitialized(kCount), message);
  PERDIX_EXPECT_ERROR(DeviceBuffer<double>::zeros(kCount), message);
  PERDIX_EXPECT_ERROR(DeviceBuffer<double>::adopt(&element, kCount), message);
  PERDIX_EXPECT_ERROR(DeviceSpan<double>::wrap(&element, kCount), message);
  PERDIX_EXPECT_ERROR(MappedBuffer<double>::zeros(kCount), message);
}

TEST(Sizes, NullPointersHoldNoElements) {
  PERDIX_EXPECT_ERROR(DeviceSpan<int>::wrap(nullptr, 2), "null pointer");
  PERDIX_EXPECT_ERROR(DeviceBuffer<int>::adopt(nullptr, 2), "null pointer");
}

TEST(Sizes, AMismatchedCopyGivesBothSizes) {
  std::array<int, 5> five{};
  std::array<int, 3> three{};
  PERDIX_EXPECT_ERROR(pretend(five).copy_from_host(three), "copy 3 elements into 5");
  PERDIX_EXPECT_ERROR(pretend(three).copy_from_host(five, {}), "copy 5 elements into 3");
  PERDIX_EXPECT_ERROR(pretend(five).copy_to_host(three), "copy 5 elements into 3");
  PERDIX_EXPECT_ERROR(pretend(three).copy_to_host(five, {}), "copy 3 elements into 5");
  PERDIX_EXPECT_ERROR(pretend(five).copy_from(pretend(three)), "copy 3 elements into 5");
  PERDIX_EXPECT_ERROR(pretend(three).copy_from(pretend(five), {}), "copy 5 elements into 3");
}

TEST(Sizes, AnOverlappingCopyIsAnError) {
  std::array<int, 5> memory{};
  const auto span = pretend(memory);
  PERDIX_EXPECT_ERROR(span.first(3).copy_from(span.subspan(2, 3)), "overlap");
  PERDIX_EXPECT_ERROR(span.subspan(2, 3).copy_from(span.first(3)), "overlap");
}

TEST(Subspan, KeepsItsPlaceAndItsGpu) {
  std::array<int, 5> memory{};
  const DeviceSpan<const int> part = pretend(memory).subspan(1, 4).first(2);
  EXPECT_EQ(part.data(), &memory[1]);
  EXPECT_EQ(part.size(), 2);
  EXPECT_EQ(part.device(), 3);
  EXPECT_TRUE(pretend(memory).subspan(5, 0).empty());
}

TEST(Subspan, NeverReachesOutside) {
  std::array<int, 5> memory{};
  PERDIX_EXPECT_ERROR(pretend(memory).subspan(2, 4), "4 elements at offset 2 does not fit in a span of 5");
  EXPECT_THROW(pretend(memory).subspan(6, 0), Error);
  EXPECT_THROW(pretend(memory).subspan(2, SIZE_MAX), Error);
  EXPECT_THROW(pretend(memory).subspan(SIZE_MAX, 2), Error);
  EXPECT_THROW(pretend(memory).first(6), Error);
}

TEST(Narrowing, IntegersAtTheLimitsOfTheirParameterPass) {
  EXPECT_NO_THROW(pass_as<std::int8_t>(-128));
  EXPECT_NO_THROW(pass_as<std::uint8_t>(255));
  EXPECT_NO_THROW(pass_as<int>(std::size_t{2147483647}));
  EXPECT_NO_THROW(pass_as<std::uint64_t>(UINT64_MAX));
  EXPECT_NO_THROW(pass_as<bool>(1));
  EXPECT_NO_THROW(pass_as<float>(16777216));
  EXPECT_NO_THROW(pass_as<double>(INT64_MIN));
}

TEST(Narrowing, AnIntegerThatDoesNotFitIsAnError) {
  enum { kLarge = 300 };
  EXPECT_THROW(pass_as<std::int8_t>(-129), Error);
  EXPECT_THROW(pass_as<std::uint8_t>(256), Error);
  EXPECT_THROW(pass_as<char>(kLarge), Error);
  EXPECT_THROW(pass_as<int>(2147483648U), Error);
  EXPECT_THROW(pass_as<std::size_t>(-1), Error);
  EXPECT_THROW(pass_as<std::int64_t>(UINT64_MAX), Error);
  EXPECT_THROW(pass_as<bool>(2), Error);
  EXPECT_THROW(pass_as<float>(16777217), Error);
  EXPECT_THROW(pass_as<double>(UINT64_MAX), Error);
}

TEST(Narrowing, TheErrorNamesTheArgumentItsValueAndItsParameter) {
  PERDIX_EXPECT_ERROR(launch(takes<int, std::uint16_t>, {}, 1, 70000),
                      "argument 2 is 70000, which does not fit its 16-bit unsigned parameter");
}

TEST(Narrowing, AShapeThatDoesNotFitIsAnError) {
  constexpr std::size_t kHuge = std::size_t{1} << 32;
  PERDIX_EXPECT_ERROR(launch(takes<>, {.grid = kHuge}), "dimension of 4294967296");
  PERDIX_EXPECT_ERROR(launch(takes<>, {.grid = {1, 1, -1}}), "dimension of -1");
  PERDIX_EXPECT_ERROR(launch(takes<>, {.block = {1, kHuge + 1}}), "dimension of 4294967297");
  PERDIX_EXPECT_ERROR(launch(takes<>, {.shared_bytes = kHuge}), "shared memory size of 4294967296");
}

TEST(CudaLibrary, AnEmptyImageIsAnError) { PERDIX_EXPECT_ERROR(CudaLibrary(""), "empty image"); }

}  // namespace
}  // namespace perdix
