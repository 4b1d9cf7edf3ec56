#include "overview/wording.hpp"

#include <gmock/gmock.h>

#include "overview/highlighter.hpp"

namespace perdix::overview {
namespace {

TEST(Wording, NumbersTakeAtMostFourColumns) {
  const std::pair<double, const char*> cases[] = {{0, "0"},        {0.2, "1"},        {999, "999"},
                                                  {999.6, "1.0k"}, {1234, "1.2k"},    {9960, "10k"},
                                                  {55e6, "55M"},   {999'600, "1.0M"}, {1.8e19, "18E"}};
  for (const auto& [number, text] : cases) EXPECT_EQ(short_number(number), text);
}

TEST(Wording, NamesJoinIntoRanges) {
  EXPECT_EQ(joined_names({"r/rank10", "r/rank0", "r/rank1", "r/rank2", "r/rank7", "r/rank9", "eval"}),
            "eval r/rank{0-2,7,9,10}");
  EXPECT_EQ(joined_names({"gpu0/log", "gpu1/log", "gpu2/log"}), "gpu{0-2}/log");
  EXPECT_EQ(joined_names({"07", "08", "09", "a1", "b2"}), "{07-09} a1 b2");
  EXPECT_EQ(joined_names({"x99999999999999999999", "x1"}), "x1 x99999999999999999999");
}

TEST(Wording, ALongNameKeepsBothEnds) {
  EXPECT_EQ(shortened("alpha/the/long/way/rank12", 12), "alph…/rank12");
  EXPECT_EQ(shortened("日本語日本語", 6), "日…語");
  EXPECT_EQ(shortened("abc", 1), "…");
}

TEST(Highlighter, KnowsTheUsualWordsAndGoodNews) {
  const Highlighter highlighter;
  for (const char* line : {"RuntimeError: CUDA out of memory", "Traceback (most recent call last):", "loss nan",
                           "a.cpp:3:1: error: no such thing", "10 failed, 3 passed", "errors: 0.5", "[FATAL] gone",
                           "warnings: 0 errors: 3", "error: 0 is no index", "read failed: 0 bytes came"}) {
    EXPECT_EQ(highlighter.concern(line, Level::info), Concern::error) << line;
  }
  for (const char* line : {"UserWarning: slow", "WARN disk", "0 errors, 2 warnings", "errors: 0 warnings: 2"}) {
    EXPECT_EQ(highlighter.concern(line, Level::info), Concern::warning) << line;
  }
  for (const char* line :
       {"0 errors, 0 warnings", "no errors", "failed=0 ok=3", "errors: 0", "terror in the nanny",
        "errors: 0 warnings: 0", "failed: 0  passed: 9", "result: 0 errors", "compiling error.cpp with -Werror"}) {
    EXPECT_EQ(highlighter.concern(line, Level::info), Concern::none) << line;
  }
}

TEST(Highlighter, ALevelOutranksWords) {
  const Highlighter highlighter({text::Regex("loss")});
  EXPECT_EQ(highlighter.concern("all is well", Level::error), Concern::error);
  EXPECT_EQ(highlighter.concern("retrying after an error", Level::warning), Concern::warning);
  EXPECT_EQ(highlighter.concern("error of the loss", Level::debug), Concern::marked);
}

TEST(Query, IsARegexOrElsePlainAndMindsCaseOnlyWithACapital) {
  EXPECT_TRUE(Query("rank[12]$").matches("RANK2"));
  EXPECT_FALSE(Query("Rank").matches("rank"));
  EXPECT_TRUE(Query("f(x[").matches("call f(x[0])"));
  EXPECT_EQ(Query("a*").find("béab").size(), 1);
}

}  // namespace
}  // namespace perdix::overview
