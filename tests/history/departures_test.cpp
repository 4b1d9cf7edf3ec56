#include "history/departures.hpp"

#include "history/fixture.hpp"

namespace perdix::history {
namespace {

TEST_F(History, DeparturesBeyondTheLastAreTalliedByGroupInAFileThatStaysSmall) {
  DepartureNotes notes(folder.path());
  std::vector<streams::Info> leaving;
  for (u32 id = 1; id <= 30'000; ++id) {
    const std::string name = id == 1 ? "alone" : (id % 2 == 0 ? "even/" : "odd/deep/") + std::to_string(id);
    leaving.push_back({.key = {1, id}, .definition = {name}, .superseded = id == 3, .stored = {2, 10}});
    if (id % 1000 == 0) notes.add(std::exchange(leaving, {}));
  }
  EXPECT_LE(std::filesystem::file_size(folder.path().native() + ".departures"), 1 << 20);
  const Departures departures = read_departures(folder.path());
  const auto count = [&](const std::string& text) {
    const Tally tally = departures.expired({streams::Pattern(text, [](std::string_view) { return false; })});
    EXPECT_EQ(tally.stored, (Count{2 * tally.streams, 10 * tally.streams}));
    return (tally.is_exact ? "" : "up to ") + std::to_string(tally.streams);
  };
  EXPECT_EQ(count("**"), "29999");
  EXPECT_EQ(count("even"), "15000");
  EXPECT_EQ(count("odd/*"), "14998");
  EXPECT_EQ(count("alone"), "1");
  EXPECT_EQ(count("other"), "0");
  EXPECT_THAT(count("even/1*"), testing::StartsWith("up to"));
}

}  // namespace
}  // namespace perdix::history
