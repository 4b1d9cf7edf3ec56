#include <gmock/gmock.h>

#include <csignal>
#include <perdix/perdix.hpp>
#include <thread>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

class Cursors : public Sandbox {
 protected:
  static Outcome next(std::vector<std::string> arguments, const char* name = "cat") {
    arguments.insert(arguments.begin(), {name, "--cursor", "c"});
    Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome;
  }

  os::Path file() const {
    for (const auto& entry : std::filesystem::directory_iterator(instance_folder() / "cursors")) {
      if (entry.path().extension() == ".cursor") return entry.path();
    }
    throw Error("no cursor has been saved");
  }

  static Outcome shell(const char* script) { return Process({"bash", "-c", script, program("perdix")}).finish(); }
};

TEST_F(Cursors, NewStreamsAndRunsAreReadFromTheirStartThoughSuperseded) {
  output_of({"pipe", "job"}, "before the cursor\n");
  output_of({"pipe", "job"}, "two\n");
  EXPECT_EQ(next({"job"}).out, "two\n");
  output_of({"pipe", "job"}, "three\n");
  output_of({"pipe", "job"}, "four\n");
  output_of({"stop"});
  EXPECT_EQ(next({"--raw", "job"}).out, "three\nfour\n");
  output_of({"pipe", "job/sub"}, "five\n");
  EXPECT_EQ(next({"-f", "job"}).out, "job/sub | five\n");
  EXPECT_EQ(next({"job"}).out, "");
  EXPECT_EQ(next({"--raw", "job@1"}).out, "before the cursor\n");
  EXPECT_EQ(output_of({"cat", "--cursor", "another", "job/sub"}), "five\n");
}

TEST_F(Cursors, OtherPatternsLoseNoPlace) {
  Producer producer;
  const Stream a = producer.open("a");
  const Stream b = producer.open("b");
  a.write("1\n");
  b.write("2\n");
  EXPECT_EQ(next({"a"}).out, "1\n");
  a.write("3\nunfini");
  EXPECT_EQ(next({"b"}).out, "2\n");
  EXPECT_EQ(next({"a", "b"}).out, "a | 3\n");
  b.write("4\n");
  EXPECT_EQ(next({"b"}).out, "4\n");
  a.write("shed\n");
  EXPECT_EQ(next({"*"}).out, "a | unfinished\n");
  EXPECT_EQ(perdix({"cat", "--cursor", "c", "a", "nothing"}).status, 1);
  EXPECT_THAT(perdix({"cat", "--cursor", "c", "--raw", "*"}).err, HasSubstr("2 streams match"));
}

TEST_F(Cursors, AnotherFormOfOutputFirstGivesWhatTheLastHeldBack) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("one\n10%\r20% \xe6\x97");
  EXPECT_EQ(next({"--plain", "log"}).out, "one\n");
  log.write("\xa5 \xc3");
  std::string text;
  for (const Fields& record : parse_json_lines(next({"--json", "log"}).out)) text += record.at("text");
  EXPECT_EQ(text, "20% 日 ");
  log.write("\xa9\n");
  EXPECT_EQ(next({"--raw", "log"}).out, "é\n");
}

TEST_F(Cursors, BarsThatAreBeingRedrawnWaitForTheNextReader) {
  Producer producer;
  Stream log = producer.open("log");
  const auto written = std::chrono::steady_clock::now();
  log.write("start\na 0%\nb 0%\n\x1b[2Aa 5%\n");
  const std::string first = next({"--plain", "log"}).out;
  if (std::chrono::steady_clock::now() - written > std::chrono::seconds(3))
    GTEST_SKIP() << "the bars have come to rest";
  EXPECT_EQ(first, "start\n");
  log.write("b 9%\n\x1b[2Aa 100%\nb 100%\n");
  log.close();
  EXPECT_EQ(next({"--plain", "log"}).out, "a 100%\nb 100%\n");
}

TEST_F(Cursors, WhatWasRemovedUnreadIsAGapOnce) {
  Producer producer;
  Stream begun = producer.open("g/begun");
  begun.write("read\n");
  output_of({"pipe", "g/finished"}, "read\n");
  next({"g"});
  begun.write("12345\n");
  producer.close();
  output_of({"pipe", "g/unseen"}, "123\n");
  output_of({"pipe", "elsewhere"}, "1\n");
  output_of({"rm", "g", "elsewhere"});
  output_of({"stop"});
  const Outcome told = next({"--json", "g"});
  const Fields gap{{"stream", "g/begun"}, {"gap/reason", "expired"}, {"gap/records", "1"}, {"gap/bytes", "6"}};
  EXPECT_THAT(parse_json_lines(told.out), testing::ElementsAre(IsSupersetOf(gap)));
  EXPECT_EQ(told.err, "perdix: 'perdix rm' has taken 2 streams in which the cursor had no place\n");
  output_of({"pipe", "g/begun"}, "anew\n");
  const Outcome later = next({"g"});
  EXPECT_EQ(later.out + later.err, "anew\n");
}

TEST_F(Cursors, WhatWasRemovedAfterItWasReadIsNoGapWhenTheDaemonIsReplaced) {
  output_of({"pipe", "g/read"}, "one\n");
  next({"--json", "g"});
  output_of({"pipe", "g/before"}, "two\n");
  Process follower(command({"cat", "-F", "--cursor", "c", "--json", "g"}));
  follower.await("two");
  output_of({"rm", "g/read"});
  output_of({"stop"});
  output_of({"pipe", "g/after"}, "three\n");
  EXPECT_THAT(follower.await("three"), testing::Not(HasSubstr("g/read")));
}

TEST_F(Cursors, WhatRetentionTookIsAnExactGap) {
  set_variable("PERDIX_RETAIN", "1M");
  Producer producer;
  const Stream flood = producer.open("g/flood");
  flood.write("first\n");
  next({"g"});
  output_of({"pipe", "g/brief"}, random_bytes(700'000, 1));
  for (int i = 0; i < 30; ++i) flood.write(random_bytes(100'000, i));
  producer.flush();
  for (const auto& [name, written] : {std::pair{"g/flood", 3'000'000U}, {"g/brief", 700'000U}}) {
    const Outcome outcome = next({"--raw", name});
    std::size_t expired = 0;
    for (const std::string& line : split_lines(outcome.err)) expired += std::stoul(line.substr(line.find('(') + 1));
    EXPECT_THAT(outcome.err, HasSubstr("expired")) << name;
    EXPECT_EQ(expired + outcome.out.size(), written) << name;
  }
}

TEST_F(Cursors, AStreamThatHistoryNoLongerNamesIsAGapOfUnknownSizeAfterItsHeldText) {
  Producer producer;
  Stream log = producer.open("log");
  log.write("last wo");
  EXPECT_EQ(next({"--plain", "log"}).out, "");
  producer.close();
  output_of({"stop"});
  std::filesystem::remove_all(instance_folder() / "history");
  const Outcome outcome = next({"--plain", "log"});
  EXPECT_EQ(outcome.out, "last wo\n");
  EXPECT_THAT(outcome.err, testing::ContainsRegex("log: an unknown number.* expired"));
}

TEST_F(Cursors, ATailStartsAtTheLastLinesOnlyOfStreamsThatAreOlderThanTheCursor) {
  Producer producer;
  const Stream a = producer.open("g/a");
  a.write("1\n2\n3\n");
  output_of({"pipe", "old"}, "1\n2\n");
  EXPECT_EQ(next({"-n", "1", "g"}, "tail").out, "3\n");
  a.write("4\n5\n");
  output_of({"pipe", "g/b"}, "6\n7\n");
  EXPECT_EQ(next({"-n", "1", "g", "old"}, "tail").out, "old | 2\ng/a | 4\ng/a | 5\ng/b | 6\ng/b | 7\n");
  EXPECT_EQ(output_of({"tail", "-n", "0", "--cursor", "from now", "g/a"}), "");
  a.write("8\n");
  EXPECT_EQ(output_of({"cat", "--cursor", "from now", "g/a"}), "8\n");
}

TEST_F(Cursors, AFollowerSavesAsItGoesOutlivesTheDaemonAndKeepsOthersOut) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("one\n");
  Process follower(command({"cat", "-F", "--cursor", "c", "log"}));
  follower.await("one\n");
  for (const char* name : {"cat", "rm"}) {
    const Outcome second = name[0] == 'c' ? perdix({name, "--cursor", "c", "log"}) : perdix({name, "--cursor", "c"});
    EXPECT_EQ(second.status, 1);
    EXPECT_THAT(second.err, HasSubstr("the cursor 'c' is in use"));
  }
  kill_daemon();
  log.write("two\n");
  EXPECT_EQ(follower.await("two\n"), "one\ntwo\n");

  // A copy of the instance's cursors shows where a reader would start if this one were killed now.
  EXPECT_TRUE(eventually([&] {
    std::filesystem::create_directories(folder() / "an instance" / "copy" / "cursors");
    for (const char* made : {"copy", "copy/cursors"}) {
      std::filesystem::permissions(folder() / "an instance" / made, std::filesystem::perms::owner_all);
    }
    os::replace_file(folder() / "an instance" / "copy" / "cursors" / file().filename(), os::read_file(file()));
    const Outcome copy = Process(command({"cat", "--cursor", "c", "--host", "test-host", "log"}), Process::Io::pipes,
                                 {"PERDIX_HOST=copy"})
                             .finish();
    return copy.status == 0 && copy.out.empty();
  }));
  const auto wakings = [&] {
    const std::string status = os::read_file("/proc/" + std::to_string(follower.pid()) + "/status");
    return status.substr(status.find("voluntary_ctxt_switches"));
  };
  EXPECT_TRUE(eventually([&] {
    const std::string before = wakings();
    std::this_thread::sleep_for(std::chrono::milliseconds(1200));  // Longer than from one save to the next.
    return wakings() == before;
  }));
  follower.signal(SIGKILL);
  follower.finish();
  log.write("three\n");
  EXPECT_EQ(next({"log"}).out, "three\n");
}

TEST_F(Cursors, OutputThatFailsOrThatNobodyReadComesAgain) {
  output_of({"pipe", "s"}, "precious\n");
  const Outcome full = shell(R"("$0" cat --cursor c s > /dev/full)");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
  EXPECT_EQ(shell(R"("$0" cat --cursor c s >&-)").status, 1);
  // The pipe's reader leaves, with nothing read, once the text is there.
  EXPECT_EQ(shell(R"(set -o pipefail; "$0" cat -F --cursor c s | until read -t 0; do :; done)").status, 128 + SIGPIPE);
  EXPECT_EQ(next({"s"}).out, "precious\n");
}

TEST_F(Cursors, ATerminalIsLeftInOrderAndTheNextGetsTheColourAndTheUnfinishedLines) {
  Producer producer;
  const Stream a = producer.open("a");
  const Stream b = producer.open("b");
  const auto on_terminal = [](const std::vector<std::string>& arguments) {
    return Process(command(arguments), Process::Io::terminal, {"NO_COLOR=1"});
  };
  a.write("\x1b[31mred\x1b[");
  Process first = on_terminal({"cat", "-f", "--cursor", "one", "a"});
  first.await("red");
  first.signal(SIGINT);
  EXPECT_THAT(first.finish().out, testing::MatchesRegex("\x1b\\[31mred\x1b\\[0?m"));
  a.write("1mbold");
  Process second = on_terminal({"cat", "-f", "--cursor", "one", "a"});
  EXPECT_THAT(second.await("bold"), testing::MatchesRegex("\x1b\\[(0;)?31m\x1b\\[1mbold"));

  b.write("half");
  Process merged = on_terminal({"cat", "-f", "--cursor", "both", "a", "b"});
  merged.await("half");
  merged.signal(SIGHUP);
  EXPECT_THAT(merged.finish().out, testing::EndsWith("\x1b[J\r"));
  b.write(" done\n");
  EXPECT_EQ(output_of({"cat", "--cursor", "both", "a", "b"}), "b | half done\n");
}

TEST_F(Cursors, OtherHostsKeepTheirPlacesHoweverTheyAreNamed) {
  const auto write_on = [](const std::string& host, const std::string& text) {
    for (const std::vector<std::string>& arguments : {command({"pipe", "train"}), command({"stop"})}) {
      Process process(arguments, Process::Io::pipes, {"PERDIX_HOST=" + host});
      process.send(text);
      EXPECT_EQ(process.finish().status, 0);
    }
  };
  write_on("n1", "1\n");
  write_on("n2", "2\n");
  EXPECT_EQ(next({"--host", "n2", "train"}).out, "2\n");
  write_on("n2", "3\n");
  write_on("n2", "4\n");
  EXPECT_EQ(next({"--host", "*", "train"}).out, "n1/train   | 1\nn2/train@2 | 3\nn2/train   | 4\n");
  write_on("n1", "5\n");
  write_on("n1", "6\n");
  EXPECT_EQ(next({"--host", "*", "--raw", "n1/train"}).out, "5\n6\n");
  EXPECT_EQ(perdix({"status"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(instance_folder().parent_path() / "n1" / "cursors"));
}

TEST_F(Cursors, ADamagedOneIsRefusedUntilItIsRemovedAndThenStartsOver) {
  output_of({"pipe", "s"}, "text\n");
  next({"s"});
  EXPECT_EQ(output_of({"__complete", "--", "tail", "--cursor", ""}), "0\nc\t\n");
  std::filesystem::resize_file(file(), 40);
  const Outcome refused = perdix({"cat", "--cursor", "c", "s"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(split_lines(refused.out + refused.err),
              ElementsAre(testing::AllOf(HasSubstr("is damaged"), HasSubstr("perdix rm --cursor"))));
  output_of({"rm", "--cursor", "c"});
  EXPECT_EQ(perdix({"rm", "--cursor", "c"}).status, 1);
  EXPECT_EQ(next({"s"}).out, "text\n");
  EXPECT_EQ(perdix({"cat", "--screen", "--cursor", "c", "s"}).status, 2);
  EXPECT_EQ(perdix({"rm", "--cursor", "c", "s"}).status, 2);
  EXPECT_EQ(perdix({"rm"}).status, 2);
}

// The cursors were saved after "one\n\e[31m10%\r20% \xe6" in `a`, and "b" in `b`.
TEST_F(Cursors, ThoseOfVersionOneGoOn) {
  std::filesystem::create_directories(instance_folder());
  std::filesystem::copy(PERDIX_CURSOR_SAMPLES "/1", instance_folder(), std::filesystem::copy_options::recursive);
  for (const char* made : {".", "cursors", "history"}) {
    std::filesystem::permissions(instance_folder() / made, std::filesystem::perms::owner_all);
  }
  EXPECT_EQ(output_of({"cat", "--cursor", "plain", "--plain", "--level", "info", "a", "b"}), "a | 30% 日\nb | bb\n");
  EXPECT_THAT(output_of({"cat", "--cursor", "merged", "a", "b"}),
              testing::MatchesRegex("a . .*31m30% 日.*m\nb . bb\n"));
  EXPECT_EQ(parse_json_lines(output_of({"cat", "--cursor", "json", "--json", "a"})).at(0).at("text"), "日\r3\n");
}

}  // namespace
}  // namespace perdix::test
