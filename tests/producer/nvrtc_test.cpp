// What the compiler makes of the device headers. It needs no GPU.
#include <gmock/gmock.h>
#include <nvrtc.h>

#include <string>
#include <vector>

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Compiled {
  std::string log;
  std::string ptx;  // Empty if it failed.
};

Compiled compile(const std::string& body, std::vector<const char*> options) {
  const std::string source = R"(
    #include <perdix/printf.hpp>
    #include <perdix/token_writer.hpp>
    extern "C" __global__ void greet(perdix::Writer out, perdix::TokenWriter tokens,
                                     const char* text, int length) {)" +
                             body + "}";
  nvrtcProgram program = nullptr;
  EXPECT_EQ(nvrtcCreateProgram(&program, source.c_str(), "greet.cu", 0, nullptr, nullptr), NVRTC_SUCCESS);
  options.insert(options.end(), {"-std=c++20", "-I" PERDIX_INCLUDE});
  const nvrtcResult result = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  const auto fetch = [&](auto get_size, auto get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::vector<char> text(size + 1);
    get(program, text.data());
    return std::string(text.data());
  };
  Compiled compiled{fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog)};
  if (result == NVRTC_SUCCESS) compiled.ptx = fetch(nvrtcGetPTXSize, nvrtcGetPTX);
  nvrtcDestroyProgram(&program);
  return compiled;
}

// 1,024 threads leave each 64 registers. weight_test.cpp has the closer limits, from nvcc.
TEST(Nvrtc, CompilesTheWritersWithNoOtherHeadersForTheLargestBlock) {
  for (const char* architecture : {"-arch=sm_75", "-arch=sm_90"}) {
    for (const char* body : {"out.with(perdix::Level::error).write(text + threadIdx.x, length);",
                             R"(PERDIX_ERROR(out, "%s %d %f\n", text, length, 0.5F); tokens.emit(0, length);)"}) {
      const std::string log = compile(body, {architecture, "--ptxas-options=-v"}).log;
      ASSERT_THAT(log, HasSubstr("Used "));
      EXPECT_THAT(log, Not(HasSubstr("warning")));
      EXPECT_LE(std::stoi(log.substr(log.find("Used ") + 5)), 64) << architecture << body;
    }
  }
}

TEST(Nvrtc, AFormatThatDoesNotMatchItsArgumentsIsAnError) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {R"("%n", &length)", "unsupported conversion"},
      {R"("%5000d", 1)", "at most 4096"},
      {R"("%d %d", 1)", "needs more arguments"},
      {R"("%d", 1, 2)", "more arguments than the format takes"},
      {R"("%d", 1L)", "take an integer of up to 32 bits"},
      {R"("%*d", 1.0, 1)", "take an integer of up to 32 bits"},
      {R"("%zu", 1)", "take an integer of 64 bits"},
      {R"("%f", 1)", "take a float"},
      {R"("%s", &length)", "takes a pointer to char"},
      {R"("%p", 1)", "takes a pointer"},
      {"text", "error"},
  };
  for (const auto& [arguments, message] : cases) {
    const Compiled compiled = compile(std::string("PERDIX_PRINTF(out, ") + arguments + ");", {});
    EXPECT_EQ(compiled.ptx, "") << arguments;
    EXPECT_THAT(compiled.log, HasSubstr(message)) << arguments;
  }
}

TEST(Nvrtc, ALevelBelowTheLowestCompilesToNothing) {
  const char* body = R"(PERDIX_DEBUG(out, "%d\n", length);)";
  EXPECT_THAT(compile(body, {"-DPERDIX_LOWEST_LEVEL=debug"}).ptx, HasSubstr("atom"));
  EXPECT_THAT(compile(body, {"-DPERDIX_LOWEST_LEVEL=info"}).ptx,
              testing::AllOf(HasSubstr("greet"), Not(HasSubstr("atom"))));
}

}  // namespace
}  // namespace perdix::test
