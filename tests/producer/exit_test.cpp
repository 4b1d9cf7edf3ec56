// Exits while a real kernel runs. The programs of each test run side by side, since they mostly wait.
#include <gmock/gmock.h>

#include <array>
#include <csignal>
#include <deque>

#include "support/gpu.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

class UnsanitizedExit : public Sandbox {
 protected:
  static constexpr std::array kShapes{"local", "static", "exit",          "device",
                                      "c",     "global", "global-static", "global-before-main"};
  static constexpr const char* kWaiting =
      "perdix: waiting for kernels to finish before the exit; Ctrl-C ends the wait\n";
  static constexpr const char* kGivenUp = "perdix: some output may be missing: kernels were still running\n";

  void SetUp() override { PERDIX_REQUIRE_GPU(); }

  /// With standard error joined to standard output, so that it can be awaited.
  static std::deque<Process> start_all(const std::string& seconds, const std::string& patience,
                                       const std::string& status) {
    std::deque<Process> programs;
    for (const char* shape : kShapes) {
      programs.emplace_back(std::vector<std::string>{"sh", "-c", R"(exec "$0" "$@" 2>&1)",
                                                     os::this_program().parent_path() / "exit-scenario", shape, seconds,
                                                     patience, status});
    }
    return programs;
  }

  static void expect_given_up(const char* shape) {
    EXPECT_EQ(raw(shape), "before\n") << shape;
    EXPECT_THAT(listing(shape).at("reason"), HasSubstr("closed while kernels were still running")) << shape;
  }
};

TEST_F(UnsanitizedExit, AKernelThatRunsFor13SecondsLosesNoLine) {
  std::deque<Process> programs = start_all("13", "10000", "0");
  for (std::size_t i = 0; i < kShapes.size(); ++i) {
    const Outcome outcome = programs[i].finish();
    EXPECT_EQ(outcome.status, 0) << kShapes[i];
    EXPECT_EQ(outcome.out, kWaiting) << kShapes[i];
    EXPECT_EQ(raw(kShapes[i]), "before\nafter\n") << kShapes[i];
    EXPECT_EQ(listing(kShapes[i]).at("state"), "ended") << kShapes[i];
    EXPECT_FALSE(listing(kShapes[i]).contains("reason")) << kShapes[i];
  }
}

// In these two the kernel outlasts the test's deadline.
TEST_F(UnsanitizedExit, AHungKernelDoesNotKeepAFailingProgramAlive) {
  std::deque<Process> programs = start_all("50", "1000", "3");
  for (std::size_t i = 0; i < kShapes.size(); ++i) {
    const Outcome outcome = programs[i].finish();
    EXPECT_EQ(outcome.status, 3) << kShapes[i];
    EXPECT_EQ(outcome.out, kGivenUp) << kShapes[i];
    expect_given_up(kShapes[i]);
  }
}

TEST_F(UnsanitizedExit, CtrlCEndsTheWait) {
  std::deque<Process> programs = start_all("50", "1000", "0");
  for (std::size_t i = 0; i < kShapes.size(); ++i) {
    programs[i].await(kWaiting);
    programs[i].signal(SIGINT);
  }
  for (std::size_t i = 0; i < kShapes.size(); ++i) {
    const Outcome outcome = programs[i].finish();
    EXPECT_EQ(outcome.status, 128 + SIGINT) << kShapes[i];
    EXPECT_EQ(outcome.out, std::string(kWaiting) + kGivenUp) << kShapes[i];
    expect_given_up(kShapes[i]);
  }
}

}  // namespace
}  // namespace perdix::test
