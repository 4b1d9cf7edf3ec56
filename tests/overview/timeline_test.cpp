#include "overview/desk.hpp"

namespace perdix::overview {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using text::Style;

TEST(Timeline, ShowsLevelsRolesAndUnfinishedLines) {
  Desk desk;
  desk.press({"3"});
  desk.write("agent", "Why?", Level::info, Role::user);
  desk.write("agent", "The qu", Level::info, Role::assistant);
  desk.write("b", "slow\n", Level::warning);
  desk.write("agent", "ick \xe7\x8b", Level::info, Role::assistant);
  desk.write("agent", "\x90", Level::info, Role::assistant);
  EXPECT_THAT(desk.body(),
              ElementsAre(" agent │ user: Why?", " b     │ warning: slow", " agent │ assistant: The quick 狐"));
  EXPECT_EQ(desk.style_of("slow").foreground.values[0], 3);
}

TEST(Timeline, APromptThatRestsIsPassedAndComesBackWhenItGrows) {
  Desk desk;
  desk.press({"3"});
  desk.write("a", "$ ");
  desk.now += Timeline::kRestTime;
  desk.write("b", "later\n");
  EXPECT_THAT(desk.body(), ElementsAre(" a │ $", " b │ later"));
  desk.write("a", "ls");
  EXPECT_THAT(desk.body(), ElementsAre(" b │ later", " a │ $ ls"));
}

TEST(Timeline, NewsThatIsDrawnOverAnOldLineComesIntoSight) {
  Desk desk({}, {40, 8});
  desk.press({"3"});
  desk.write("a", "working 1s\n───\n");
  for (int i = 0; i < 30; ++i) desk.write("b", "noise\n");
  desk.write("a", "\x1b[2A\x1b[Jread a file\nworking 2s\n───\n");
  desk.write("a", "\x1b[2A\x1b[Jworking 3s\n───\n");
  EXPECT_THAT(desk.screen(), HasSubstr(" a │ read a file\n a │ working 3s\n"));
  desk.overview.board().end(desk.key("a"), {});
  EXPECT_THAT(desk.screen(), HasSubstr(" a │ read a file\n a │ working 3s\n a │ * ended\n"));
}

TEST(Timeline, FoldsRoundByRoundAndNeverWithinAStream) {
  Desk desk;
  desk.press({"z"});
  desk.write("r0", "tick\ntick\ntick\n");
  desk.write("r1", "tick\ntick\n");
  desk.write("r2", "tick\n");
  EXPECT_THAT(desk.body(), ElementsAre(" r{0-2}  │ tick", " r{0,1}  │ tick", " r0      │ tick"));
  desk.press({"z"});
  EXPECT_EQ(desk.body().size(), 6);
}

TEST(Timeline, FoldsNothingThatDiffersOrCameMuchLater) {
  Desk desk;
  desk.press({"z"});
  desk.write("r0", "loss 1\n");
  desk.write("r1", "loss 1\n\x1b[Aloss 2\n");
  desk.write("r2", "loss 1\n", Level::warning);
  desk.now += 2 * Timeline::kRepeatTime;
  desk.write("r3", "loss 1\n");
  EXPECT_THAT(desk.body(),
              ElementsAre(" r0      │ loss 1", " r1      │ loss 2", " r2      │ warning: loss 1", " r3      │ loss 1"));
}

TEST(Timeline, AFoldNamesOnlyTheStreamsThatPassTheFilter) {
  Desk desk;
  for (const char* name : {"r0", "r1", "r2"}) desk.write(name, "same\n");
  desk.press({"z", "f"});
  desk.type("r[12]");
  EXPECT_THAT(desk.body(), ElementsAre(" r{1,2}  │ same"));
}

TEST(Timeline, WrapsBetweenWordsAndKeepsWideCharactersWhole) {
  Desk desk({}, {16, 8});
  desk.press({"3"});
  desk.write("s", "one two three four\n日本語日本語\n");
  EXPECT_THAT(desk.body(), ElementsAre(" s │ one two", "   │ three four", " s │ 日本語日本", "   │ 語"));
}

TEST(Timeline, HighlightsShowWithoutColour) {
  Desk desk({.highlights = {text::Regex("acc [0-9]+")}});
  desk.press({"3"});
  desk.write("s", "plain\nan error here\na warning here\nacc 91 now\n");
  const auto shape = [&](std::string_view words) {
    const Style style = desk.style_of(words);
    return std::pair(style.attributes, style.underline);
  };
  for (const char* words : {"error here", "warning", "acc", "91"}) EXPECT_NE(shape(words), shape("plain")) << words;
  EXPECT_EQ(shape("now"), shape("plain"));
  desk.press({"e"});
  EXPECT_EQ(desk.body().size(), 3);
}

TEST(Timeline, IsBoundedButKeepsWhatSomeoneIsReading) {
  Timeline timeline({.merged = true, .max_lines = 10, .max_memory = 1 << 20});
  const Highlighter highlighter;
  Lines lines(std::make_shared<Source>(), highlighter, timeline);
  const auto write = [&](int count, const std::string& line) {
    for (int i = 0; i < count; ++i) lines.write(line + '\n', 1, Level::info, Role::none);
  };
  write(300, "x");
  EXPECT_EQ(timeline.begin(), 290);
  EXPECT_LT(lines.size(), 300);
  timeline.hold(295);
  write(6, "x");
  EXPECT_EQ(timeline.begin(), 295);
  EXPECT_TRUE(timeline.is_full());
  timeline.hold(std::nullopt);
  EXPECT_FALSE(timeline.is_full());

  Timeline small({.merged = true, .max_lines = 1000, .max_memory = 10'000});
  Lines long_lines(std::make_shared<Source>(), highlighter, small);
  for (int i = 0; i < 20; ++i) long_lines.write(std::string(3000, 'x') + '\n', 1, Level::info, Role::none);
  EXPECT_EQ(small.end() - small.begin(), 3);
}

TEST(Timeline, SaysHowManyUnfinishedLinesHaveNoRoom) {
  Desk desk({}, {40, 8});
  desk.press({"3"});
  for (int i = 0; i < 10; ++i) desk.write("s" + std::to_string(i), "50%");
  EXPECT_THAT(desk.body(), ElementsAre(" s8 │ 50%", " s9 │ 50%", HasSubstr("and 8 more unfinished")));
}

}  // namespace
}  // namespace perdix::overview
