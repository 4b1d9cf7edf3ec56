#include <gmock/gmock.h>

#include <csignal>
#include <perdix/perdix.hpp>
#include <random>
#include <thread>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;
using Cat = Sandbox;
using Tail = Sandbox;

TEST_F(Cat, MergesStreamsByTimeUnderTheirNames) {
  Producer one;
  Producer other;
  const std::array streams{one.open("g/a"), one.open("g/b"), other.open("g/c")};
  std::string expected;
  {
    const Frozen daemon(daemon_pid());  // So that each stream's lines land in one chunk.
    for (int i = 0; i < 60; ++i) {
      const int which = i * i % 7 % 3;
      streams.at(which).write(std::to_string(i) + "\n");
      expected += std::string("g/") + static_cast<char>('a' + which) + " | " + std::to_string(i) + "\n";
    }
  }
  EXPECT_EQ(output_of({"cat", "g"}), expected);
}

TEST_F(Cat, EachStreamKeepsItsOwnCharactersAndColours) {
  Producer producer;
  const Stream a = producer.open("a");
  const Stream b = producer.open("b");
  a.write("\x1b[3");
  b.write("\xf0\x9f");
  a.write("1mred\n");
  b.write("\x99\x82\n", Level::warning);
  a.write("still red\x1b[0m\n");
  const std::vector<std::string> lines = split_lines(output_of({"cat", "a", "b"}));
  using testing::ContainsRegex;
  EXPECT_THAT(lines, testing::ElementsAre(ContainsRegex("^a \\| .*31mred"), "b | warning: 🙂",
                                          ContainsRegex("^a \\| .*31mstill red")));
  EXPECT_EQ(records("b").at(0).at("text"), "");
  EXPECT_EQ(records("b").at(1).at("text"), "🙂\n");
}

TEST_F(Cat, SaysWhatDoesNotMatchAndWhatMight) {
  output_of({"pipe", "train/loss"}, "x");
  output_of({"pipe", "train/rate"}, "y");
  const Outcome slip = perdix({"cat", "train/rate", "trian/loss"});
  EXPECT_EQ(slip.status, 1);
  EXPECT_EQ(slip.err, "perdix: no stream matches 'trian/loss' (did you mean 'train/loss'?)\n");
  EXPECT_THAT(perdix({"cat", "--raw", "train"}).err, HasSubstr("2 streams match"));
  EXPECT_EQ(perdix({"cat", "train/loss@2"}).status, 1);
  output_of({"pipe", "train"}, "exact");
  EXPECT_EQ(raw("train"), "exact");
}

TEST_F(Cat, EndsThoughTheStreamGoesOnFlooding) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("start");
  const std::jthread flood([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) log.write("x");
  });
  EXPECT_THAT(output_of({"cat", "log"}), testing::StartsWith("start"));
}

TEST_F(Cat, FollowTakesNewMatchesAndEndsWithTheLast) {
  Producer producer;
  Stream first = producer.open("g/1");
  first.write("partial");
  Process cat(command({"cat", "-f", "g"}));
  cat.await("partial");
  Stream second = producer.open("g/2");
  producer.open("elsewhere").write("no\n");
  first.close();
  producer.open("g/1").write("a new run\n");
  second.write("two\n");
  cat.await("g/2 | two\n");
  second.close();
  const Outcome outcome = cat.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "partial\ng/2 | two\n");
}

TEST_F(Cat, FollowForEverWaitsForAMatchNewRunsAndAStoppedDaemon) {
  Process cat(command({"cat", "-F", "job"}));
  ASSERT_TRUE(eventually([&] { return perdix({"status", "--json"}).out.find("\"clients\":1") != std::string::npos; }));
  output_of({"pipe", "job"}, "first\n");
  cat.await("first\n");
  output_of({"stop"});
  output_of({"pipe", "job"}, "second\n");
  output_of({"pipe", "job"}, "third\n");
  EXPECT_EQ(cat.await("third\n"), "first\nsecond\nthird\n");
  EXPECT_THAT(records("job@2").at(0), testing::IsSupersetOf(Fields{{"stream", "job"}, {"run", "2"}}));
}

TEST_F(Cat, EndsQuietlyWhenItsReaderLeavesAndLoudlyWhenItsDiskIsFull) {
  output_of({"pipe", "s"}, std::string(std::size_t{4} << 20, 'x'));
  const auto shell = [](const char* script) { return Process({"bash", "-c", script, program("perdix")}).finish(); };
  const Outcome headed = shell(R"(set -o pipefail; "$0" cat s | head -c 3)");
  EXPECT_EQ(headed.out + headed.err, "xxx");
  EXPECT_EQ(headed.status, 128 + SIGPIPE);
  output_of({"pipe", "short"}, "one line\n");
  EXPECT_EQ(shell(R"("$0" cat -F short | head -n 1)").out, "one line\n");
  const Outcome full = shell(R"("$0" cat s > /dev/full)");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
}

TEST_F(Tail, GivesWhatCoreutilsGives) {
  std::mt19937 random(1);
  for (const char* last : {"", "\n", "unfinished"}) {
    std::string text;
    for (int i = 0; i < 400; ++i)
      text += std::string(random() % (i % 40 == 0 ? 90'000 : 80), 'x') + std::to_string(i) + "\n";
    text += last;
    {
      Producer producer({.ring_bytes = std::size_t{64} << 10});
      const Stream log = producer.open("log");
      for (std::string_view rest = text; !rest.empty();) {
        const std::string_view record = rest.substr(0, random() % 12'000);
        log.write(record);
        rest.remove_prefix(record.size());
      }
    }
    os::replace_file(folder() / "text", text);
    for (const char* lines : {"0", "1", "10", "41", "399", "1000"}) {
      EXPECT_TRUE(output_of({"tail", "-n", lines, "log"}) ==
                  Process({"tail", "-n", lines, folder() / "text"}).finish().out)
          << lines;
    }
  }
}

TEST_F(Tail, FollowsFromEachStreamsLastLines) {
  Producer producer;
  Stream a = producer.open("a");
  Stream b = producer.open("b");
  a.write("1\n2\n");
  b.write("3\n4\n");
  Process tail(command({"tail", "-f", "-n", "1", "a", "b"}));
  tail.await("b | 4\n");
  a.write("5\n");
  producer.close();
  EXPECT_EQ(tail.finish().out, "a | 2\nb | 4\na | 5\n");
}

}  // namespace
}  // namespace perdix::test
