// Closing beside graph captures, in contexts from cuCtxCreate, and around resets. See context_scenario.cu.
#include <gmock/gmock.h>

#include <deque>

#include "support/gpu.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

class UnsanitizedContext : public Sandbox {
 protected:
  struct Result {
    std::string subject;
    std::string errors;
    std::string text;  // Of the stream, or what a queue's consumer got.
  };

  void SetUp() override { PERDIX_REQUIRE_GPU(); }

  /// Runs them side by side. Each has to succeed, and its stream to end with no complaint.
  static std::vector<Result> run(const std::string& scenario, const std::vector<std::string>& subjects) {
    std::deque<Process> programs;
    for (const std::string& subject : subjects) {
      programs.emplace_back(
          std::vector<std::string>{os::this_program().parent_path() / "context-scenario", scenario, subject});
    }
    std::vector<Result> results;
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      const Outcome outcome = programs[i].finish();
      EXPECT_EQ(outcome.status, 0) << subjects[i] << ": " << outcome.err;
      results.push_back({subjects[i], outcome.err, outcome.out});
      for (const Fields& stream : parse_json_lines(perdix({"ls", "--json", subjects[i]}).out)) {
        EXPECT_EQ(stream.at("state"), "ended") << subjects[i];
        EXPECT_FALSE(stream.contains("reason")) << subjects[i] << ": " << stream.at("reason");
        results.back().text = raw(subjects[i]);
      }
    }
    return results;
  }

  static void expect_text(const std::vector<Result>& results, const std::string& text) {
    for (const Result& result : results) {
      EXPECT_EQ(result.errors, "") << result.subject;
      EXPECT_EQ(result.text, text) << result.subject;
    }
  }

  static std::vector<std::string> all_that_close() {
    return {"stream", "flush", "producer", "device", "batch", "queue", "global"};
  }
};

TEST_F(UnsanitizedContext, ClosingSpoilsNoOtherThreadsCapture) { expect_text(run("capture", all_that_close()), "x"); }

TEST_F(UnsanitizedContext, ClosingManyStreamsSpoilsNoCaptureEither) { expect_text(run("often", {"log"}), "x"); }

TEST_F(UnsanitizedContext, OneFromCuCtxCreateIsServedAndNoOtherIsMade) {
  expect_text(run("created", all_that_close()), "x");
}

TEST_F(UnsanitizedContext, AStreamServesSeveralContextsOfOneGpu) { expect_text(run("contexts", {"log"}), "0\n1\n2\n"); }

TEST_F(UnsanitizedContext, ClosingAfterAResetLosesNothingAndMakesNoContext) {
  expect_text(run("close-after-reset", all_that_close()), "x");
}

TEST_F(UnsanitizedContext, LinesArriveAfterEachReset) {
  expect_text(run("resets", {"global", "stream", "device", "batch", "driver", "unwrapped"}), "0\n1\n2\n3\n");
}

TEST_F(UnsanitizedContext, PrintingWithNoGlobalStreamIsReportedOnce) {
  for (const Result& result : run("unserved", {"never", "before", "after", "created", "reset"})) {
    EXPECT_THAT(split_lines(result.errors), testing::ElementsAre(testing::HasSubstr("no perdix::GlobalStream")))
        << result.subject;
    EXPECT_EQ(result.text, result.subject == "before" || result.subject == "after" ? "1\n" : "") << result.subject;
  }
  expect_text(run("unserved", {"none"}), "");
}

}  // namespace
}  // namespace perdix::test
