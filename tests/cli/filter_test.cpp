#include <gmock/gmock.h>

#include <perdix/perdix.hpp>
#include <thread>

#include "os/clock.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using Filters = Sandbox;

TEST_F(Filters, LevelKeepsThatLevelAndAboveInEveryForm) {
  Producer producer;
  const Stream log = producer.open("log");
  producer.open("other").write("no\n");
  for (int level = 0; level < 5; ++level) log.write(std::to_string(level) + "\n", static_cast<Level>(level));
  EXPECT_EQ(output_of({"cat", "--level", "trace", "log"}), "0\n1\n2\n3\n4\n");
  EXPECT_EQ(output_of({"cat", "--level", "Debug", "--raw", "log"}), "1\n2\n3\n4\n");
  EXPECT_EQ(output_of({"cat", "--level", "INFO", "--plain", "log"}), "2\n3\n4\n");
  EXPECT_EQ(output_of({"cat", "--level", "warn", "log", "other"}), "log   | warning: 3\nlog   | error: 4\n");
  EXPECT_THAT(parse_json_lines(output_of({"cat", "--level", "error", "--json", "log"})),
              testing::ElementsAre(testing::IsSupersetOf(Fields{{"text", "4\n"}, {"level", "error"}})));
}

TEST_F(Filters, SinceKeepsOnlyWhatIsThatRecent) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("old\n");
  const std::uint64_t written = os::wall_time();
  for (const char* since : {"90s", "10m", "10 min", "1.5h", "2d", "1h30m", "1 Hour 5 secs", ".5D", "9999999999d"}) {
    EXPECT_EQ(output_of({"cat", "--since", since, "log"}), "old\n") << since;
  }
  EXPECT_EQ(output_of({"cat", "--since", "0s", "log"}), "");

  // Each of these is about a second, so a unit of the wrong size lets the record go too soon or never.
  std::vector<std::string> durations{"1s", "0.017m", "0.00028h", "0.0000116d", "0.01m0.4s"};
  EXPECT_TRUE(eventually([&] {
    std::erase_if(durations, [&](const std::string& since) {
      if (!output_of({"tail", "--since", since, "log"}).empty()) return false;
      EXPECT_GT(os::wall_time() - written, 900'000'000U) << since;
      return true;
    });
    return durations.empty();
  }));
  Process cat(command({"cat", "-f", "--since", "1s", "log"}));
  ASSERT_TRUE(eventually([&] { return status().at("clients") == "1"; }));
  log.write("new\n");
  producer.close();
  EXPECT_EQ(cat.finish().out, "new\n");
}

TEST_F(Filters, AValueThatIsNotUnderstoodIsWrongUsage) {
  for (const char* since : {"10", "", "m", "-5m", "1h30", "1e3s", "1.2.3s", "5ms", "3M", "5m1h", "1,5h", "[1m]"}) {
    const Outcome outcome = perdix({"cat", "--since", since, "log"});
    EXPECT_EQ(outcome.status, 2) << since;
    EXPECT_THAT(split_lines(outcome.err), testing::ElementsAre(HasSubstr("is not a duration"))) << since;
  }
  const Outcome outcome = perdix({"tail", "--level", "loud", "log"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("'loud' is not trace, debug, info, warning or error"));
}

TEST_F(Filters, TailCountsTheLinesThatPass) {
  Producer producer;
  const Stream log = producer.open("log");
  for (int i = 0; i < 5; ++i) {
    log.write("w" + std::to_string(i), Level::warning);
    log.write(std::string(100'000, '\n'));
  }
  EXPECT_EQ(output_of({"tail", "-n", "3", "--level", "warning", "log"}), "w2\nw3\nw4\n");
  EXPECT_EQ(output_of({"tail", "-n", "0", "--level", "warning", "log"}), "");
  EXPECT_EQ(split_lines(output_of({"tail", "-n", "2", "--json", "--level", "warning", "log"})).size(), 2U);
}

TEST_F(Filters, WhatIsLeftOutBreaksNoCharacterEscapeColourOrLine) {
  Producer producer;
  const Stream log = producer.open("log");
  const auto kept = [&](std::string_view text) { log.write(text, Level::warning); };
  log.write("no \xf0\x9f");
  kept("\x99\x82 one \xe6\x97");
  log.write("\xa5 no\n\x1b[3");
  kept("1mred\n");
  log.write("no\x1b[0m\n");
  kept("caf\xe9");
  log.write("\n\x1b[32m");
  kept("green\n");
  log.write("\x1b[0m");
  EXPECT_THAT(output_of({"cat", "--level", "warning", "log"}),
              testing::ContainsRegex("^🙂 one \n\x1b\\[31mred\n\x1b\\[0?mcaf"));
  EXPECT_THAT(output_of({"cat", "--level", "warning", "--raw", "log"}), testing::EndsWith("32mgreen\n\x1b[0m"));
  EXPECT_EQ(output_of({"cat", "--level", "warning", "--plain", "log"}), "🙂 one \nred\ncaf�\ngreen\n");
  EXPECT_EQ(parse_json_lines(output_of({"cat", "--level", "warning", "--json", "log"})).at(0).at("text"), "🙂 one ");
}

TEST_F(Filters, ATailOfNoLinesThatStartsInMidCharacterSkipsNothingNew) {
  Producer producer;
  const Stream log = producer.open("g/log");
  log.write("old \xf0\x9f", Level::error);
  Process tail(command({"tail", "-f", "-n", "0", "--level", "error", "g"}));
  // A stream that opens later is shown whole, so one of these shows that the tail has begun to follow.
  std::jthread opener([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      producer.open("g/" + std::to_string(i)).write("following\n", Level::error);
      producer.flush();
    }
  });
  tail.await("following\n");
  opener = {};
  log.write("\x99\x82 hidden\n");
  log.write("all of this\n", Level::error);
  producer.close();
  EXPECT_THAT(tail.finish().out, HasSubstr("error: all of this\n"));
}

TEST_F(Filters, NoGapIsHidden) {
  Producer producer({.ring_bytes = std::size_t{64} << 10, .overflow = Overflow::drop});
  const Stream log = producer.open("log");
  {
    const Frozen daemon(daemon_pid());
    for (int i = 0; i < 5000; ++i) log.write("12345\n");
  }
  producer.close();
  EXPECT_THAT(output_of({"cat", "--json", "--level", "error", "log"}), HasSubstr(R"("reason":"dropped")"));
  for (const char* form : {"--plain", "--raw"}) {
    const Outcome outcome = perdix({"tail", form, "--level", "error", "--since", "1h", "log"});
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(" bytes) dropped"));
  }
}

}  // namespace
}  // namespace perdix::test
