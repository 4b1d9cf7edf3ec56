#include "text/page.hpp"

#include <gtest/gtest.h>

#include "text/line_builder.hpp"
#include "text/samples.hpp"

namespace perdix::text {
namespace {

using namespace std::chrono_literals;
using test::repeat;

struct Transcript {
  std::string text;
  Page page{[this](const Page::Settled& line) { text.append(line.text).append(line.continues ? "" : "\n"); }};
  LineBuilder builder{page};
};

std::string transcript_of(std::string_view bytes, int columns = 0) {
  Transcript transcript;
  transcript.builder.set_columns(columns);
  transcript.builder.feed(bytes);
  transcript.builder.finish();
  return transcript.text;
}

TEST(Page, VerticalMovesKeepTheColumnAndLineMovesDoNot) {
  EXPECT_EQ(transcript_of("abc\nd\x1b[AX\x1b[BY"), "aXc\nd Y\n");
  EXPECT_EQ(transcript_of("abc\nde\x1b[FX\x1b[EY"), "Xbc\nYe\n");
}

TEST(Page, EraseBelowRedrawsButClearingTheScreenKeepsAll) {
  EXPECT_EQ(transcript_of("a\nb\nc\n\x1b[2A\x1b[Jd\n"), "a\nd\n");
  EXPECT_EQ(transcript_of("a\n\n\x1b[H\x1b[2Jb\n\n"), "a\n\nb\n\n");
}

TEST(Page, CursorUpReachesTwoHundredLinesAndLosesNothingBeyond) {
  const std::string between = repeat("x\n", 199);
  EXPECT_EQ(transcript_of("old\n" + between + "\x1b[200Anew"), "new\n" + between);
  EXPECT_EQ(transcript_of("old\ny\n" + between + "\x1b[201Anew\r\x1b[201Bend"), "old\nnew\ny\n" + between + "end\n");
  EXPECT_EQ(transcript_of("a\n" + repeat("\x1b[65535A", 1000) + "b"), "b\na\n");
}

TEST(Page, MovesCountTheRowsOfAWrappedLine) {
  EXPECT_EQ(transcript_of("kept\r\n0123456789abc\x1b[A\rX\r\nY\r\nnext", 10), "kept\nX123456789Ybc\nnext\n");
  EXPECT_EQ(transcript_of("kept\r\n0123456789abc\r\n\x1b[2AX\x1b[B\x1b[3GY\x1b[9DZ", 10), "kept\nX123456789ZbY\n");
  EXPECT_EQ(transcript_of("012345678日本\rX", 10), "012345678X 本\n");
}

TEST(Page, AFullRowWrapsOnlyWhenMoreTextComes) {
  EXPECT_EQ(transcript_of("0123456789\rX\r\nnext", 10), "X123456789\nnext\n");
  EXPECT_EQ(transcript_of("0123456789 \r\x1b[Kabc", 10), "0123456789abc\n");
}

TEST(Page, ErasingARowsEndUnwrapsItAndWrappingJoinsTheRowBelow) {
  EXPECT_EQ(transcript_of("0123456789abc\x1b[A\rls\x1b[K\r\n\x1b[K\x1b[A\r\nout", 10), "ls\nout\n");
  EXPECT_EQ(transcript_of("0123456789abc\r\n" + repeat("\x1b[2A\x1b[2K9876543210ABC\r\n", 3), 10), "9876543210ABC\n");
  EXPECT_EQ(transcript_of("kept\r\n0123456789abc\x1b[2K\x1b[A\x1b[2K\x1b[Gnew", 10), "kept\nnew\n");
}

TEST(Page, AStatusLineIsLeftOutButOtherTextAfterASaveIsKept) {
  EXPECT_EQ(transcript_of("one\r\ntw\0337\x1b[40;0f\x1b[42m46%\x1b[K\0338o\r\n"), "one\ntwo\n");
  EXPECT_EQ(transcript_of("a\0337\x1b[9;1Hb\r\nc\0338d"), "a\nb\nc\nd\n");
  EXPECT_EQ(transcript_of("a\0337\x1b[9;1Hnever restored"), "a\nnever restored\n");
  EXPECT_EQ(transcript_of("a 0\r\nb\x1b[s\x1b[A\ra 1\x1b[uc"), "a 1\nbc\n");
}

TEST(Page, AMessageThatIsScrolledInBetweenMarginsIsALineOfItsOwn) {
  EXPECT_EQ(transcript_of(repeat("\x1b[1;37r\x1b[37;1H\r\nmessage\x1b[r\x1b[38;1H\x1b[K> type", 2), 80),
            "\nmessage\n> type\nmessage\n> type\n");
}

TEST(Page, AnOrdinaryLineRestsAQuarterOfASecondAndARevisitedOneFive) {
  Transcript transcript;
  const Page::Time start;
  const auto shown_after = [&](std::chrono::milliseconds time) {
    transcript.page.settle_rested(start + time);
    return transcript.text;
  };
  transcript.page.begin_turn(1, start);
  transcript.builder.feed("log\nbar 0\n\x1b[Abar 1\n");
  EXPECT_EQ(shown_after(249ms), "");
  EXPECT_EQ(shown_after(250ms), "log\n");
  transcript.page.begin_turn(2, start + 4s);
  transcript.builder.feed("\x1b[Abar 2\nprompt");
  EXPECT_EQ(shown_after(8999ms), "log\n");
  EXPECT_EQ(shown_after(9s), "log\nbar 2\n");
  EXPECT_EQ(shown_after(1h), "log\nbar 2\n");
}

}  // namespace
}  // namespace perdix::text
