#include "job/scanner.hpp"

#include <gmock/gmock.h>

#include <random>

#include "job/passthrough.hpp"
#include "terminal/screen_exercise.hpp"

namespace perdix::job {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr terminal::Size kSize{10, 5};

std::string answers_to(const std::string& output) {
  Scanner scanner(kSize);
  for (const char& byte : output) scanner.feed({&byte, 1});
  return scanner.answers().take();
}

TEST(Scanner, ReportsTheCursorWhereXtermHasIt) {
  for (const auto& [output, place] :
       std::vector<std::pair<std::string, std::string>>{{"", "1;1"},
                                                        {"0123456789", "1;10"},
                                                        {"0123456789a", "2;2"},
                                                        {"012345678狐", "2;3"},
                                                        {"e\u0301\t", "1;9"},
                                                        {"\n\n\n\n\n\nab\b", "5;2"},
                                                        {"\x1b[999;999H", "5;10"},
                                                        {"\x1b[3;4H\x1b"
                                                         "7\x1b[H\x1b"
                                                         "8\x1b[A\x1b[2C",
                                                         "2;6"},
                                                        {"\x1b[2;3r\x1b[2H\n\n\n", "3;1"},
                                                        {"\x1b[2;4r\x1b[?6h\x1b[9B", "3;1"},
                                                        {"\x1b[?7l0123456789abc", "1;10"},
                                                        {"ab\x1b[?1049h\x1b[4;4H\x1b[?1049l", "1;3"},
                                                        {"ab\n\x1b"
                                                         "c",
                                                         "1;1"}}) {
    EXPECT_EQ(answers_to(output + "\x1b[6n"), "\x1b[" + place + "R") << testing::PrintToString(output);
  }
}

TEST(Scanner, AnswersWhatDoesNotDependOnAViewer) {
  EXPECT_EQ(answers_to("\x1b[c\x1b[5n\x1b[18t"), "\x1b[?62;22c\x1b[0n\x1b[8;5;10t");
  EXPECT_EQ(answers_to("\x1b[?2004h\x1b[?2004$p\x1b[?1$p\x1b[?77$p"), "\x1b[?2004;1$y\x1b[?1;2$y\x1b[?77;0$y");
  EXPECT_EQ(answers_to("\x1b]52;c;?\a\x1b[21t\x05"), "");
  EXPECT_EQ(answers_to("\x1b[?u\x1b[>5u\x1b[?u\x1b[>4;2m\x1b[?4m"), "\x1b[?0u\x1b[?5u\x1b[>4;2m");
  EXPECT_EQ(answers_to("\x1b]99;i=a b$:p=?;\a"), "\x1b]99;i=ab:p=?;o=always:p=title,body,?\x1b\\");
  // Its own answers, which the terminal may echo, ask nothing.
  EXPECT_EQ(answers_to(answers_to("\x1b[c\x1b[>c\x1b[>q\x1b[5n\x1b[6n\x1b[18t\x1b[?1$p\x1bP$qm\x1b\\")), "");
  EXPECT_EQ(answers_to(answers_to("\x1b[?u\x1b[?4m\x1b]99;p=?;\a")), "");
}

TEST(Scanner, AnswersKeepTheirOrderWhileColoursAreAwaited) {
  Scanner scanner(kSize);
  Answers& answers = scanner.answers();
  scanner.feed("\x1b[5n\x1b]10;?;?\a\x1b]4;1;?;196;?;300;?\x1b\\\x1b[?996n\x1b[?2031h\x1b[c");
  EXPECT_EQ(answers.take(), "\x1b[0n");
  EXPECT_THAT(answers.ask_for_colours(), testing::ElementsAre("10", "11", "4;1", "4;196"));
  Palette palette;
  palette.learn({{"11", "rgb:f/ee/ddd0"}, {"4;1", "rgba:1111/2222/3333/ffff"}, {"10", "rgb:0/0/\r"}});
  answers.supply(palette);
  EXPECT_EQ(answers.take(),
            "\x1b]10;rgb:0000/0000/0000\a\x1b]11;rgb:ffff/eeee/ddd0\a\x1b]4;1;rgb:1111/2222/3333\x1b\\"
            "\x1b]4;196;rgb:ffff/0000/0000\x1b\\\x1b[?997;2n\x1b[?62;22c");
  palette.learn({{"11", "rgb:10/10/10"}});
  answers.supply(palette);
  EXPECT_EQ(answers.take(), "\x1b[?997;1n");
}

TEST(Scanner, ACheckpointBringsANewTerminalToTheSameState) {
  Scanner first(kSize);
  first.feed(
      "\x1b[?1049;2004;1002;1006h\x1b[?25l\x1b=\x1b[>1u\x1b[>4;2m\x1b[5 "
      "q\x1b[2;4r\x1b(0\x1b[1;31m\x1b[3;7H\x1b[?1003h");
  const std::string setting = first.take_checkpoint().modes;
  for (const char* part : {"[?1049h", "[?2004h", "[?1003h", "[?1006h", "[?25l", "\x1b=", "[>1u", "[>4;2m", "[5 q",
                           "[2;4r", "(0", "31m", "[3;7H"}) {
    EXPECT_THAT(setting, HasSubstr(part));
  }
  EXPECT_THAT(setting, Not(HasSubstr("1002")));
  Scanner second(kSize);
  second.feed(setting);
  EXPECT_EQ(second.take_checkpoint().modes, setting);
}

TEST(Scanner, TheOriginMovesOnlyWhenNothingOlderIsOnTheScreen) {
  Scanner scanner(kSize);
  const auto after = [&scanner](std::string_view output) {
    scanner.feed(output);
    return scanner.take_checkpoint();
  };
  after("");
  EXPECT_EQ(after("header\n\n\n\n").origin, 0);
  EXPECT_EQ(after("\rbar\rbar").origin, 0);
  EXPECT_EQ(after("\n\n\n\n\n").origin, 0) << "a taller screen would show the header again";
  const std::string far(kSize.rows + terminal::Screen::kRowsAbove, '\n');
  const auto scrolled = after(far);
  EXPECT_LT(scrolled.origin, scrolled.at);
  EXPECT_EQ(after(far).origin, scrolled.at);
  const auto within_margins = after("\x1b[1;4r\x1b[4H\n\n\n\n\n\n\x1b[r");
  EXPECT_EQ(within_margins.origin, scrolled.at);
  EXPECT_EQ(after("\x1b[?1049h").origin, within_margins.at);
  const auto back = after("\x1b[?1049l");
  EXPECT_EQ(back.origin, scrolled.at);
  after("\x1b[3");
  EXPECT_EQ(after("1m\x1b[H\x1b[J").origin, back.at);
}

TEST(Scanner, AReplayFromTheOriginGivesTheWholeScreen) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string bytes(300, 0);
    for (char& choice : bytes) choice = static_cast<char>(random());
    test::Choices choices(bytes);
    Scanner scanner(kSize);
    terminal::Screen whole(kSize);
    std::vector<std::pair<streams::Checkpoint, std::string>> parts;  // Each with the bytes after it.
    while (choices.are_left()) {
      if (choices.next(4) == 1) {
        whole.resize({static_cast<int>(4 + choices.next(12)), static_cast<int>(2 + choices.next(6))});
        scanner.resize(whole.size());
      }
      std::string& output = parts.emplace_back(scanner.take_checkpoint(), "").second;
      for (int piece = 0; piece < 4; ++piece) output += choices.piece();
      output += choices.next(4) == 1 ? "\x18\x1b[H\x1b[J" : "\x18\r";
      scanner.feed(output);
      whole.feed(output);
    }
    const detail::u64 origin = parts.emplace_back(scanner.take_checkpoint(), "").first.origin;
    std::erase_if(parts, [origin](const auto& part) { return part.first.at < origin; });
    terminal::JobScreen replay;
    std::string story;
    for (const auto& [checkpoint, output] : parts) {
      replay.checkpoint(checkpoint);
      replay.feed(output);
      story += "<" + std::to_string(checkpoint.columns) + "x" + std::to_string(checkpoint.rows) + checkpoint.modes +
               ">" + output;
    }
    ASSERT_EQ(replay.text(), whole.text()) << seed << testing::PrintToString(story);
    ASSERT_EQ(replay.screen().cursor(), whole.cursor()) << seed << testing::PrintToString(story);
  }
}

TEST(Scanner, WantsACheckpointBetweenEscapesIfItCan) {
  Scanner scanner(kSize);
  scanner.take_checkpoint();
  scanner.feed(std::string(streams::kCheckpointBytes - 1, '\r'));
  EXPECT_FALSE(scanner.wants_checkpoint());
  scanner.feed("\x1b[3");
  EXPECT_FALSE(scanner.wants_checkpoint());
  scanner.feed("1m");
  EXPECT_TRUE(scanner.wants_checkpoint());
}

TEST(Scanner, LinesThatAreNotParsedMakeNoDifference) {
  std::mt19937 random(5);
  const std::vector<std::string> rare{"\x1b[2;4r", "\x1b[r",   "\x1b[H", "\x1b[3", "1m",
                                      "\a",        "\xe7\x8b", "\x90",   "\n",     "\x0e"};
  for (int round = 0; round < 60; ++round) {
    Scanner scanners[2] = {Scanner(kSize), Scanner(kSize)};
    terminal::Screen screens[2] = {terminal::Screen(kSize), terminal::Screen(kSize)};
    std::vector<std::string> feeds;
    for (int feed = 0; feed < 6; ++feed) {
      std::string bytes = feed % 2 == 0 ? rare[random() % rare.size()] : "";
      while (feed % 2 != 0 && random() % 100 != 0)
        bytes.append(random() % 14, static_cast<char>('a' + (random() % 26))).append("\r\n");
      feeds.push_back(bytes);
      scanners[0].feed(bytes);
      screens[0].feed(bytes);
      for (const char& byte : bytes) {
        scanners[1].feed({&byte, 1});
        screens[1].feed({&byte, 1});
      }
      const auto whole = scanners[0].take_checkpoint();
      const auto bytewise = scanners[1].take_checkpoint();
      ASSERT_EQ(std::tie(whole.modes, whole.origin, whole.calls),
                std::tie(bytewise.modes, bytewise.origin, bytewise.calls));
      ASSERT_EQ(screens[0].text(), screens[1].text()) << testing::PrintToString(feeds);
    }
    for (terminal::Screen& screen : screens) screen.resize({20, 200});
    ASSERT_EQ(screens[0].text(), screens[1].text()) << testing::PrintToString(feeds);
  }
}

TEST(Scanner, CountsCallsForAttention) {
  Scanner scanner(std::nullopt);
  scanner.feed("\x1b]0;title\a\x1b]9;4;1;50\a\x1b]777;preexec\a\x1b[6n");
  EXPECT_FALSE(scanner.wants_checkpoint());
  EXPECT_EQ(scanner.answers().take(), "");
  scanner.feed("\x1b]777;notify;Build;3 errors\x1b\\\a");
  EXPECT_EQ(scanner.take_checkpoint().call, "Build: 3 errors");
  scanner.feed("\x1b]9;3 files done\a");
  EXPECT_EQ(scanner.take_checkpoint().calls, 3);
}

TEST(Scanner, JoinsTheChunksOfKittysNotifications) {
  Scanner scanner(std::nullopt);
  scanner.feed("\x1b]99;i=1:p=?;\a\x1b]99;i=0:p=close;\a\x1b]99;i=1:d=0;Cla\a\x1b]99;i=1:d=0;ude\a");
  scanner.feed("\x1b]99;i=1:d=0:p=body:e=1;QWxsb\a");
  EXPECT_FALSE(scanner.wants_checkpoint());
  scanner.feed("\x1b]99;i=1:p=body:e=1;3c/G1sySg==\x1b\\");  // It ends in an escape that clears the screen.
  const streams::Checkpoint checkpoint = scanner.take_checkpoint();
  EXPECT_EQ(checkpoint.call, "Claude: Allow?");
  EXPECT_EQ(checkpoint.calls, 1);
}

TEST(Scanner, AReplayThatStartsInsideAnImageShowsNoneOfIt) {
  Scanner scanner(kSize);
  scanner.feed("\x1b_Gf=100;AAAA");
  terminal::Screen screen(kSize);
  screen.restart(kSize, scanner.take_checkpoint().modes);
  screen.feed("AAAA\x1b\\text");
  EXPECT_EQ(screen.text(), "text\n");
}

TEST(Passthrough, PassesKittysNotificationsWithoutTheirRequestsForReplies) {
  std::string out;
  Passthrough(kSize).feed("\x1b]99;i=1:p=?;\a\x1b]99;i=1:a=report:c=1:u=2;a;b\a", out);
  EXPECT_EQ(out, "\x1b]99;i=1:u=2;a;b\x1b\\");
}

TEST(Passthrough, KeepsFocusEventsOnWhateverTheJobDoes) {
  Passthrough relay(kSize);
  std::string out;
  relay.report_focus(out);
  relay.feed("\x1b[?1004h\x1b[?1004l\033c", out);
  relay.leave(out);
  EXPECT_EQ(out, "\x1b[?1004h\033c\x1b[?1004h\x1b[?1004l");
}

TEST(Passthrough, PassesWhatDrawsAndNothingThatAsks) {
  const std::string drawing =
      "a\x1b[1;31m狐\x1b[0m\r\n\x1b[2J\x1b[3;4H\x1bM\x1b[?25l\x1b[?25h\x1b]8;;x\x1b\\link\x1b]8;;\x1b\\\a\r";
  Passthrough relay(kSize);
  std::string out;
  relay.feed("\x1b[c\x1b[5n\x1b]0;title\a\x1b]52;c;eA==\a\x1b]11;?\a\x1b[21t\x1bP$qm\x1b\\\x1bZ\x05\x1b[?u" + drawing,
             out);
  relay.leave(out);
  EXPECT_EQ(out, drawing);
}

TEST(Passthrough, UndoesEachScreensKeyboardFlags) {
  Passthrough relay(kSize);
  std::string out;
  relay.feed("\x1b[>1u\x1b[?1049h\x1b[>3u\x1b[>5u", out);
  out.clear();
  relay.leave(out);
  EXPECT_EQ(out, "\x1b[>4;0m\x1b[<2u\x1b[?1049l\x1b[<1u");
}

}  // namespace
}  // namespace perdix::job
