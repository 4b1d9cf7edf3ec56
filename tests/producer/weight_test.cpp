// What a print costs the kernel that it stands in, as ptxas tells it. It needs no GPU.
#include <gmock/gmock.h>

#include <regex>

#include "support/process.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// What ptxas says of a file in this folder.
std::string compile(const std::string& file, const std::string& architecture, const std::string& option = "-O3") {
  const std::string root = PERDIX_ROOT;
  const Outcome nvcc = Process({PERDIX_NVCC, "-std=c++20", "-I" + root + "/include", "-cubin", "-o", "/dev/null",
                                "-Xptxas=-v", "-gencode=arch=compute_" + architecture + ",code=sm_" + architecture,
                                option, root + "/tests/producer/" + file})
                           .finish();
  EXPECT_EQ(nvcc.status, 0) << nvcc.err;
  return nvcc.err;
}

struct Weight {
  int stack;
  int registers;
};

Weight weight_of(const std::string& kernel, const std::string& log) {
  const std::regex report("properties for " + kernel + "\n *(\\d+) bytes stack frame.*\n.*Used (\\d+) registers");
  std::smatch found;
  if (!std::regex_search(log, found, report))
    throw std::runtime_error("ptxas tells nothing of " + kernel + ":\n" + log);
  return {std::stoi(found[1]), std::stoi(found[2])};
}

using Registers = testing::TestWithParam<const char*>;
INSTANTIATE_TEST_SUITE_P(, Registers, testing::Values("75", "80", "90", "100", "120"),
                         [](const auto& each) { return std::string("sm_") + each.param; });

TEST_P(Registers, OneCallTakes32OtherPrints40WithNoStackAndAnyPushFitsTheLargestBlock) {
  const std::string log = compile("weighed_kernels.cu", GetParam());
  for (const auto& [kernel, most] : {std::pair{"one_call", 32},
                                     {"one_renamed_call", 32},
                                     {"string", 40},
                                     {"literal", 40},
                                     {"bytes", 40},
                                     {"ten_calls", 40}}) {
    const Weight weight = weight_of(kernel, log);
    std::cout << kernel << ": " << weight.registers << " registers\n";
    EXPECT_LE(weight.registers, most) << kernel;
    EXPECT_EQ(weight.stack, 0) << kernel;
  }
  for (const char* kernel : {"push_64", "push_127", "push_4096"})
    EXPECT_LE(weight_of(kernel, log).registers, 64) << kernel;
}

TEST(Debugging, AKernelThatPrintsStillFitsTheLargestBlock) {
  const std::string log = compile("weighed_kernels.cu", "90", "-G");
  for (const char* kernel : {"one_call", "string", "bytes", "ten_calls"})
    EXPECT_LE(weight_of(kernel, log).registers, 64) << kernel;
}

TEST(Hopper, APrintLeavesWgmmaAndSetmaxnregAsTheyAre) {
  constexpr const char* kSerialized = "C7510";
  EXPECT_THAT(compile("hopper_scenario.cu", "90a", "-DPRINT=printf"), HasSubstr(kSerialized));
  const std::string log = compile("hopper_scenario.cu", "90a");
  EXPECT_THAT(log, Not(HasSubstr(kSerialized)));
  EXPECT_THAT(log, Not(HasSubstr("setmaxnreg")));  // It would be ignored, with a word of why.
  EXPECT_EQ(weight_of("products", log).stack, 0);
  EXPECT_EQ(weight_of("roles", log).registers, 168);  // Its share of a multiprocessor's, which the roles divide.
}

}  // namespace
}  // namespace perdix::test
