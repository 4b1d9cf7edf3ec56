#include "overview/desk.hpp"

namespace perdix::overview {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

constexpr Time kMillisecond = kSecond / 1000;
constexpr Time kFirstToken = Desk::kStart + (85 * kMillisecond);

streams::Checkpoint tokens_at(std::uint64_t at, Time first, Time last) {
  return {.at = at, .tokens = streams::Tokens{.began = Desk::kStart, .first = first, .last = last}};
}

TEST(Tokens, TheListTheTilesAndAZoomShowTheirPaceAsItChanges) {
  Desk desk;
  Board& board = desk.overview.board();
  const streams::Key chat = desk.key("chat");
  board.checkpoint(chat, tokens_at(0, 0, 0));
  EXPECT_THAT(desk.screen(), ContainsRegex("STATE +TOK/S +TTFT +QUIET +NEW.*chat +live +- +- "));

  board.checkpoint(chat, tokens_at(0, kFirstToken, kFirstToken));
  board.reach(chat, 8, kFirstToken);
  board.write(chat, "text", kFirstToken + (2 * kSecond));
  desk.write("log", "a line\n");
  EXPECT_THAT(desk.screen(),
              ContainsRegex("STATE +B/s +TOK/S +TTFT +QUIET +NEW.*chat +live +- +3.5 +85ms .*log +live +- +- +- "));

  board.reach(chat, 6001, kFirstToken + (5 * kSecond));
  desk.press({"2"});
  EXPECT_THAT(desk.screen(), HasSubstr("1.2k tok/s TTFT 85ms"));
  desk.press({"Enter"});
  EXPECT_THAT(desk.rows().at(0), HasSubstr("chat  live 1.2k tok/s TTFT 85ms"));
}

TEST(Tokens, WhatALateStartReadsAgainChangesNoFigure) {
  Desk desk;
  Board& board = desk.overview.board();
  const streams::Key chat{1, 1};
  const Time last = kFirstToken + kSecond;
  board.add({.key = chat,
             .definition = {"chat"},
             .stored = {41, 0},
             .updated = last,
             .checkpoint = tokens_at(0, kFirstToken, last)});
  board.checkpoint(chat, tokens_at(0, 0, 0));
  board.reach(chat, 2, kFirstToken);
  board.write(chat, "", kFirstToken);
  EXPECT_THAT(desk.screen(), ContainsRegex("chat +live +40 +85ms "));
}

TEST(Board, EarlierRecordsArePassedOverByTheirStoredSizeAndNotByTheirTexts) {
  Desk desk;
  Board& board = desk.overview.board();
  const streams::Key log{1, 1};
  board.add({.key = log, .definition = {"log"}, .stored = {2, 4 * Overview::kEarlierBytes}});
  board.start(log, 0);
  board.write(log, "unwanted\n", 1, Level::info, Role::none, 2 * Overview::kEarlierBytes);
  board.write(log, "wanted\n", 2, Level::info, Role::none, 2 * Overview::kEarlierBytes);
  EXPECT_THAT(desk.screen(), testing::AllOf(HasSubstr(" wanted"), testing::Not(HasSubstr("unwanted"))));
}

}  // namespace
}  // namespace perdix::overview
