#include "terminal/merged_view.hpp"

#include <gmock/gmock.h>

#include <set>

#include "text/samples.hpp"

namespace perdix::terminal {
namespace {

using testing::EndsWith;
using testing::StartsWith;

// A view of two streams, `a` and `b`.
struct TwoStreams {
  explicit TwoStreams(MergedView::Options options = {}) : view(options) {}

  void write(MergedView::StreamId id, std::string_view bytes, Level level = Level::info, Role role = Role::none) {
    view.write(id, bytes, level, role);
  }

  std::string render() {
    std::string out;
    view.render(out);
    return out;
  }

  std::string finish() {
    std::string out;
    view.finish(out);
    return out;
  }

  MergedView view;
  MergedView::StreamId a = view.add_stream("a");
  MergedView::StreamId b = view.add_stream("b");
};

constexpr MergedView::Options kColourScreen{Size{80, 24}, true};

TEST(MergedView, PipeGetsOnlyFinishedLines) {
  TwoStreams two;
  two.write(two.a, "one \xF0\x9F");
  two.write(two.b, "two\t \nthr");
  EXPECT_EQ(two.view.pending_bytes(), 10U);
  EXPECT_EQ(two.render(), "b | two\t \n");
  EXPECT_EQ(two.view.pending_bytes(), 0U);
  two.write(two.a, "\x99\x82\r\n");
  EXPECT_EQ(two.finish(), "a | one 🙂\nb | thr\n");
}

TEST(MergedView, OneStreamsColourNeverReachesAnother) {
  TwoStreams two;
  two.write(two.a, "\x1b[31m1\n");
  two.write(two.b, "x\n");
  two.write(two.a, "2\n3\x1b[");
  two.write(two.b, "y\n");
  two.write(two.a, "0m\n4\n");
  EXPECT_EQ(two.render(), "a | \x1b[31m1\x1b[0m\nb | x\na | \x1b[31m2\x1b[0m\nb | y\na | \x1b[31m3\x1b[0m\na | 4\n");
}

TEST(MergedView, NamesArePaddedToTheWidestSoFarUpToACapAndNeverCut) {
  TwoStreams two;
  two.write(two.a, "1\n");
  two.view.add_stream("日本");
  two.write(two.a, "2\n");
  const std::string long_name(200, 'n');
  two.write(two.view.add_stream(long_name), "3\n");
  two.write(two.a, "4\n");
  EXPECT_EQ(two.render(), "a | 1\na    | 2\n" + long_name + " | 3\na" + std::string(31, ' ') + " | 4\n");
}

TEST(MergedView, LineHasTheHighestLevelOfItsRecords) {
  TwoStreams two;
  two.write(two.a, "1", Level::debug);
  two.write(two.a, "2", Level::error);
  two.write(two.a, "3\n4\n", Level::warning);
  two.write(two.a, "5\n\x1b[0m", Level::error);
  two.write(two.a, "6\n", Level::trace);
  two.write(two.a, "7\n", Level::debug);
  two.write(two.a, "8\n");
  EXPECT_EQ(two.render(), "a | error: 123\na | warning: 4\na | error: 5\na | trace: 6\na | debug: 7\na | 8\n");
}

TEST(MergedView, ChangeOfRoleStartsANewLineButNoEmptyOne) {
  TwoStreams two;
  two.write(two.a, "Be brief.\n", Level::info, Role::system);
  two.write(two.a, "Hi", Level::info, Role::user);
  two.write(two.a, "Hello", Level::warning, Role::assistant);
  two.write(two.a, "\ndone\n");
  EXPECT_EQ(two.render(), "a | system: Be brief.\na | user: Hi\na | warning: assistant: Hello\na | done\n");
}

TEST(MergedView, NoteStandsWhereItHappenedAndApartFromText) {
  TwoStreams two;
  two.write(two.a, "before");
  two.view.note(two.a, "12 records dropped");
  two.write(two.a, "after\n");
  EXPECT_EQ(two.render(), "a | before\na * 12 records dropped\na | after\n");
}

TEST(MergedView, NamesAndNotesCannotCarryEscapes) {
  MergedView view({});
  view.note(view.add_stream("x\x1b[2J\ny"), "\x1b]0;title\aend\red");
  std::string out;
  view.render(out);
  EXPECT_EQ(out, "x y * ended\n");
}

TEST(MergedView, EndedStreamFinishesItsLineAndCanStartAfresh) {
  TwoStreams two;
  two.write(two.a, "\x1b[31mcaf\xE9");
  two.view.end_stream(two.a);
  two.view.end_stream(two.a);
  two.view.end_stream(two.b);
  two.write(two.a, "again\n");
  EXPECT_EQ(two.render(), "a | \x1b[31mcaf�\x1b[0m\na | again\n");
}

TEST(MergedView, PipeGetsNoColourOfOurs) {
  TwoStreams two({std::nullopt, true});
  two.write(two.a, "x\n", Level::error, Role::user);
  EXPECT_EQ(two.render(), "a | error: user: x\n");
}

TEST(MergedView, ScreenWithoutColourGetsNoSgr) {
  TwoStreams two({Size{80, 24}, false});
  two.write(two.a, "\x1b[31mx\ty\n", Level::error);
  two.view.note(two.a, "ended");
  EXPECT_EQ(two.render(), "a | error: x       y\r\na * ended\r\n");
}

TEST(MergedView, ErrorTextIsRedExceptWhereTheStreamSetsAColour) {
  TwoStreams two(kColourScreen);
  two.write(two.a, "x\x1b[32my\x1b[0;41mz\n", Level::error);
  EXPECT_THAT(two.render(), EndsWith(" | \x1b[1;31merror: \x1b[0m\x1b[31mx\x1b[0;32my\x1b[0;41mz\x1b[0m\r\n"));
}

TEST(MergedView, EachRankHasItsOwnColourInEveryView) {
  const auto colour_of = [](int rank, int streams_before) {
    TwoStreams two(kColourScreen);
    for (int i = 0; i < streams_before; ++i) two.view.add_stream("c");
    two.write(two.view.add_stream("rank" + std::to_string(rank)), "\n");
    const std::string line = two.render();
    return line.substr(0, line.find("rank"));
  };
  std::set<std::string> colours;
  for (int rank = 0; rank < 8; ++rank) {
    EXPECT_THAT(colour_of(rank, 0), StartsWith("\x1b[38;5;"));
    EXPECT_EQ(colour_of(rank, 0), colour_of(rank, 3));
    colours.insert(colour_of(rank, 0));
  }
  EXPECT_EQ(colours.size(), 8U);
}

TEST(MergedView, AnyBytesGiveOnlyLinesAndColoursHoweverSplit) {
  std::mt19937 random(6);
  for (int i = 0; i < 300; ++i) {
    const std::string bytes = test::hostile_bytes(random, 60);
    TwoStreams whole;
    TwoStreams split;
    whole.write(whole.a, bytes, Level::warning, Role::user);
    for (const auto piece : test::random_split(random, bytes)) split.write(split.a, piece, Level::warning, Role::user);
    const std::string out = whole.finish();
    ASSERT_TRUE(test::holds_only(out, U"\n\t", U"m"));
    ASSERT_EQ(split.finish(), out);
  }
}

}  // namespace
}  // namespace perdix::terminal
