#include "terminal/screen.hpp"

#include <gtest/gtest.h>

#include <random>

#include "terminal/screen_exercise.hpp"

namespace perdix::terminal {
namespace {

using text::Colour;
using text::Style;

std::string shown(Size size, std::string_view bytes) {
  Screen screen(size);
  screen.feed(bytes);
  return screen.text();
}

std::string repeated(std::string_view piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(Screen, WrapsAndScrolls) {
  EXPECT_EQ(shown({6, 3}, "one\r\ntwo\r\nabcdefghij"), "two\nabcdef\nghij\n");
  EXPECT_EQ(shown({6, 3}, "abcdef\r\nnext"), "abcdef\nnext\n");
  EXPECT_EQ(shown({6, 3}, "\x1b[?7labcdefghij"), "abcdej\n");
}

TEST(Screen, ErasingBehindAFullRowKeepsItsLastCharacter) {
  EXPECT_EQ(shown({4, 2}, "abcd\x1b[K\x1b[Je"), "abcd\ne\n");
  EXPECT_EQ(shown({4, 2}, "abcd\x1b[4G\x1b[K"), "abc\n");
}

TEST(Screen, GivesRecentEmojiTwoColumnsAndMarksNone) {
  Screen screen({20, 2});
  screen.feed("🥲🫠e\u0301日\u0301");
  EXPECT_EQ(screen.cursor(), (Point{7, 0}));
  screen.feed("\x1b[3Gx");
  EXPECT_EQ(screen.text(), "🥲x e\u0301日\u0301\n");
}

TEST(Screen, AMarkJoinsACharacterInTheLastColumn) { EXPECT_EQ(shown({3, 2}, "abe\u0301x"), "abe\u0301\nx\n"); }

TEST(Screen, AWideCharacterThatDoesNotFitGoesToTheNextRow) { EXPECT_EQ(shown({3, 2}, "ab日"), "ab\n日\n"); }

TEST(Screen, InsertsAsManyColumnsAsTheCharacterHas) { EXPECT_EQ(shown({9, 1}, "abc\r\x1b[4h日x"), "日xabc\n"); }

TEST(Screen, KeepsDimTextTrueColourAndErasedBackgrounds) {
  Screen screen({10, 2});
  screen.feed("\x1b[2;38;2;1;2;3ma\x1b[0;44m\x1b[K");
  EXPECT_EQ(screen.grid()[0].cells.style_at(0), (Style{.foreground = Colour::rgb(1, 2, 3), .attributes = Style::dim}));
  EXPECT_EQ(screen.grid()[0].rest, Colour::basic(4));
}

TEST(Screen, DrawsLinesFromEitherCharacterSet) {
  EXPECT_EQ(shown({20, 1}, "\x1b(0lqk\x1b(Bq\x1b)0\x0emj\x0fx"), "┌─┐q└┘x\n");
}

TEST(Screen, ComesBackFromTheAlternateScreenAsItWas) {
  EXPECT_EQ(shown({10, 3}, "$ vi\r\n\x1b[?1049h\x1b[Hfile"), "file\n");
  EXPECT_EQ(shown({10, 3}, "$ vi\r\n\x1b[?1049h\x1b[Hfile\x1b[?1049l$"), "$ vi\n$\n");
}

TEST(Screen, ShrinksWithoutLosingTheCursorsRow) {
  Screen screen({10, 5});
  screen.feed("one\r\ntwo\r\nabc日\r\n$");
  screen.resize({4, 3});
  screen.feed("x");
  EXPECT_EQ(screen.text(), "abc\n日\n$x\n");
  screen.resize({10, 5});
  EXPECT_EQ(screen.text(), "one\ntwo\nabc日\n$x\n");
}

TEST(Screen, ReflowsThePrimaryScreenWhenItComesBackAndHidesTheRestOfTheAlternate) {
  Screen screen({10, 3});
  screen.feed("\r\n\r\n$ vi notes\x1b[?1049h\x1b[Hsome text");
  screen.resize({4, 3});
  EXPECT_EQ(screen.text(), "some\n");
  screen.resize({9, 3});
  EXPECT_EQ(screen.text(), "some text\n");
  screen.feed("\x1b[?1049l!");
  EXPECT_EQ(screen.text(), "\n$ vi note\ns!\n");
}

// tmux lacks these or does them otherwise, so the expected screens follow xterm's manual.

TEST(AsInXterm, AlignmentFillsTheScreenAndColumnModeClearsItWhereAllowed) {
  EXPECT_EQ(shown({3, 2}, "ab\x1b#8x"), "xEE\nEEE\n");
  EXPECT_EQ(shown({9, 2}, "old\x1b[?40h\x1b[?3lnew"), "new\n");
  EXPECT_EQ(shown({9, 2}, "old\x1b[?3lnew"), "oldnew\n");
}

TEST(AsInXterm, OnlyASelectiveEraseSparesGuardedText) {
  const std::string text = "a\x1b[1\"q日\x1b[mb\x1b[0\"qc";
  for (const char* erase : {"\x1b[?2J", "\x1b[?2K", "\r\x1b[?J", "\x1b[?1K", "\x1b[${"})
    EXPECT_EQ(shown({9, 2}, text + erase), " 日b\n");
  for (const char* erase : {"\x1b[2J", "\x1b[2K", "\x1b[$z"}) EXPECT_EQ(shown({9, 2}, text + erase), "");
}

TEST(AsInXterm, ARepeatWrapsAndTakesAnyCharacter) {
  EXPECT_EQ(shown({4, 2}, "ab@\x1b[3b"), "ab@@\n@@\n");
  EXPECT_EQ(shown({4, 2}, "日\x1b[2b"), "日日\n日\n");
}

TEST(AsInXterm, InsertingAndDeletingLinesGoesToTheFirstColumnAndStaysWithinTheMargins) {
  EXPECT_EQ(shown({4, 2}, "abc\x1b[Lx"), "x\nabc\n");
  EXPECT_EQ(shown({4, 2}, "\ndef\x1b[A\x1b[Mx"), "xef\n");
  EXPECT_EQ(shown({4, 3}, "a\r\nb\r\nc\x1b[2;3r\x1b[L"), "a\nb\nc\n");
}

TEST(AsInXterm, SideMarginsBoundWrappingScrollingAndEditing) {
  const std::string full = "abcd\r\nefgh\r\nijkl\x1b[?69h\x1b[2;3s";
  EXPECT_EQ(shown({4, 3}, full + "\x1b[3;2H123"), "afgd\ne12h\ni3 l\n");
  EXPECT_EQ(shown({4, 3}, full + "\x1b[1;2H\x1b[P\x1b[2;2H\x1b[@"), "ac d\ne fh\nijkl\n");
  EXPECT_EQ(shown({4, 3}, full + "\x1b[2;3H\x1b[Lx"), "abcd\nex h\nifgl\n");
  EXPECT_EQ(shown({4, 3}, full + "\x1b[?6h\x1b[Hx"), "axcd\nefgh\nijkl\n");
}

TEST(AsInXterm, ColumnsAndRectanglesCanBeEdited) {
  const std::string full = "abcd\r\nefgh\x1b[1;2H";
  EXPECT_EQ(shown({4, 2}, full + "\x1b['}"), "a bc\ne fg\n");
  EXPECT_EQ(shown({4, 2}, full + "\x1b[2'~"), "ad\neh\n");
  EXPECT_EQ(shown({4, 2}, full + "\x1b[ @"), "bcd\nfgh\n");
  EXPECT_EQ(shown({4, 2}, full + "\x1b[2 A"), "  ab\n  ef\n");
  EXPECT_EQ(shown({4, 2}, full + "\x1b[42;1;2;2;3$x"), "a**d\ne**h\n");
  EXPECT_EQ(shown({4, 2}, full + "\x1b[2;2;2;3$z"), "abcd\ne  h\n");
  EXPECT_EQ(shown({4, 2}, full + "\x1b[1;1;1;2;1;2;3;1$v"), "abcd\nefab\n");
}

TEST(AsInXterm, NewLineModeReturnsAndTabsCanBeCounted) {
  EXPECT_EQ(shown({30, 2}, "\x1b[20ha\nb\x1b[2Ic"), "a\nb               c\n");
}

TEST(Screen, KnowsWhenASynchronizedUpdateIsUnfinished) {
  Screen screen({10, 2});
  screen.feed("\x1b[?2026$p");
  EXPECT_FALSE(screen.is_mid_frame());
  screen.feed("\x1b[?2026hhalf");
  EXPECT_TRUE(screen.is_mid_frame());
  screen.feed("\x1b[?2026l");
  EXPECT_FALSE(screen.is_mid_frame());
}

TEST(Screen, ShowsNothingOfQueriesTitlesClipboardWritesAndChangesOfDirection) {
  EXPECT_EQ(shown({10, 2}, "a\x1b[6n\x1b]0;title\a\x1b]52;c;eA==\x1b\\\x1bP$qm\x1b\\\u202e\u2028b"), "ab\n");  // NOLINT
}

TEST(Screen, BoundsAbsurdSizes) {
  EXPECT_EQ(Screen({65535, 65535}).size(), (Size{1000, 500}));
  EXPECT_EQ(Screen({-3, 0}).size(), (Size{2, 1}));
}

TEST(ScreenGuard, TakesManyParameters) { EXPECT_EQ(shown({9, 2}, "\x1b[" + repeated("1;", 100) + "mok"), "ok\n"); }

TEST(ScreenGuard, RepeatsNothingBeforeAnyCharacter) {
  EXPECT_EQ(shown({9, 2}, "\x1b[5bok\x1b[2b"), "okkk\n");
  EXPECT_EQ(shown({9, 2}, "\r\x1b[5bok"), "ok\n");
}

TEST(ScreenGuard, TakesAWideCharacterInOneColumn) { EXPECT_EQ(shown({1, 2}, "日本"), "日\n本\n"); }

TEST(ScreenGuard, TakesEndlessMarks) {
  EXPECT_EQ(shown({9, 2}, "e" + repeated("\u0301", 5000) + "x"),
            "e" + repeated("\u0301", text::kMaxMarkBytes / 2) + "x\n");
}

TEST(ScreenGuard, TakesHugeCounts) {
  EXPECT_EQ(shown({4, 2}, "a\x1b[2147483647X\x1b[4294967295Cb\x1b[99999999999999999999Bc"), "a  b\n   c\n");
}

TEST(ScreenGuard, JoinsACharacterThatIsSplitBetweenFeeds) {
  Screen screen({9, 2});
  screen.feed("a\xf0\x9f");
  screen.feed("\x99\x82");
  EXPECT_EQ(screen.text(), "a🙂\n");
}

TEST(ScreenGuard, ForgetsMarginsAndBoundsTheSavedCursorWhenItShrinks) {
  Screen screen({20, 20});
  screen.feed(
      "\x1b[10;20r\x1b[20;20H\x1b"
      "7\x1b[H");
  screen.resize({3, 2});
  screen.feed(
      "\x1b[S\x1b"
      "8x");
  EXPECT_EQ(screen.text(), "\n  x\n");
}

TEST(ScreenGuard, StaysSoundWhateverItIsFedAndHoweverThatIsCut) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::string choices(2000, 0);
    for (char& choice : choices) choice = static_cast<char>(random());
    ASSERT_EQ(test::ScreenExercise(choices).run(), "") << "seed " << seed;
  }
}

}  // namespace
}  // namespace perdix::terminal
