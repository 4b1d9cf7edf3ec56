#include "text/line_builder.hpp"

#include <gtest/gtest.h>

#include "text/samples.hpp"

namespace perdix::text {
namespace {

using Lines = std::vector<std::string>;
using test::repeat;

Lines lines_of_pieces(const std::vector<std::string_view>& pieces) {
  Lines lines;
  LineBuilder builder(
      [&](const Line& line, Level) { line.append_to(lines.emplace_back(), {.styled = true, .keep_tabs = true}, {}); });
  for (const std::string_view piece : pieces) builder.feed(piece);
  builder.finish();
  return lines;
}

Lines lines_of(std::string_view bytes) { return lines_of_pieces({bytes}); }

TEST(LineBuilder, LfCrlfAndTheEndFinishLines) {
  EXPECT_EQ(lines_of("a\nb\r\n\r\nc\r\r\nd"), (Lines{"a", "b", "", "c", "d"}));
  EXPECT_EQ(lines_of("a\n\x1b[0m"), Lines{"a"});
}

TEST(LineBuilder, OnlyALeadingByteOrderMarkIsDropped) {
  EXPECT_EQ(lines_of_pieces({"\xEF", "\xBB\xBFx\uFEFFy"}), Lines{"x\uFEFFy"});
}

TEST(LineBuilder, TabsAndTrailingSpacesSurvive) { EXPECT_EQ(lines_of("\ta\t\t日\t  \n"), Lines{"\ta\t\t日\t  "}); }

TEST(LineBuilder, TabErasesNothingAndCanBeDrawnOver) {
  EXPECT_EQ(lines_of("0123456789\r\tx"), Lines{"01234567x9"});
  EXPECT_EQ(lines_of("a\tb\x1b[4Gx"), Lines{"a  x\tb"});
}

TEST(LineBuilder, BarRedrawnTenThousandTimesIsOneLine) {
  std::string bytes;
  for (int step = 1; step <= 10000; ++step) bytes += "\r█ " + std::to_string(step) + "/10000";
  EXPECT_EQ(lines_of(bytes + "\n"), Lines{"█ 10000/10000"});
}

TEST(LineBuilder, ReturnsBackspacesAndMovesRedraw) {
  EXPECT_EQ(lines_of("hello\rJ"), Lines{"Jello"});
  EXPECT_EQ(lines_of("ab\b\b\b\bX"), Lines{"Xb"});
  EXPECT_EQ(lines_of("a\x1b[3Cb\x1b[99DX\x1b[3GY\x1b[CZ"), Lines{"X Y Z"});
}

TEST(LineBuilder, EraseInLineHasItsThreeMeanings) {
  EXPECT_EQ(lines_of("uvwxyz\x1b[3G\x1b[K"), Lines{"uv"});
  EXPECT_EQ(lines_of("uvwxyz\x1b[3G\x1b[1K"), Lines{"   xyz"});
  EXPECT_EQ(lines_of("uvwxyz\x1b[3G\x1b[2K!"), Lines{"  !"});
}

TEST(LineBuilder, ColourIsClosedAtEachLineEndAndReopened) {
  EXPECT_EQ(lines_of("a\x1b[31mb\nc\x1b[1md\x1b[m\ne"),
            (Lines{"a\x1b[31mb\x1b[0m", "\x1b[31mc\x1b[0;1;31md\x1b[0m", "e"}));
}

TEST(LineBuilder, EveryFormOfColourAndAttributeIsKept) {
  const std::pair<std::string, std::string> cases[] = {
      {"97;104", "97;104"},
      {"38;5;208;48;2;1;2;3", "38;5;208;48;2;1;2;3"},
      {"38:5:208;1", "1;38;5;208"},
      {"38:2::10:20:30", "38;2;10;20;30"},
      {"48:2:10:20:30", "48;2;10;20;30"},
      {"4:3;58;2;1;2;3", "4:3;58:2::1:2:3"},
      {"1;2;3;5;7;8;9;53;4", "1;2;3;5;7;8;9;53;4"},
      {"1;2;3;4;41;22;24;49", "3"},
      {"31;;4", "4"},
      {repeat("1;", 40) + "32", "1;32"},
  };
  for (const auto& [given, shown] : cases) {
    EXPECT_EQ(lines_of("\x1b[" + given + "mx"), Lines{"\x1b[" + shown + "mx\x1b[0m"});
  }
}

TEST(LineBuilder, WideCharacterTakesTwoColumnsAndIsNeverHalved) {
  EXPECT_EQ(lines_of("日本語\rxy"), Lines{"xy本語"});
  EXPECT_EQ(lines_of("日本語\rx"), Lines{"x 本語"});
  EXPECT_EQ(lines_of("日本語\x1b[2G🙂"), Lines{" 🙂 語"});
  EXPECT_EQ(lines_of("日本\b\x1b[K"), Lines{"日 "});
}

TEST(LineBuilder, MarksStayAndGoWithTheirCharacter) {
  EXPECT_EQ(lines_of("e\u0301か\u3099z\x1b[4G!"), Lines{"e\u0301か\u3099!"});
  EXPECT_EQ(lines_of("e\u0301\ro\u0308"), Lines{"o\u0308"});
  EXPECT_EQ(lines_of("\u200Bx"), Lines{"\u200Bx"});
}

TEST(LineBuilder, MarksAndMovesAreBounded) {
  EXPECT_EQ(lines_of("e" + repeat("\u0301", 5000)), Lines{"e" + repeat("\u0301", kMaxMarkBytes / 2)});
  EXPECT_EQ(lines_of(repeat("\x1b[99999999C", 100) + "x"), Lines{repeat(" ", kMaxMoveColumn) + "x"});
}

TEST(LineBuilder, LinePastTheLimitIsBrokenWithNothingLost) {
  const std::string full(kMaxLineColumns, 'x');
  EXPECT_TRUE(lines_of(full + "\n") == Lines{full});
  EXPECT_TRUE(lines_of(full + full + "\tend") == (Lines{full, full, "\tend"}));
  EXPECT_TRUE(lines_of(full.substr(1) + "日") == (Lines{full.substr(1), "日"}));
}

TEST(LineBuilder, AnyBytesGiveOnlyTextAndColoursHoweverSplit) {
  std::mt19937 random(4);
  for (int i = 0; i < 1000; ++i) {
    const std::string bytes = test::hostile_bytes(random, 60);
    const Lines lines = lines_of(bytes);
    for (const std::string& line : lines) ASSERT_TRUE(test::holds_only(line, U"\t", U"m"));
    ASSERT_EQ(lines_of_pieces(test::random_split(random, bytes)), lines);
  }
}

}  // namespace
}  // namespace perdix::text
