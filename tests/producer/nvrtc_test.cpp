#include <gtest/gtest.h>
#include <nvrtc.h>

#include <array>
#include <string>

namespace perdix::test {
namespace {

constexpr const char* kKernel = R"(
#include <perdix/writer.hpp>
extern "C" __global__ void __launch_bounds__(1024) greet(perdix::Writer out, const char* text, int length) {
  out.with(perdix::Level::error).write(text + threadIdx.x, length);
}
)";

// Compiling needs no GPU. 1,024 threads leave each 64 registers, and the writer should fit those without spilling.
TEST(Nvrtc, CompilesTheWriterWithNoOtherHeadersForTheLargestBlock) {
  for (const char* architecture : {"-arch=sm_75", "-arch=sm_90"}) {
    nvrtcProgram program = nullptr;
    ASSERT_EQ(nvrtcCreateProgram(&program, kKernel, "greet.cu", 0, nullptr, nullptr), NVRTC_SUCCESS);
    const std::array<const char*, 4> options{"-std=c++20", "-I" PERDIX_INCLUDE, "--ptxas-options=--warn-on-spills",
                                             architecture};
    const nvrtcResult result = nvrtcCompileProgram(program, options.size(), options.data());
    std::size_t size = 0;
    nvrtcGetProgramLogSize(program, &size);
    std::string log(size, '\0');
    nvrtcGetProgramLog(program, log.data());
    nvrtcDestroyProgram(&program);
    EXPECT_EQ(result, NVRTC_SUCCESS) << architecture;
    EXPECT_STREQ(log.c_str(), "") << architecture;
  }
}

}  // namespace
}  // namespace perdix::test
