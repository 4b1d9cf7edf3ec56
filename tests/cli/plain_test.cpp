#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using namespace std::string_literals;

class Plain : public Sandbox {
 protected:
  static std::string transcript(const std::string& bytes) {
    output_of({"pipe", "s"}, bytes);
    return output_of({"cat", "--plain", "s"});
  }
};

TEST_F(Plain, ABarRedrawnTenThousandTimesIsOneLine) {
  std::string bytes;
  for (int step = 1; step <= 10000; ++step) bytes += "\r\x1b[32m█\x1b[0m " + std::to_string(step) + "/10000";
  EXPECT_EQ(transcript(bytes + "\ndone\n"), "█ 10000/10000\ndone\n");
  EXPECT_EQ(output_of({"tail", "--plain", "-n", "2", "s"}), "█ 10000/10000\ndone\n");
}

TEST_F(Plain, NestedBarsAndLayersShowTheirFinalState) {
  EXPECT_EQ(transcript("\router 0/1\n\rinner 0/2\x1b[A\n\rinner 2/2\x1b[A\n\r         \x1b[A\router 1/1\nok\n"),
            "outer 1/1\nok\n");
  EXPECT_EQ(transcript("a: Waiting\nb: Waiting\n\x1b[2A\x1b[2K\ra: Done\r\x1b[2B\x1b[1A\x1b[2K\rb: Done\r\x1b[1Bok\n"),
            "a: Done\nb: Done\nok\n");
}

TEST_F(Plain, OrdinaryInputIsReadAsMeant) {
  EXPECT_EQ(transcript("\xEF\xBB\xBFone\r\n\r\ncaf\xE9\r\nn\0ul\x1b]0;title\a\tend \r\nlast\xE9"s),
            "one\n\ncaf�\nnul\tend \nlast�\n");
  EXPECT_EQ(transcript(""), "");
}

TEST_F(Plain, AVeryLongLineStaysOneLine) {
  std::string line;
  while (line.size() < 3'000'000) line += "日本語 and words ";
  EXPECT_TRUE(transcript("before\n" + line + "\nafter\n") == "before\n" + line + "\nafter\n");
}

TEST_F(Plain, SeveralStreamsMergeByTimeUnderTheirNames) {
  Producer producer;
  const Stream a = producer.open("a");
  const Stream b = producer.open("bb");
  a.write("\x1b[31mworking\n");
  std::string expected = "a  | done\n";
  for (int i = 0; i < 300; ++i) {
    b.write(std::to_string(i) + "\n");
    expected += "bb | " + std::to_string(i) + "\n";
  }
  a.write("\x1b[A\x1b[Kdone\n");
  b.write("late\n", Level::warning);
  a.write("hello\n", Level::info, Role::user);
  EXPECT_EQ(output_of({"cat", "--plain", "a", "bb"}), expected + "bb | warning: late\na  | user: hello\n");
}

TEST_F(Plain, AFollowerGetsOrdinaryLinesWhileAnotherStreamsBarIsHeld) {
  Producer producer;
  const Stream bar = producer.open("bar");
  const Stream log = producer.open("log");
  bar.write("outer 0\ninner 0\x1b[A");
  log.write("one\nunfinished");
  Process cat(command({"cat", "-f", "--plain", "bar", "log"}));
  EXPECT_EQ(cat.await("one\n"), "log | one\n");
  bar.write("\router 9\n\rinner 9\n");
  producer.close();
  EXPECT_THAT(split_lines(cat.finish().out),
              testing::UnorderedElementsAre("log | one", "bar | outer 9", "bar | inner 9", "log | unfinished"));
}

TEST_F(Plain, ALineRedrawnAfterAFollowerPrintedItComesAgain) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("a 0\nb 0\n");
  Process tail(command({"tail", "-f", "--plain", "--level", "info", "log"}));
  tail.await("b 0\n");
  log.write("\x1b[2Aa 1\r\x1b[2Bend\n");
  producer.close();
  EXPECT_EQ(tail.finish().out, "a 0\nb 0\na 1\nend\n");
}

TEST_F(Plain, TailCountsTheTranscriptsLines) {
  Producer producer({.ring_bytes = std::size_t{64} << 10});
  const Stream log = producer.open("log");
  for (int i = 0; i < 20000; ++i) log.write("line " + std::to_string(i) + "\n");
  log.write("a 0\nstill\nb 0\n");
  for (int i = 1; i <= 9000; ++i) log.write("\x1b[3Aa " + std::to_string(i) + "\n\nb " + std::to_string(i) + "\n");
  EXPECT_EQ(output_of({"tail", "--plain", "-n", "4", "log"}), "line 19999\na 9000\nstill\nb 9000\n");
  EXPECT_EQ(output_of({"tail", "--plain", "-n", "0", "log"}), "");
  const Stream chat = producer.open("chat");
  chat.write("why?", Level::info, Role::user);
  chat.write("because", Level::info, Role::assistant);
  EXPECT_EQ(output_of({"tail", "--plain", "-n", "1", "log", "chat"}), "log  | b 9000\nchat | assistant: because\n");
}

TEST_F(Plain, ExcludesRawAndJson) {
  EXPECT_EQ(perdix({"cat", "--plain", "--raw", "s"}).status, 2);
  EXPECT_EQ(perdix({"tail", "--json", "--plain", "s"}).status, 2);
}

}  // namespace
}  // namespace perdix::test
