#include "text/width.hpp"

#include <gtest/gtest.h>

namespace perdix::text {
namespace {

TEST(Width, CountsColumnsAsTerminalsDo) {
  EXPECT_EQ(display_width(""), 0U);
  EXPECT_EQ(display_width("café █"), 6U);
  EXPECT_EQ(display_width("日本🙂"), 6U);
  EXPECT_EQ(display_width("e\u0301\u200D"), 1U);
  EXPECT_EQ(display_width("\u1112\u1161\u11AB"), 2U);  // 한, decomposed.
  EXPECT_EQ(display_width("\u0915\u093E"), 2U);        // का: its vowel sign is a mark that takes a column.
}

TEST(Width, CutTextFitsWithItsEllipsis) {
  EXPECT_EQ(keep_start("rank3", 5), "rank3");
  EXPECT_EQ(keep_start("日本語", 4), "日…");
  EXPECT_EQ(keep_start("e\u0301xyz", 2), "e\u0301…");
  EXPECT_EQ(keep_start("rank3", 1), "…");
  EXPECT_EQ(keep_start("rank3", 0), "");
  EXPECT_EQ(keep_end("train/rank3", 6), "…rank3");
  EXPECT_EQ(keep_end("日本語", 4), "…語");
  EXPECT_EQ(keep_end("xye\u0301z", 2), "…z");
  EXPECT_EQ(keep_end("rank3", 1), "…");
}

}  // namespace
}  // namespace perdix::text
