#include "text/last_line.hpp"

#include <gtest/gtest.h>

#include "text/samples.hpp"
#include "text/width.hpp"

namespace perdix::text {
namespace {

TEST(LastLine, IsTheLastThatIsNotBlank) {
  EXPECT_EQ(last_line("one\ntwo  \r\n \t\n\x1b[0m\n", 80), "two");
  EXPECT_EQ(last_line("one\nunfinished", 80), "unfinished");
  EXPECT_EQ(last_line("one\nspinner\r\x1b[K", 80), "one");
  EXPECT_EQ(last_line("\n\n", 80), "");
}

TEST(LastLine, IsTheFinalStateWithoutEscapesOrControls) {
  EXPECT_EQ(last_line("10%\r\x1b[32m99%\x1b[0m\a\tok\r", 80), "99%     ok");
}

TEST(LastLine, IsCutToItsColumns) { EXPECT_EQ(last_line("loss 日本語\n", 9), "loss 日…"); }

TEST(LastLine, LeavesOutCharactersCutAtEitherEnd) { EXPECT_EQ(last_line("\x9F\x99\x82ok\xF0\x9F", 80), "ok"); }

TEST(LastLine, AnyBytesGivePlainTextThatFits) {
  std::mt19937 random(5);
  for (int i = 0; i < 1000; ++i) {
    const std::size_t columns = random() % 20;
    const std::string line = last_line(test::hostile_bytes(random, 40), columns);
    ASSERT_TRUE(test::holds_only(line, U"", U""));
    ASSERT_LE(display_width(line), columns);
  }
}

}  // namespace
}  // namespace perdix::text
