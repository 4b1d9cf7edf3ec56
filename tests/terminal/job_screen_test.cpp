#include "terminal/job_screen.hpp"

#include <gtest/gtest.h>

namespace perdix::terminal {
namespace {

streams::Checkpoint checkpoint(streams::u64 at, streams::u64 origin, std::string modes = {}) {
  return {.at = at, .columns = 10, .rows = 6, .modes = std::move(modes), .origin = origin};
}

// A tile of 4 by 2 in a frame of dots.
std::string tile(std::string_view bytes) {
  JobScreen screen;
  screen.checkpoint(checkpoint(0, 0));
  screen.feed(bytes);
  Canvas canvas({6, 4});
  Region(canvas, canvas.bounds()).fill(".");
  screen.draw(canvas, {1, 1, 4, 2});
  EXPECT_EQ(canvas.text(0) + canvas.text(3), "............");
  return canvas.text(1) + "\n" + canvas.text(2);
}

TEST(JobScreen, IgnoresBytesUntilACheckpointSaysWhatTheyMean) {
  JobScreen screen;
  screen.feed("1mlost");
  EXPECT_FALSE(screen.has_begun());
  screen.checkpoint(checkpoint(100, 0, "\x1b[?2004h\x1b[2;3H"));
  screen.feed("here");
  EXPECT_EQ(screen.text(), "\n  here\n");
  EXPECT_TRUE(screen.screen().modes().has(text::Modes::kBracketedPaste));
}

TEST(JobScreen, AfterAGapKeepsItsCellsButTakesTheCheckpointsState) {
  JobScreen screen;
  screen.checkpoint(checkpoint(0, 0));
  screen.feed("\x1b[?1049h\x1b[?1000hframe\x1b[3");
  screen.gap();
  screen.checkpoint(checkpoint(900, 0, "\x1b[?1049h\x1b[2;1H"));
  screen.feed("Jnew");
  EXPECT_EQ(screen.text(), "frame\nJnew\n");
  EXPECT_FALSE(screen.screen().modes().has(1000));
  EXPECT_FALSE(screen.is_exact());
}

TEST(JobScreen, GoesOnAfterAGapThatNoCheckpointFollows) {
  JobScreen screen;
  screen.checkpoint(checkpoint(0, 0));
  screen.feed("old \x1b[3");
  screen.gap();
  screen.feed("more");
  EXPECT_EQ(screen.text(), "old more\n");
  EXPECT_FALSE(screen.is_exact());
}

TEST(JobScreen, StartsBlankWhenAGapEndsAtAnOrigin) {
  JobScreen screen;
  screen.checkpoint(checkpoint(0, 0));
  screen.feed("stale text");
  screen.gap();
  screen.checkpoint(checkpoint(900, 900, "\x1b[H"));
  screen.feed("new");
  EXPECT_EQ(screen.text(), "new\n");
  EXPECT_TRUE(screen.is_exact());
}

TEST(JobScreen, IsExactWhileItHasSeenAllSinceTheOrigin) {
  JobScreen screen;
  screen.checkpoint(checkpoint(100, 0));
  EXPECT_FALSE(screen.is_exact());
  screen.checkpoint(checkpoint(200, 100));
  EXPECT_TRUE(screen.is_exact());
  screen.checkpoint(checkpoint(300, 0, "\x1b[5;2H"));  // Back on a screen that it never saw.
  EXPECT_FALSE(screen.is_exact());
  EXPECT_EQ(screen.screen().cursor(), (Point{1, 4}));
}

TEST(JobScreen, FollowsTheJobsSize) {
  JobScreen screen;
  screen.checkpoint(checkpoint(0, 0));
  screen.checkpoint({.columns = 3, .rows = 2});
  screen.feed("abcdefgh");
  EXPECT_EQ(screen.text(), "def\ngh\n");
}

TEST(JobScreen, DrawsThePartThatMattersAndNothingOutsideItsArea) {
  EXPECT_EQ(tile("a"), ".a   .\n.    .");
  EXPECT_EQ(tile("abc日\r\nabcdefgh"), ".abc .\n.abcd.");
  EXPECT_EQ(tile("1\r\n2\r\n3\r\n$"), ".3   .\n.$   .");
  EXPECT_EQ(tile("1\r\n2\r\n3\r\n4\r\n5\r\n6\x1b[3H"), ".2   .\n.3   .");
  EXPECT_EQ(tile("1\r\n2\r\n3\r\n4\x1b[?25l\x1b[H"), ".3   .\n.4   .");
  EXPECT_EQ(tile("\x1b[?1049h\x1b[?25l1\r\n2\r\n3\r\n4"), ".1   .\n.2   .");
}

TEST(JobScreen, GivesTheCursorOnlyWhereItCanBeSeen) {
  JobScreen screen;
  screen.checkpoint(checkpoint(0, 0));
  screen.feed("\x1b[5;3H");
  EXPECT_EQ(screen.cursor({10, 20, 4, 2}), (Point{12, 21}));
  EXPECT_EQ(screen.cursor({10, 20, 2, 2}), std::nullopt);
  screen.feed("\x1b[?25l");
  EXPECT_EQ(screen.cursor({10, 20, 4, 2}), std::nullopt);
}

}  // namespace
}  // namespace perdix::terminal
