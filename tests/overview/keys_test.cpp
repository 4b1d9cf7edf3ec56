#include "overview/desk.hpp"

namespace perdix::overview {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

void add_agents(Desk& desk, int count) {
  for (int i = count; i-- > 0;) desk.write("agent" + std::to_string(i), "task " + std::to_string(i) + "\n");
}

void flag(Desk& desk, const std::string& name) {
  streams::Info info = desk.stream(name).info;
  info.attention = true;
  desk.overview.board().update(info);
}

std::string numbered_lines(int first, int last) {
  std::string lines;
  for (int i = first; i <= last; ++i) lines += "line " + std::to_string(i) + "\n";
  return lines;
}

TEST(Keys, MoveThroughColumnsAndPagesInNaturalOrder) {
  Desk desk;
  add_agents(desk, 100);
  desk.press({"j", "Down", "Right"});
  EXPECT_THAT(desk.screen(), HasSubstr("› agent23 "));
  desk.press({"PageDown"});
  EXPECT_THAT(desk.screen(), ContainsRegex("page 2/3.*› agent65 "));
  desk.press({"End", "Down"});
  EXPECT_THAT(desk.screen(), HasSubstr("› agent99 "));
}

TEST(Keys, TheSelectionStaysWithItsStreamAsOthersCome) {
  Desk desk;
  add_agents(desk, 3);
  desk.press({"Down"});
  desk.add("aaa");
  EXPECT_THAT(desk.screen(), HasSubstr("› agent1 "));
}

TEST(Keys, AGoesRoundTheFlaggedAndALookClearsTheFlag) {
  Desk desk;
  add_agents(desk, 100);
  flag(desk, "agent7");
  flag(desk, "agent80");
  desk.press({"a", "a"});
  EXPECT_THAT(desk.screen(), HasSubstr("›!agent80 "));
  desk.press({"Enter", "q"});
  EXPECT_THAT(desk.overview.take_requests().looked_at, ElementsAre(desk.key("agent80")));
  desk.press({"a", "a", "m"});
  EXPECT_THAT(desk.screen(), HasSubstr("› agent7 "));
  desk.press({"a"});
  EXPECT_THAT(desk.screen(), HasSubstr("no stream needs attention"));
}

TEST(Keys, AFilterAppliesAsItIsTypedAndEscapeUndoesIt) {
  Desk desk;
  add_agents(desk, 30);
  desk.press({"f"});
  desk.type("t2qq");
  EXPECT_THAT(desk.screen(), HasSubstr("nothing passes"));
  desk.press({"BSpace", "BSpace", "9", "Enter"});
  EXPECT_THAT(desk.screen(), ContainsRegex("filter t29.*LAST LINE\n› agent29 [^\n]*\n─"));
  EXPECT_FALSE(desk.overview.requests().quit);
  desk.press({"Escape"});
  EXPECT_THAT(desk.screen(), HasSubstr("agent0"));
}

TEST(Keys, APasteIsNoCommand) {
  Desk desk;
  desk.overview.paste({'q'});
  EXPECT_FALSE(desk.overview.requests().quit);
  desk.press({"/"});
  desk.overview.paste({'q'});
  EXPECT_EQ(desk.rows().back(), " search: q");
}

TEST(Keys, ScrollingBackHoldsStillUntilEnd) {
  Desk desk;
  desk.write("s", numbered_lines(1, 100));
  desk.press({"3", "PageUp"});
  const std::vector<std::string> held = desk.body();
  EXPECT_EQ(held.front(), " s │ line 58");
  desk.write("s", numbered_lines(101, 200));
  EXPECT_EQ(desk.body(), held);
  desk.press({"Home"});
  EXPECT_EQ(desk.body().front(), " s │ line 1");
  desk.press({"End"});
  EXPECT_EQ(desk.body().back(), " s │ line 200");
}

TEST(Keys, SearchGoesBackThroughLinesAndEnterZoomsIntoTheMatch) {
  Desk desk;
  desk.write("a", "needle one\n" + numbered_lines(1, 100));
  desk.write("b", "needle two\n" + numbered_lines(1, 100));
  desk.press({"3", "/"});
  desk.type("needle");
  desk.press({"Enter"});
  EXPECT_THAT(desk.screen(), HasSubstr("›b │ needle two"));
  EXPECT_NE(desk.style_of("needle two").attributes & text::Style::inverse, 0);
  desk.press({"n"});
  EXPECT_THAT(desk.screen(), HasSubstr("›a │ needle one"));
  desk.press({"N", "n", "Enter"});
  EXPECT_EQ(desk.overview.opened()->title(), "a");
}

TEST(Keys, EnterZoomsIntoALiveJobAndSOpensItsText) {
  Desk desk;
  const streams::Key job = desk.add("job", {.job = streams::Job::terminal}).key;
  desk.press({"Enter"});
  EXPECT_EQ(desk.overview.take_requests().job->key, job);
  desk.overview.come_back(job, desk.now);
  desk.press({"s"});
  EXPECT_EQ(desk.overview.opened()->key, job);
  desk.press({"C-\\"});
  EXPECT_EQ(desk.overview.opened(), nullptr);
  EXPECT_FALSE(desk.overview.requests().quit || desk.overview.requests().job);
}

TEST(Keys, OnlyANameThatComesFirstTakesTheWholeScreen) {
  Desk named({.patterns = {"train"}});
  EXPECT_THAT(named.screen(), HasSubstr("waiting for train"));
  named.add("train");
  named.press({"q"});
  EXPECT_NE(named.overview.opened(), nullptr);
  EXPECT_TRUE(named.overview.requests().quit);

  Desk group({.patterns = {"train"}});
  group.add("train/rank0");
  group.rows();
  group.add("train");
  EXPECT_THAT(group.screen(), HasSubstr("2 live"));
}

TEST(Keys, HelpAndTheWayOutAreShownInEveryViewAndNarrowWindows) {
  for (const int columns : {80, 40, 16}) {
    Desk desk({}, {columns, 24});
    add_agents(desk, 2);
    for (const char* view : {"1", "2", "3"}) {
      desk.press({view});
      EXPECT_THAT(desk.rows().back(), HasSubstr("? help  q quit"));
    }
  }
  Desk desk({.detach_key = {']', terminal::Key::ctrl}});
  desk.press({"?"});
  EXPECT_THAT(desk.screen(), ContainsRegex("] +come back from a zoom"));
  desk.press({"q"});
  EXPECT_THAT(desk.screen(), Not(HasSubstr("come back")));
}

TEST(Tiles, HighlightWordsOnAJobsScreen) {
  Desk desk;
  desk.add("job", {.job = streams::Job::terminal});
  desk.press({"2"});
  desk.overview.draw(desk.canvas, [&](const streams::Info&, const terminal::Region& region) {
    region.write(0, "日 error 本");
    return true;
  });
  std::string underlined;
  for (int column = 0; column < 80; ++column) {
    if (desk.canvas.at(column, 2).style.underline != 0) underlined += desk.canvas.at(column, 2).text;
  }
  EXPECT_EQ(underlined, "error");
}

TEST(Tiles, AskOnlyForTheScreensOnTheirPage) {
  Desk desk;
  for (int i = 0; i < 20; ++i) desk.add("job" + std::to_string(i), {.job = streams::Job::terminal});
  desk.press({"2", "PageDown"});
  std::vector<std::string> asked;
  desk.overview.draw(desk.canvas, [&](const streams::Info& job, const terminal::Region&) {
    asked.push_back(job.title());
    return true;
  });
  EXPECT_THAT(asked, ElementsAre("job6", "job7", "job8", "job9", "job10", "job11"));
}

TEST(Keys, ThoseThatComeWithAChangeOfViewMoveInTheNewView) {
  Desk desk;
  add_agents(desk, 6);
  desk.press({"2"});
  desk.rows();
  desk.type("1j");
  EXPECT_THAT(desk.screen(), HasSubstr("› agent1 "));
  desk.type("2j1");  // The tiles are two across.
  EXPECT_THAT(desk.screen(), HasSubstr("› agent3 "));
}

TEST(Keys, FilterAndSearchFindANotification) {
  Desk desk;
  add_agents(desk, 3);
  desk.overview.board().checkpoint(desk.key("agent2"), {.calls = 1, .call = "may I edit?"});
  flag(desk, "agent2");
  desk.rows();
  desk.type("/edit\r");
  EXPECT_THAT(desk.screen(), HasSubstr("›!agent2 "));
  desk.type("fmay I\r");
  EXPECT_THAT(desk.screen(), testing::AllOf(HasSubstr("agent2"), Not(HasSubstr("agent1"))));
}

/// `old0` and on, which ended in that order before the overview began. The first is flagged.
void add_ended(Desk& desk, std::uint32_t count) {
  for (std::uint32_t i = 0; i < count; ++i) {
    const streams::Info info{.key = {1000, i},
                             .definition = {.name = "old" + std::to_string(i)},
                             .updated = i,
                             .ending = streams::Ending{},
                             .attention = i == 0};
    desk.overview.board().add(info);
    desk.overview.board().end(info.key, {});
  }
}

TEST(Ended, WithNoPatternItStartsWithTwentyAndTheFlaggedAndKeepsThoseThatEndLater) {
  Desk desk;
  add_ended(desk, 30);
  EXPECT_THAT(desk.screen(), ContainsRegex("21 ended.*!old0 .*old10 .*may be left out"));
  EXPECT_THAT(desk.screen(), Not(HasSubstr("old9 ")));
  for (int i = 0; i < 40; ++i) desk.overview.board().end(desk.key("new" + std::to_string(i)), {});
  EXPECT_THAT(desk.screen(), HasSubstr("61 ended"));
}

TEST(Ended, APatternKeepsAllAndSaysWhenThereMayBeMore) {
  Desk desk({.patterns = {"old*"}, .max_ended = 31});
  add_ended(desk, 30);
  EXPECT_THAT(desk.screen(), testing::AllOf(HasSubstr("30 ended"), Not(HasSubstr("left out"))));
  Desk full({.patterns = {"old*"}, .max_ended = 30});
  add_ended(full, 30);
  EXPECT_THAT(full.screen(), ContainsRegex("30 ended.*may be left out"));
}

TEST(Ended, AtTheCapTheFlaggedAndTheFailedGoLast) {
  Desk desk({.max_ended = 3});
  add_agents(desk, 5);
  flag(desk, "agent0");
  for (int i = 0; i < 5; ++i)
    desk.overview.board().end(desk.key("agent" + std::to_string(i)), {.exit = i == 1 ? 1 : 0});
  EXPECT_THAT(desk.screen(), ContainsRegex("agent0 [^\n]*\n  agent1 [^\n]*\n  agent4 .*may be left out"));
}

}  // namespace
}  // namespace perdix::overview
