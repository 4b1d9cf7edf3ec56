#include "cursors/choice.hpp"

#include <gmock/gmock.h>

#include "cursors/pruner.hpp"

namespace perdix::cursors {
namespace {

streams::Info stream_called(const std::string& name, u32 number) {
  return {.key = {1, number}, .definition = {name, 1, {}, number}, .stored = {2, 20}};
}

TEST(Choice, PlacesGoWithTheirStreamsSoTheyDoNotPileUp) {
  Places places;
  for (u32 round = 0; round < 50; ++round) {
    Inventory inventory{.streams = {stream_called("job", round)}};
    if (round != 0) inventory.departed = {stream_called("job", round - 1)};
    const Choice choice = choose(places, inventory, {"job"}, false);
    EXPECT_TRUE(choice.vanished.empty());
    ASSERT_EQ(choice.streams.size(), 1U);
    places.by_key.at(choice.streams[0].key).ended = true;
    EXPECT_LE(places.by_key.size(), 2U);
  }
}

TEST(Choice, ALossWaitsForAReaderWhoAsksForItUnlessThereAreTooMany) {
  Places places;
  Inventory many;
  for (u32 i = 0; i < kMaxStrays + 3; ++i) many.streams.push_back(stream_called("old/" + std::to_string(i), i));
  choose(places, many, {"old"}, false);
  EXPECT_EQ(choose(places, {}, {"other"}, false).warnings.size(), 3U);
  const Choice choice = choose(places, {}, {"old"}, false);
  ASSERT_EQ(choice.vanished.size(), kMaxStrays);
  EXPECT_FALSE(choice.vanished[0].gap.is_counted);
  EXPECT_TRUE(choice.warnings.empty());
}

TEST(Choice, AScopeStandsForWhatWasReadUnderItAndForNothingElse) {
  Places places;
  choose(places, {}, {"req/*"}, false);
  Inventory all{.streams = {stream_called("other", 1)}};
  for (u32 i = 2; i < kSpentKept + 12; ++i) all.streams.push_back(stream_called("req/" + std::to_string(i), i));
  for (const streams::Info& info : choose(places, all, {"req/*"}, false).streams)
    places.by_key.at(info.key).ended = true;
  places.by_key.at({1, 2}).ended = false;
  places.by_key.at({1, 3}).held = {{"waiting", "", "a line"}};
  choose(places, all, {"req/*"}, false);
  EXPECT_EQ(places.by_key.size(), kSpentKept + 2);

  // One without a place leaves history, and a new name would now make the pattern literal.
  all.departed = {all.streams[3]};
  all.streams[3] = stream_called("req/*", 5000);
  const Choice choice = choose(places, all, {"**"}, false);
  EXPECT_TRUE(choice.vanished.empty());
  std::vector<std::string> due;
  for (const streams::Info& info : choice.streams) {
    if (!places.by_key.at(info.key).is_spent()) due.push_back(info.definition.name);
  }
  EXPECT_THAT(due, testing::ElementsAre("other", "req/2", "req/3", "req/*"));
}

TEST(Pruner, KeepsThePlacesOfOlderStreamsAndOfThoseNotYetSpent) {
  Places places{.has_begun = true, .began = 2};
  Pruner pruner({{"job"}}, 0);
  for (u32 i = 1; i <= 3; ++i) {
    places.by_key[{1, i}].ended = i != 3;
    pruner.add(places, stream_called("job", i));
  }
  pruner.reach(4);
  pruner.retire({{1, 1}, {1, 2}, {1, 3}});
  pruner.prune(places);
  using testing::Key;
  EXPECT_THAT(places.by_key, testing::ElementsAre(Key(streams::Key{1, 1}), Key(streams::Key{1, 3})));
  EXPECT_EQ(places.covered.at({{"job"}}), 4U);

  places.by_key.at({1, 3}).ended = true;
  pruner.note_removed({1, 1});
  pruner.prune(places);
  EXPECT_TRUE(places.by_key.empty());
}

TEST(Choice, SaysOnceThatMoreHaveComeAndGoneThanHistoryNames) {
  Places places;
  EXPECT_TRUE(choose(places, {.forgotten = 5}, {"job"}, false).warnings.empty());
  EXPECT_EQ(choose(places, {.forgotten = 9}, {"job"}, false).warnings.size(), 1U);
  EXPECT_TRUE(choose(places, {.forgotten = 9}, {"job"}, false).warnings.empty());
}

}  // namespace
}  // namespace perdix::cursors
