#include "text/escape_parser.hpp"

#include <gtest/gtest.h>

#include "text/samples.hpp"

namespace perdix::text {
namespace {

// Writes text as it is, a control as `^J`, and a sequence as `<marker|parameters|intermediates|command>`.
struct Recorder final : EscapeParser::Handler {
  void on_text(std::string_view utf8) override { log += utf8; }
  void on_control(char control) override { log += {'^', static_cast<char>(control + '@')}; }
  void on_sequence(const ControlSequence& sequence) override {
    log += '<';
    if (sequence.marker != 0) log += sequence.marker;
    log.append("|").append(sequence.parameters).append("|").append(sequence.intermediates);
    log += {'|', sequence.command, '>'};
  }

  std::string log;
};

std::string parsed(const std::vector<std::string_view>& pieces) {
  EscapeParser parser;
  Recorder recorder;
  for (const std::string_view piece : pieces) parser.feed(piece, recorder);
  parser.finish(recorder);
  return recorder.log;
}

TEST(EscapeParser, SplitsASequenceIntoItsFields) {
  EXPECT_EQ(parsed({"a\x1b[1;4:3mb\x1b[?2026$p\x1b[K\n"}), "a<|1;4:3||m>b<?|2026|$|p><|||K>^J");
}

TEST(EscapeParser, MalformedSequenceIsConsumedUnreported) { EXPECT_EQ(parsed({"a\x1b[1?2mb\x1b[ 1mc"}), "abc"); }

TEST(EscapeParser, EscapesAndStringsLeaveNoText) {
  EXPECT_EQ(parsed({"1\x1b(B2\x1b=3\x1b]0;tïtle\a4\x1b]8;;url\x1b\\5"}), "12345");
  EXPECT_EQ(parsed({"1\x1bPq\a#\x1b\\2\x1b_G\x1b\\3\x1b^pm\x1b\\4\x1bXsos\x1b\\5"}), "12345");
}

TEST(EscapeParser, C1ControlsInUtf8AreEscapes) {
  EXPECT_EQ(parsed({"\u009B31mx\u009D0;title\u009Cy\u0085z\u00A9"}), "<|31||m>xyz©");
}

TEST(EscapeParser, CancelAndSubstituteAbandonAnEscape) { EXPECT_EQ(parsed({"\x1b[3\x18m\x1b]0;\x1At"}), "mt"); }

TEST(EscapeParser, ControlInsideASequenceTakesEffect) { EXPECT_EQ(parsed({"\x1b[3\b1m"}), "^H<|31||m>"); }

TEST(EscapeParser, CutEscapeCostsNothingOfTheNextLine) {
  for (const std::string_view cut : {"\x1b", "\x1b(", "\x1b[3", "\x1b]0;title", "\x1bPdata"}) {
    EXPECT_EQ(parsed({cut, "\nnext"}), "^Jnext");
  }
}

TEST(EscapeParser, EndlessEscapeGivesWayToText) {
  EXPECT_EQ(parsed({"\x1b]", std::string(kMaxControlStringBytes, 'x'), "text"}), "text");
  EXPECT_EQ(parsed({"\x1b[", std::string(kMaxSequenceBytes + 1, '1'), "text"}), "text");
  EXPECT_EQ(parsed({"\x1b[日本"}), "日本");
}

TEST(EscapeParser, AnImageOrALongYankLeavesNoText) {
  const std::string data(3 << 20, 'A');
  for (const std::string_view start : {"\x1bPq", "\x1b_Gf=100;", "\x1b]52;c;", "\x1b]1337;File=inline=1:"}) {
    EXPECT_EQ(parsed({"1", start, data, "\x1b\\2"}), "12");
  }
}

TEST(EscapeParser, AYankGoesOnPastANewlineOnlyWhileBase64Follows) {
  EXPECT_EQ(parsed({"1\x1b]52;c;aGVs\r\nbG8=\r\n\a2"}), "12");
  EXPECT_EQ(parsed({"\x1b]52;c;aGVs\n$ ls\n"}), "$ ls^J");
}

TEST(EscapeParser, HugeNumberSaturates) { EXPECT_EQ(leading_number("99999999999999999999999;1"), 65535U); }

TEST(EscapeParser, ResultDoesNotDependOnSplits) {
  std::mt19937 random(2);
  for (int i = 0; i < 1000; ++i) {
    const std::string bytes = test::hostile_bytes(random, 60);
    ASSERT_EQ(parsed(test::random_split(random, bytes)), parsed({bytes}));
  }
}

}  // namespace
}  // namespace perdix::text
