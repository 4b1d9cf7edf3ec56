#include "overview/desk.hpp"

namespace perdix::overview {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> texts(const Stream& stream) {
  std::vector<std::string> all;
  all.reserve(stream.lines.size());
  for (std::size_t i = 0; i < stream.lines.size(); ++i) all.push_back(stream.lines[i].text());
  return all;
}

TEST(Lines, BarsThatAreRedrawnWithCursorUpStayOneRowEach) {
  Desk desk;
  desk.write("s", "a 0%\nb 0%\n");
  for (int i = 1; i <= 50; ++i) desk.write("s", "\x1b[2Aa " + std::to_string(i) + "%\n\n");
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("a 50%", "b 0%", ""));
  EXPECT_EQ(desk.stream("s").lines.unread(), 2);
  EXPECT_EQ(desk.stream("s").lines.latest()->text(), "a 50%");
}

TEST(Lines, AnAgentsLastLineIsItsNewsAndNotItsFrame) {
  Desk desk;
  const std::string frame = "╭───╮\n│ > │\n╰───╯\n? for shortcuts\n";
  const std::string erase = "\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[2K\x1b[G";
  desk.write("s", frame + erase + "Read main.cpp\n" + frame + erase + frame);
  EXPECT_EQ(desk.stream("s").lines.latest()->text(), "Read main.cpp");
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("Read main.cpp", "╭───╮", "│ > │", "╰───╯", "? for shortcuts", ""));
}

TEST(Lines, AFullScreenProgramRepaintsInPlaceAndLeavesEarlierLines) {
  Desk desk;
  desk.write("s", "$ top\n\x1b[?1049h");
  for (int i = 0; i < 500; ++i) desk.write("s", "\x1b[2J\x1b[Htitle\x1b[3;3Hframe " + std::to_string(i));
  desk.write("s", "\x1b[?1049l$ ");
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("$ top", "title", "  frame 499", "$ "));
}

TEST(Lines, ARedrawKeepsColoursAndWideCharacters) {
  Desk desk;
  desk.write("s", "\x1b[32m日本\x1b[0me\u0301 old\n\x1b[A\x1b[7Gnew\n");
  const text::StyledText& styled = desk.stream("s").lines[0].styled;
  EXPECT_EQ(styled.text, "日本e\u0301 new");
  using Span = text::StyledText::Span;
  EXPECT_THAT(styled.spans, ElementsAre(Span{0, {.foreground = text::Colour::basic(2)}}, Span{6, {}}));
}

TEST(Lines, EditingAWrappedLineLeavesTheLinesAboveIt) {
  Desk desk;
  desk.overview.board().checkpoint(desk.key("s"), {.columns = 10, .rows = 5});
  desk.write("s", "kept\r\n0123456789abc\x1b[A\rls\x1b[K\r\n\x1b[K\x1b[A\r\nout\r\n");
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("kept", "ls", "out", ""));
}

TEST(Lines, MessagesThatScrollInAboveAnInputBoxAllStay) {
  Desk desk;
  desk.overview.board().checkpoint(desk.key("s"), {.columns = 20, .rows = 4});
  for (const std::string message : {"one", "two", "three"}) {
    desk.write("s", "\x1b[1;2r\x1b[2;1H\r\n" + message + "\x1b[r\x1b[3;1H\x1b[K> type\x1b[4;1H\x1b[Khint");
  }
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("", "one", "two", "three", "> type", "hint"));
}

TEST(Lines, ARestoredCursorGoesOnWhereItWas) {
  Desk desk;
  desk.overview.board().checkpoint(desk.key("s"), {.columns = 20, .rows = 4});
  desk.write("s", "one\r\ntw\0337\x1b[3;1Hfirst\x1b[4;1Hsecond\0338o");
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("one", "two", "first", "second"));
}

TEST(Lines, AStatusLineDoesNotGetIntoTheLog) {
  Desk desk;
  for (const std::string line : {"one", "two"}) desk.write("s", line + "\r\n\0337\x1b[40;0fProgress\0338");
  EXPECT_THAT(texts(desk.stream("s")), ElementsAre("one", "two", ""));
}

TEST(Board, UnreadCountsLinesSinceTheLastLook) {
  Desk desk;
  desk.overview.board().write(desk.key("s"), "from before\n", Desk::kStart - 1);
  desk.write("s", "one\n\ntwo\nhalf");
  EXPECT_EQ(desk.stream("s").lines.unread(), 2);
  const Time during_the_look = desk.now;
  desk.press({"Enter", "q"});
  desk.overview.board().write(desk.key("s"), " seen\n", during_the_look);
  EXPECT_EQ(desk.stream("s").lines.unread(), 0);
  desk.write("s", "error: three\nfour\n");
  EXPECT_THAT(desk.body()[1], ContainsRegex("s +live +- +0s +2  four"));
  EXPECT_EQ(desk.style_of("2  four").foreground.values[0], 1) << "red, for the error that has scrolled by";
}

TEST(Board, TheRateIsBytesASecondAndComesToRest) {
  Desk desk;
  Board& board = desk.overview.board();
  const streams::Key key = desk.key("s");
  for (Time second = 1; second <= 5; ++second) {
    board.write(key, std::string(1500, 'x'), Desk::kStart + (second * kSecond));
    board.gap(key, {"skipped", {1, 500}});
    board.tick(Desk::kStart + ((second + 1) * kSecond));
  }
  EXPECT_DOUBLE_EQ(desk.stream("s").meter.rate(), 2000);
  for (Time second = 7; second <= 9; ++second) board.tick(Desk::kStart + (second * kSecond));
  EXPECT_EQ(desk.stream("s").meter.rate(), 0);
  EXPECT_FALSE(board.has_rates());
}

TEST(Board, HoldsTheLiveAndTheLastEnded) {
  Desk desk({.max_ended = 2});
  for (const char* name : {"a", "b", "c", "d"}) desk.add(name);
  desk.overview.board().end(desk.key("c"), {});
  desk.overview.board().end(desk.key("b"), {.exit = 3});
  desk.overview.board().end(desk.key("a"), {.lost = true});
  const std::string screen = desk.screen();
  EXPECT_THAT(screen, ContainsRegex(" a +lost [^\n]*\n  b +exit 3 [^\n]*\n  d +live"));
  EXPECT_THAT(screen, HasSubstr("1 live  2 failed"));
}

TEST(Board, ANewRunReplacesTheOldAndARemovedStreamGoes) {
  Desk desk;
  desk.write("s", "first run\n");
  desk.overview.board().end(desk.key("s"), {});
  streams::Info second = desk.add("s", {.run = 2});
  desk.write("s", "second run\n");
  EXPECT_EQ(desk.overview.board().streams().size(), 1);
  EXPECT_THAT(desk.screen(), Not(HasSubstr("first run")));
  second.removed = true;
  desk.overview.board().update(second);
  EXPECT_THAT(desk.screen(), HasSubstr("waiting for streams"));
}

TEST(Board, ASkipLeavesAMarkerAndNoHalfLine) {
  Desk desk;
  desk.write("s", "before\n1%\r2%");
  desk.overview.board().gap(desk.key("s"), {"skipped", {7, 900}});
  desk.write("s", "1mrest of a line\nafter\n");
  EXPECT_THAT(desk.body()[1], HasSubstr("2+"));
  desk.press({"3"});
  EXPECT_THAT(desk.body(), ElementsAre(" s │ before", " s │ * 900 bytes skipped; perdix cat has them", " s │ after"));
}

}  // namespace
}  // namespace perdix::overview
