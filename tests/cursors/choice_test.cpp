#include "cursors/choice.hpp"

#include <gmock/gmock.h>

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
  for (u32 i = 0; i < kMostStrays + 3; ++i) many.streams.push_back(stream_called("old/" + std::to_string(i), i));
  choose(places, many, {"old"}, false);
  EXPECT_EQ(choose(places, {}, {"other"}, false).warnings.size(), 3U);
  const Choice choice = choose(places, {}, {"old"}, false);
  ASSERT_EQ(choice.vanished.size(), kMostStrays);
  EXPECT_FALSE(choice.vanished[0].gap.is_counted);
  EXPECT_TRUE(choice.warnings.empty());
}

TEST(Choice, SaysOnceThatMoreHaveComeAndGoneThanHistoryNames) {
  Places places;
  EXPECT_TRUE(choose(places, {.forgotten = 5}, {"job"}, false).warnings.empty());
  EXPECT_EQ(choose(places, {.forgotten = 9}, {"job"}, false).warnings.size(), 1U);
  EXPECT_TRUE(choose(places, {.forgotten = 9}, {"job"}, false).warnings.empty());
}

}  // namespace
}  // namespace perdix::cursors
