#include "terminal/transcriber.hpp"

#include <gtest/gtest.h>

#include <sstream>

#include "terminal/screen_exercise.hpp"
#include "text/samples.hpp"
#include "text/width.hpp"

namespace perdix::terminal {
namespace {

using namespace std::chrono_literals;
using test::repeat;
using Lines = std::vector<std::string>;

/// In colours, and with no reach, as in a merged view.
Lines lines_of_pieces(const std::vector<std::string_view>& pieces) {
  Lines lines;
  const auto keep = [&](const Written& line) {
    line.cells.append_to(lines.emplace_back(), {.styled = true, .keep_tabs = true}, {0, line.columns});
  };
  Transcriber transcriber(keep, {.reach = 0});
  for (const std::string_view piece : pieces) transcriber.feed(piece);
  transcriber.finish();
  return lines;
}

Lines lines_of(std::string_view bytes) { return lines_of_pieces({bytes}); }

struct Plain {
  /// A size of 0 is a pipe's.
  explicit Plain(Size size = {}) { resize(size); }
  void resize(Size size) { transcriber.checkpoint({.columns = size.columns, .rows = size.rows}); }

  std::string text;
  Transcriber transcriber{[this](const Written& line) {
    line.append_text(text);
    if (!line.continues) text += '\n';
  }};
};

std::string transcript_of(std::string_view bytes, Size size = {}) {
  Plain plain(size);
  plain.transcriber.feed(bytes);
  plain.transcriber.finish();
  return plain.text;
}

TEST(OneLine, LfCrlfAndTheEndFinishLines) {
  EXPECT_EQ(lines_of("a\nb\r\n\r\nc\r\r\nd"), (Lines{"a", "b", "", "c", "d"}));
  EXPECT_EQ(lines_of("a\n\x1b[0m"), Lines{"a"});
}

TEST(OneLine, OnlyALeadingByteOrderMarkIsDropped) {
  EXPECT_EQ(lines_of_pieces({"\xEF", "\xBB\xBFx\uFEFFy"}), Lines{"x\uFEFFy"});
}

TEST(OneLine, TabsAndTrailingSpacesSurvive) { EXPECT_EQ(lines_of("\ta\t\t日\t  \n"), Lines{"\ta\t\t日\t  "}); }

TEST(OneLine, TabErasesNothingAndCanBeDrawnOver) {
  EXPECT_EQ(lines_of("0123456789\r\tx"), Lines{"01234567x9"});
  EXPECT_EQ(lines_of("a\tb\x1b[4Gx"), Lines{"a  x\tb"});
}

TEST(OneLine, BarRedrawnTenThousandTimesIsOneLine) {
  std::string bytes;
  for (int step = 1; step <= 10000; ++step) bytes += "\r█ " + std::to_string(step) + "/10000";
  EXPECT_EQ(lines_of(bytes + "\n"), Lines{"█ 10000/10000"});
}

TEST(OneLine, ReturnsBackspacesAndMovesRedraw) {
  EXPECT_EQ(lines_of("hello\rJ"), Lines{"Jello"});
  EXPECT_EQ(lines_of("ab\b\b\b\bX"), Lines{"Xb"});
  EXPECT_EQ(lines_of("a\x1b[3Cb\x1b[99DX\x1b[3GY\x1b[CZ"), Lines{"X Y Z"});
}

TEST(OneLine, EraseInLineHasItsThreeMeanings) {
  EXPECT_EQ(lines_of("uvwxyz\x1b[3G\x1b[K"), Lines{"uv"});
  EXPECT_EQ(lines_of("uvwxyz\x1b[3G\x1b[1K"), Lines{"   xyz"});
  EXPECT_EQ(lines_of("uvwxyz\x1b[3G\x1b[2K!"), Lines{"  !"});
}

TEST(OneLine, ColourIsClosedAtEachLineEndAndReopened) {
  EXPECT_EQ(lines_of("a\x1b[31mb\nc\x1b[1md\x1b[m\ne"),
            (Lines{"a\x1b[31mb\x1b[0m", "\x1b[31mc\x1b[0;1;31md\x1b[0m", "e"}));
}

TEST(OneLine, EveryFormOfColourAndAttributeIsKept) {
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

TEST(OneLine, WideCharacterTakesTwoColumnsAndIsNeverHalved) {
  EXPECT_EQ(lines_of("日本語\rxy"), Lines{"xy本語"});
  EXPECT_EQ(lines_of("日本語\rx"), Lines{"x 本語"});
  EXPECT_EQ(lines_of("日本語\x1b[2G🙂"), Lines{" 🙂 語"});
  EXPECT_EQ(lines_of("日本\b\x1b[K"), Lines{"日"});
}

TEST(OneLine, MarksStayAndGoWithTheirCharacter) {
  EXPECT_EQ(lines_of("e\u0301か\u3099z\x1b[4G!"), Lines{"e\u0301か\u3099!"});
  EXPECT_EQ(lines_of("e\u0301\ro\u0308"), Lines{"o\u0308"});
  EXPECT_EQ(lines_of("\u200Bx"), Lines{"\u200Bx"});
}

TEST(OneLine, MarksAndMovesAreBounded) {
  EXPECT_EQ(lines_of("e" + repeat("\u0301", 5000)), Lines{"e" + repeat("\u0301", text::kMaxMarkBytes / 2)});
  EXPECT_EQ(lines_of(repeat("\x1b[99999999C", 100) + "x"), Lines{repeat(" ", Screen::kMaxMoveColumn) + "x"});
}

TEST(OneLine, LinePastTheLimitIsBrokenWithNothingLost) {
  const std::string full(Screen::kEndless, 'x');
  EXPECT_TRUE(lines_of(full + "\n") == Lines{full});
  EXPECT_TRUE(lines_of(full + full + "\tend") == (Lines{full, full, "\tend"}));
  EXPECT_TRUE(lines_of(full.substr(1) + "日") == (Lines{full.substr(1), "日"}));
}

TEST(OneLine, AnyBytesGiveOnlyTextAndColoursHoweverSplit) {
  std::mt19937 random(4);
  for (int i = 0; i < 1000; ++i) {
    const std::string bytes = test::hostile_bytes(random, 60);
    const Lines lines = lines_of(bytes);
    for (const std::string& line : lines) ASSERT_TRUE(test::holds_only(line, U"\t", U"m"));
    ASSERT_EQ(lines_of_pieces(test::random_split(random, bytes)), lines);
  }
}

TEST(OneLine, AMoveToAnotherRowEndsIt) {
  EXPECT_EQ(lines_of("inner\x1b[A\rout\x1b[5;1Hthere\x1b[2Jx"), (Lines{"inner", "out", "there", "x"}));
}

TEST(Transcriber, VerticalMovesKeepTheColumnAndLineMovesDoNot) {
  EXPECT_EQ(transcript_of("abc\nd\x1b[AX\x1b[BY"), "aXc\nd Y\n");
  EXPECT_EQ(transcript_of("abc\nde\x1b[FX\x1b[EY"), "Xbc\nYe\n");
}

TEST(Transcriber, EraseBelowRedrawsButClearingTheScreenKeepsAll) {
  EXPECT_EQ(transcript_of("a\nb\nc\n\x1b[2A\x1b[Jd\n"), "a\nd\n");
  EXPECT_EQ(transcript_of("a\n\n\x1b[H\x1b[2Jb\n\n"), "a\n\nb\n\n");
}

TEST(Transcriber, CursorUpReachesTwoHundredLinesAndLosesNothingBeyond) {
  const std::string between = repeat("x\n", 199);
  EXPECT_EQ(transcript_of("old\n" + between + "\x1b[200Anew"), "new\n" + between);
  EXPECT_EQ(transcript_of("old\ny\n" + between + "\x1b[201Anew\r\x1b[201Bend"), "old\nnew\ny\n" + between + "end\n");
  EXPECT_EQ(transcript_of("a\n" + repeat("\x1b[65535A", 1000) + "b"), "b\na\n");
}

TEST(Transcriber, MovesCountTheRowsOfAWrappedLine) {
  EXPECT_EQ(transcript_of("kept\r\n0123456789abc\x1b[A\rX\r\nY\r\nnext", {10, 8}), "kept\nX123456789Ybc\nnext\n");
  EXPECT_EQ(transcript_of("kept\r\n0123456789abc\r\n\x1b[2AX\x1b[B\x1b[3GY\x1b[9DZ", {10, 8}), "kept\nX123456789ZbY\n");
  EXPECT_EQ(transcript_of("012345678日本\rX", {10, 8}), "012345678X 本\n");
}

TEST(Transcriber, AFullRowWrapsOnlyWhenMoreTextComes) {
  EXPECT_EQ(transcript_of("0123456789\rX\r\nnext", {10, 8}), "X123456789\nnext\n");
  EXPECT_EQ(transcript_of("0123456789 \r\x1b[Kabc", {10, 8}), "0123456789abc\n");
}

TEST(Transcriber, ErasingARowsEndUnwrapsItAndWrappingJoinsTheRowBelow) {
  EXPECT_EQ(transcript_of("0123456789abc\x1b[A\rls\x1b[K\r\n\x1b[K\x1b[A\r\nout", {10, 8}), "ls\nout\n");
  EXPECT_EQ(transcript_of("0123456789abc\r\n" + repeat("\x1b[2A\x1b[2K9876543210ABC\r\n", 3), {10, 8}),
            "9876543210ABC\n");
  EXPECT_EQ(transcript_of("kept\r\n0123456789abc\x1b[2K\x1b[A\x1b[2K\x1b[Gnew", {10, 8}), "kept\nnew\n");
}

TEST(Transcriber, ARowThatIsDrawnAnewNoLongerWraps) {
  const std::string wrapped = "0123456789abc\r\x1b[A";
  EXPECT_EQ(transcript_of(wrapped + "\x1b[10P$ cmd\r\nout\r\n", {10, 4}), "$ cmd\nout\n");
  EXPECT_EQ(transcript_of(wrapped + "9876543210\r\nout\r\n", {10, 4}), "9876543210\nout\n");
  EXPECT_EQ(transcript_of(wrapped + "\r\n\x1b[Kout\r\n", {10, 4}), "0123456789\nout\n");
  EXPECT_EQ(transcript_of(wrapped + "\x1b[P\x1b[10Gabc \r\n", {10, 4}), "123456789abc\n");
}

TEST(Transcriber, OutputThatIsDrawnOverAfterAResizeIsKept) {
  Plain plain({20, 5});
  plain.transcriber.feed("kept\r\n$ typed");
  plain.resize({30, 5});
  plain.transcriber.feed("\r\x1b[K\x1b[A$ typed again\r\n");
  plain.transcriber.finish();
  EXPECT_EQ(plain.text, "kept\n$ typed again\n");
}

TEST(Transcriber, AStatusLineIsLeftOutButOtherTextAfterASaveIsKept) {
  EXPECT_EQ(transcript_of("one\r\ntw\0337\x1b[40;0f\x1b[42m46%\x1b[K\0338o\r\n"), "one\ntwo\n");
  EXPECT_EQ(transcript_of("a\0337\x1b[9;1Hb\r\nc\0338d"), "a\nb\nc\nd\n");
  EXPECT_EQ(transcript_of("a\0337\x1b[9;1Hnever restored"), "a\nnever restored\n");
  EXPECT_EQ(transcript_of("a 0\r\nb\x1b[s\x1b[A\ra 1\x1b[uc"), "a 1\nbc\n");
}

TEST(Transcriber, FollowsEverySequenceThatEditsALine) {
  for (const Size size : {Size{}, Size{40, 5}}) {
    EXPECT_EQ(transcript_of("old/build/cache\x1b[11D\x1b[6P", size), "old/cache\n");
    EXPECT_EQ(transcript_of("old/cache\x1b[5D\x1b[4@tmp/", size), "old/tmp/cache\n");
    EXPECT_EQ(transcript_of("old/cache\r\x1b[4hvery \x1b[4l", size), "very old/cache\n");
    EXPECT_EQ(transcript_of("old/cache\r\x1b[4X", size), "    cache\n");
    EXPECT_EQ(transcript_of("=\x1b[4b>", size), "=====>\n");
    EXPECT_EQ(transcript_of("\x1b(0lqk\x1b(B", size), "┌─┐\n");
    EXPECT_EQ(transcript_of("a\r\nb\r\nc\x1b[A\x1b[M\x1b[Lnew\r\n", size), "a\nnew\nc\n");
    EXPECT_EQ(transcript_of("a\r\nb\x1bMX\x1b"
                            "EY",
                            size),
              "aX\nY\n");
  }
}

TEST(Transcriber, MovesAndClearsEndALine) {
  for (const Size size : {Size{}, Size{40, 5}}) {
    EXPECT_EQ(transcript_of("one\x1b[3;1Htwo\x1b[2J\x1b[Hthree\x1b"
                            "cfour",
                            size),
              "one\ntwo\nthree\nfour\n");
    EXPECT_EQ(transcript_of("$ vi\x1b[?1049h\x1b[Hfile\x1b[?1049l\r\n$", size).find("$ vi\nfile\n"), 0);
  }
}

TEST(Transcriber, KeepsEachVersionOfAPaintedLineAndNoMixtureOfTwo) {
  for (const Size size : {Size{}, Size{40, 5}}) {
    for (const std::string screen : {"", "\x1b[?1049h"}) {
      const std::string frames = "\x1b[Htitle\x1b[3;1Hloss 0.31 at step 7\x1b[3;8H29\x1b[3;19H8\x1b[3;8H11\x1b[3;19H9";
      EXPECT_EQ(transcript_of(screen + frames, size),
                "title\nloss 0.31 at step 7\nloss 0.29 at step 8\nloss 0.11 at step 9\n");
    }
  }
}

TEST(Transcriber, AFrameThatIsDrawnInTwoPassesIsOneVersion) {
  const std::string start = "\x1b[?1049h\x1b[?25l\x1b[Ha|b\r\nc|d\x1b[?25h";
  const std::string frame = "\x1b[1;1HA\x1b[2;1HC\x1b[1;3HB\x1b[2;3HD";
  EXPECT_EQ(transcript_of(start + "\x1b[?25l" + frame + "\x1b[?25h", {9, 3}), "a|b\nc|d\nA|B\nC|D\n");
  EXPECT_EQ(transcript_of(start + "\x1b[?2026h" + frame + "\x1b[?2026l", {9, 3}), "a|b\nc|d\nA|B\nC|D\n");
  Plain plain({9, 3});
  for (const std::string& record : Lines{start, "\x1b[?25l\x1b[HA", "\x1b[HX", "\x1b[HY"}) {
    plain.transcriber.feed(record);
    plain.transcriber.end_record();
  }
  EXPECT_EQ(plain.text, "a|b\nA|b\nX|b\n") << "a cursor that stays hidden hides no frames";
}

TEST(Transcriber, AFullScreenProgramsRowsJoinOnlyWhereTextWraps) {
  EXPECT_EQ(transcript_of("\x1b[?1049h│a  │bar  long line", {5, 5}), "│a  │\nbar\nlong line\n");
}

TEST(Transcriber, ARepaintRepeatsNothingThatStayedOnTheScreen) {
  std::string bytes = "\x1b[?1049h";
  for (const char* frame : {"a\r\nb\r\nbusy", "a\r\nb\r\nready", "b\r\nc\r\nbusy"})
    bytes += "\x1b[2J\x1b[H" + std::string(frame);
  EXPECT_EQ(transcript_of(bytes, {20, 4}), "a\nb\nbusy\nready\nc\nbusy\n");
}

TEST(Transcriber, AnAnswerThatGrowsBesideASpinnerComesWhole) {
  std::string bytes = "\x1b[?1049h\x1b[1;1HThe\x1b[3;1H|";
  int column = 4;
  for (const std::string word : {" answer", " is", " 42"}) {
    bytes += "\x1b[1;" + std::to_string(column) + "H" + word + "\x1b[3;1H-\x1b[3;1H|";
    column += static_cast<int>(word.size());
  }
  const std::string transcript = transcript_of(bytes, {30, 4});
  EXPECT_NE(transcript.find("The answer is 42\n"), std::string::npos);
  EXPECT_EQ(transcript.find("The answer is\n"), std::string::npos) << transcript;
}

TEST(Transcriber, ABarAfterAClearIsStillOneLine) {
  EXPECT_EQ(transcript_of("\x1b[H\x1b[2J10%\r20%\r30%\r\nok", {20, 4}), "30%\nok\n");
}

TEST(Transcriber, MessagesThatScrollBetweenMarginsAllComeInOrder) {
  std::string bytes;
  for (const std::string message : {"one", "two", "three", "four"}) {
    bytes += "\x1b[2;3r\x1b[3;1H\r\n" + message + "\x1b[r\x1b[4;1H\x1b[K> type";
  }
  std::string transcript = transcript_of("head" + bytes, {20, 4});
  std::erase(transcript, '\n');
  EXPECT_EQ(transcript, "headone> typetwothreefour");
}

TEST(Transcriber, AnEscapeAtTheBottomOfAJobsScreenKeepsItsStatusLineOutOfTheLog) {
  std::string bytes = "\n\0337\x1b[0;3r\0338\x1b[1A";
  for (const char* line : {"a", "b", "c", "d"}) {
    bytes.append(line).append("\r\n\0337\x1b[4;0fProgress ").append(line).append("\0338");
  }
  EXPECT_EQ(transcript_of(bytes + "\0337\x1b[0;4r\0338\x1b[J", {20, 4}), "a\nb\nc\nd\n");
}

TEST(Transcriber, ALineStaysOneThroughResizesAndHoweverFarItScrolls) {
  Plain plain({10, 3});
  const std::string line = repeat("0123456日", 20000) + "\tend";
  plain.transcriber.feed("first\r\n" + line.substr(0, 50));
  for (const Size size : {Size{4, 2}, Size{30, 9}, Size{7, 3}}) plain.resize(size);
  plain.transcriber.feed(line.substr(50) + "\r\nlast");
  plain.transcriber.finish();
  EXPECT_TRUE(plain.text == "first\n" + line + "\nlast\n");
}

TEST(Transcriber, FromTheMiddleOfAJobItIsExactOnceTheUnknownRowsHaveGone) {
  Plain plain;
  plain.transcriber.expect({.columns = 10, .rows = 4});
  plain.transcriber.feed("a 0\r\nb 0\r\n");
  plain.transcriber.checkpoint({.at = 900, .columns = 10, .rows = 4, .modes = "\x1b[4;1H"});
  plain.transcriber.feed("\x1b[2Aa 1\r\n\r\n");
  EXPECT_FALSE(plain.transcriber.is_exact());
  plain.transcriber.feed("\x1b[H\x1b[2J");
  EXPECT_TRUE(plain.transcriber.is_exact());
  EXPECT_EQ(plain.text, "a 1\nb 0\n");
}

TEST(Transcriber, AnOrdinaryLineRestsAQuarterOfASecondAndARevisitedOneFive) {
  for (const Size size : {Size{}, Size{20, 5}}) {
    Plain plain(size);
    const Transcriber::Time start;
    const auto shown_after = [&](std::chrono::milliseconds time) {
      plain.transcriber.settle_rested(start + time);
      return plain.text;
    };
    plain.transcriber.begin_turn(1, start);
    plain.transcriber.feed("log\r\nbar 0\r\n\x1b[Abar 1\r\n");
    EXPECT_EQ(shown_after(249ms), "");
    EXPECT_EQ(shown_after(250ms), "log\n");
    plain.transcriber.begin_turn(2, start + 4s);
    plain.transcriber.feed("\x1b[Abar 2\r\nprompt");
    EXPECT_EQ(shown_after(8999ms), "log\n");
    EXPECT_EQ(shown_after(9s), "log\nbar 2\n");
    EXPECT_EQ(shown_after(1h), "log\nbar 2\n");
  }
}

TEST(Transcriber, APaintedLineRestsWhereverTheCursorIs) {
  Plain plain({20, 5});
  plain.transcriber.feed("\x1b[?1049h\x1b[4;1Hbelow\x1b[H");
  plain.transcriber.settle_rested(*plain.transcriber.next_due());
  EXPECT_EQ(plain.text, "below\n");
}

std::u32string letters_of(std::string_view utf8) {
  std::u32string letters = *test::decode(utf8);
  std::erase_if(letters, [](char32_t each) { return each == U' ' || text::character_width(each) == 0; });
  return letters;
}

TEST(Transcriber, WhateverItIsFedCutsChangeNothingAndTheLastScreenIsInTheTranscript) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string bytes(300, 0);
    for (char& choice : bytes) choice = static_cast<char>(random());
    test::Choices choices(bytes);
    const auto some_size = [&] {
      return Size{static_cast<int>(2 + choices.next(12)), static_cast<int>(1 + choices.next(6))};
    };
    const bool is_job = seed % 2 == 0;
    const Size size = is_job ? some_size() : Size{};
    std::array<Plain, 2> plains{Plain(size), Plain(size)};
    Screen screen(size);
    std::string story;
    while (choices.are_left()) {
      const std::string piece = choices.piece();
      story += piece;
      screen.feed(piece);
      plains[0].transcriber.feed(piece);
      for (const char& byte : piece) plains[1].transcriber.feed({&byte, 1});
      if (choices.next(40) != 1) continue;
      const Size next = some_size();
      story += "<" + std::to_string(next.columns) + "x" + std::to_string(next.rows) + ">";
      screen.resize(next);
      for (Plain& plain : plains) plain.resize(next);
    }
    screen.feed("\a");  // It ends a character that has been begun.
    for (Plain& plain : plains) plain.transcriber.finish();
    ASSERT_EQ(plains[0].text, plains[1].text) << testing::PrintToString(story);
    ASSERT_TRUE(test::holds_only(plains[0].text, U"\n\t", U""));
    std::istringstream rows(is_job ? screen.text() : "");
    for (std::string row; std::getline(rows, row);) {
      ASSERT_NE(letters_of(plains[0].text).find(letters_of(row)), std::string::npos)
          << row << " is not in " << plains[0].text << size.columns << "x" << size.rows
          << testing::PrintToString(story);
    }
  }
}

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

TEST(LastLine, AnyBytesGivePlainTextThatFits) {
  std::mt19937 random(5);
  for (int i = 0; i < 1000; ++i) {
    const std::size_t columns = random() % 20;
    const std::string line = last_line(test::hostile_bytes(random, 40), columns);
    ASSERT_TRUE(test::holds_only(line, U"", U""));
    ASSERT_LE(text::display_width(line), columns);
  }
}

}  // namespace
}  // namespace perdix::terminal
