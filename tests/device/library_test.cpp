#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "device/fixture.hpp"

// Embeds loaded_kernel.cu, compiled to this format, as perdix_FORMAT with its length in perdix_FORMAT_size.
// clang-format off
#define PERDIX_EMBED(format)                                    \
  asm(".pushsection .rodata\n"                                  \
      "perdix_" #format ":\n"                                   \
      ".incbin \"" PERDIX_LOADED_IMAGE "." #format "\"\n"       \
      "1: .balign 4\n"                                          \
      "perdix_" #format "_size: .int 1b - perdix_" #format "\n" \
      ".popsection");                                           \
  extern "C" const char perdix_##format[];                      \
  extern "C" const std::uint32_t perdix_##format##_size
// clang-format on
PERDIX_EMBED(fatbin);  // NOLINT(portability-no-decoder): C++20 has no #embed.
PERDIX_EMBED(cubin);   // NOLINT(portability-no-decoder)

namespace perdix {
namespace {

using Library = test::GpuTest;
using Store = void(int*, int);

constexpr std::string_view kPtx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry store(.param .u64 out, .param .u32 value) {
  .reg .b32 %lane, %word;
  .reg .b64 %address;
  ld.param.u64 %address, [out];
  ld.param.u32 %word, [value];
  mov.u32 %lane, %tid.x;
  mad.wide.u32 %address, %lane, 4, %address;
  st.u32 [%address], %word;
  ret;
}

.visible .entry nothing() { ret; }
)";

/// The library is gone before the launch: the kernel alone must keep it loaded.
void expect_store_runs(std::string_view image) {
  const auto store = CudaLibrary(std::string(image)).kernel<Store>("store");
  auto out = DeviceBuffer<int>::zeros(3);
  launch(store, {.block = 2}, out.data(), std::int64_t{-7});
  EXPECT_EQ(out.span().to_vector(), (std::vector{-7, -7, 0}));
}

TEST_F(Library, RunsAKernelFromPtx) { expect_store_runs(kPtx); }

TEST_F(Library, RunsAKernelFromAFatbin) { expect_store_runs({perdix_fatbin, perdix_fatbin_size}); }

TEST_F(Library, RunsACubinOnItsArchitectureAndRefusesItElsewhere) {
  const std::string_view cubin(perdix_cubin, perdix_cubin_size);
  int major = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), cudaSuccess);
  if (major == 9) {
    expect_store_runs(cubin);
  } else {
    EXPECT_THROW(CudaLibrary(cubin).kernel<Store>("store"), CudaError);
  }
}

TEST_F(Library, PtxNeedsNoTerminatingZero) {
  const std::string followed = std::string(kPtx) + "not PTX";
  expect_store_runs(std::string_view(followed).substr(0, kPtx.size()));
}

TEST_F(Library, ASignatureMustMatchTheKernelsParameters) {
  const CudaLibrary library(kPtx);
  PERDIX_EXPECT_ERROR(library.kernel<void(int*, std::int64_t)>("store"),
                      "'store' has parameters of (8, 4) bytes, but the signature given has parameters of (8, 8) bytes");
  EXPECT_THROW(library.kernel<void(int*)>("store"), Error);
  EXPECT_THROW(library.kernel<void(int*, int, int)>("store"), Error);
  PERDIX_EXPECT_ERROR(library.kernel<void(int)>("nothing"), "'nothing' has no parameters");
  EXPECT_NO_THROW(library.kernel<void()>("nothing"));
}

TEST_F(Library, AMissingKernelIsNamed) {
  PERDIX_EXPECT_ERROR(CudaLibrary(kPtx).kernel<Store>("stroe"), "cudaLibraryGetKernel for 'stroe' failed");
}

TEST_F(Library, BrokenCodeIsAnErrorBeforeAnyLaunch) {
  EXPECT_THROW(CudaLibrary(std::string(kPtx) + "not PTX").kernel<Store>("store"), CudaError);
}

TEST_F(Library, LaunchesAreCheckedLikeThoseOfCompiledKernels) {
  const auto store = CudaLibrary(kPtx).kernel<Store>("store");
  auto out = DeviceBuffer<int>::zeros(1);
  PERDIX_EXPECT_ERROR(launch(store, {}, out.data(), 2147483648U), "argument 2 is 2147483648");
  launch(store, {.grid = 0}, out.data(), 1);
  EXPECT_EQ(out.span().to_vector(), std::vector{0});
}

}  // namespace
}  // namespace perdix
