// The bell, the time of quiet, and the questions before a kill or a removal.
#include "overview/desk.hpp"
#include "overview/wording.hpp"

namespace perdix::overview {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

bool rings(Desk& desk) {
  desk.rows();
  return desk.overview.take_ring(desk.now);
}

void call(Desk& desk, const std::string& name) {
  streams::Info info = desk.stream(name).info;
  info.attention = true;
  info.updated = ++desk.now;
  desk.overview.board().update(info);
}

void finish(Desk& desk, const std::string& name, int status) {
  desk.write(name, "bye\n");
  desk.overview.board().end(desk.key(name), {.exit = status});
}

TEST(Ringing, IsForNewCallsAndFailuresOnly) {
  Desk desk;
  const streams::Info old{.key = {99, 0}, .definition = {"old"}, .ending = {{.exit = 1}}, .attention = true};
  desk.overview.board().add(old);
  desk.overview.board().update(old);
  desk.overview.board().end(old.key, *old.ending);
  finish(desk, "good", 0);
  EXPECT_FALSE(rings(desk));
  call(desk, "agent");
  EXPECT_TRUE(rings(desk));
  desk.now += 60 * kSecond;
  call(desk, "agent");
  EXPECT_FALSE(rings(desk));
  finish(desk, "bad", 3);
  EXPECT_TRUE(rings(desk));
}

TEST(Ringing, SlowsDownInAStormAndLosesNoNews) {
  Desk desk;
  int count = 0;
  for (int i = 0; i < 120; ++i, desk.now += kSecond / 2) {
    finish(desk, "rank" + std::to_string(i), 1);
    count += rings(desk) ? 1 : 0;
  }
  EXPECT_THAT(count, testing::AllOf(testing::Ge(2), testing::Le(6)));
  desk.now += 30 * kSecond;
  EXPECT_TRUE(rings(desk));
  EXPECT_FALSE(rings(desk));
}

TEST(Quiet, IsToldInFourColumns) {
  const auto after = [](Time seconds) { return quiet_text(kSecond, (1 + seconds) * kSecond); };
  EXPECT_THAT((std::vector{after(0), after(59), after(60), after(7199), after(7200), after(200'000)}),
              testing::ElementsAre("0s", "59s", "1m", "119m", "2h", "2d"));
  EXPECT_EQ(quiet_text(5 * kSecond, kSecond), "0s");
}

TEST(Quiet, FindsTheHungRankInEveryLayout) {
  for (const int columns : {80, 40}) {
    Desk desk({}, {columns, 24});
    desk.write("rank0", "step 1\n");
    desk.write("rank1", "step 1\n");
    desk.now += 200 * kSecond;
    desk.write("rank0", "step 2\n");
    EXPECT_THAT(desk.screen(),
                ContainsRegex(columns == 80 ? "rank0 +live +- +0s .*rank1 +live +- +3m " : "rank0 +live .*rank1 +3m "));
    desk.press({"2"});
    EXPECT_THAT(desk.screen(), ContainsRegex("rank1 live[^\n]* quiet 3m"));
  }
}

TEST(Quiet, AViewersSizeDoesNotEndIt) {
  Desk desk;
  desk.add("job", {.job = streams::Job::terminal});
  desk.write("job", "stuck\n");
  desk.now += 45 * kSecond;
  desk.overview.board().reach(desk.key("job"), 1, desk.now);
  EXPECT_THAT(desk.screen(), ContainsRegex("job +live +- +45s "));
}

TEST(Quiet, WakesTheViewOnlyWhenAShownFigureChanges) {
  Desk desk;
  desk.write("s", "text\n");
  for (const Time pause : {5 * kSecond, 600 * kSecond, 20'000 * kSecond}) {
    desk.now += pause;
    const std::string before = desk.screen();
    desk.now = desk.overview.due().value();
    EXPECT_NE(desk.screen(), before);
  }
  desk.press({"3"});
  desk.rows();
  EXPECT_EQ(desk.overview.due(), std::nullopt);
  desk.press({"1"});
  finish(desk, "s", 0);
  desk.rows();
  EXPECT_EQ(desk.overview.due(), std::nullopt);
}

TEST(Asking, ActsOnTheRunThatItNamedThoughTheListMoves) {
  Desk desk;
  const streams::Key job = desk.add("m", {.job = streams::Job::terminal}).key;
  desk.press({"x"});
  desk.add("a", {.job = streams::Job::terminal});
  EXPECT_EQ(desk.rows().back(), " kill m? (y/n)");
  desk.press({"y"});
  EXPECT_EQ(desk.overview.take_requests().action.value().stream.key, job);

  desk.press({"x"});
  desk.add("m", {.run = 2, .job = streams::Job::terminal});
  desk.press({"y"});
  EXPECT_FALSE(desk.overview.requests().action);
  EXPECT_THAT(desk.screen(), HasSubstr("that run of m is no longer here"));
}

TEST(Asking, TakesOnlyAYTypedAfterTheQuestionWasShown) {
  Desk desk;
  finish(desk, "old", 0);
  desk.press({"d", "n", "d", "Enter", "d"});
  EXPECT_EQ(desk.rows().back(), " remove old and its history? (y/n)");
  desk.overview.paste({'y'});
  desk.type("dy");
  EXPECT_FALSE(desk.overview.requests().action);
  desk.press({"d", "y"});
  EXPECT_EQ(desk.overview.requests().action.value().kind, Overview::Action::Kind::remove);
}

TEST(Asking, SaysWhyItWillNot) {
  Desk desk;
  desk.add("log");
  desk.press({"x"});
  EXPECT_THAT(desk.screen(), HasSubstr("log is no job"));
  desk.press({"d"});
  EXPECT_THAT(desk.screen(), HasSubstr("log is live"));

  Desk read_only({.read_only = true});
  read_only.add("job", {.job = streams::Job::terminal});
  read_only.press({"x"});
  EXPECT_THAT(read_only.screen(), HasSubstr("read-only"));
  read_only.press({"y"});
  EXPECT_FALSE(read_only.overview.requests().action);
}

}  // namespace
}  // namespace perdix::overview
