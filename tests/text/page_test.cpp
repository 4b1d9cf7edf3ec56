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

std::string transcript_of(std::string_view bytes) {
  Transcript transcript;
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
