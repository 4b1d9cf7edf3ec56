#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

class Tails : public Sandbox {
 protected:
  static std::string on_terminal(std::vector<std::string> arguments) {
    return Process(command(std::move(arguments)), Process::Io::terminal).finish().out;
  }

  static void fill(const Stream& stream, int chunks) {
    for (int i = 0; i < chunks; ++i) stream.write(std::string(100'000, 'x') + '\n');
  }
};

TEST_F(Tails, KeepTheColourThatWasOpenHoweverFarAbove) {
  Producer producer;
  const Stream far = producer.open("g/far");
  const Stream closed = producer.open("g/closed");
  far.write("\x1b[1m");
  fill(far, 30);
  far.write("\x1b[3");
  producer.flush();
  far.write("1m");
  fill(far, 30);
  far.write("last\n");
  closed.write("\x1b[32m");
  fill(closed, 5);
  closed.write("\x1b[m");
  fill(closed, 5);
  closed.write("bare\n");

  EXPECT_EQ(on_terminal({"tail", "-1", "g/far"}), "\x1b[1;31mlast\r\n\x1b[0m");
  EXPECT_EQ(on_terminal({"tail", "-1", "g/closed"}), "bare\r\n");
  EXPECT_EQ(output_of({"tail", "-1", "g"}), "g/far    | \x1b[1;31mlast\x1b[0m\ng/closed | bare\n");
  for (const char* form : {"--raw", "--plain", "--level=trace"}) {
    EXPECT_EQ(output_of({"tail", "-1", form, "g/far"}), "last\n") << form;
  }
}

TEST_F(Tails, KeepAColourThatAFilterLeftOutOrThatACursorStartedIn) {
  Producer producer;
  const Stream log = producer.open("log");
  log.write("one\n", Level::error);
  log.write("\x1b[34mhidden\n");
  log.write("two\nthree\n", Level::error);
  EXPECT_EQ(on_terminal({"tail", "-1", "--level", "error", "log"}), "\x1b[34mthree\r\n\x1b[0m");
  on_terminal({"tail", "-0", "--cursor", "c", "log"});
  log.write("four\n");
  EXPECT_EQ(on_terminal({"cat", "--cursor", "c", "log"}), "\x1b[34mfour\r\n\x1b[0m");
}

TEST_F(Tails, TakeAJobsColourFromItsCheckpoints) {
  output_of({"run", "-d", "-n", "job", "--", "sh", "-c", R"(printf '\033[35m'; seq 100000)"});
  output_of({"wait", "job"});
  EXPECT_THAT(on_terminal({"tail", "-1", "job"}), testing::StartsWith("\x1b[35m100000\r"));
}

TEST_F(Tails, WithNoPatternFollowEveryStreamUnderItsNameEvenAfterAllHaveEnded) {
  output_of({"pipe", "old"}, "1\n2\n");
  Process tail(command({"tail", "-1", "-f"}));
  EXPECT_EQ(tail.await("2\n"), "old | 2\n");
  output_of({"pipe", "a/b"}, "3\n");
  tail.await("3\n");
  output_of({"pipe", "old"}, "4\n");
  EXPECT_EQ(tail.await("4\n"), "old | 2\na/b | 3\nold | 4\n");
  EXPECT_THAT(perdix({"tail"}).err, HasSubstr("PATTERN is required without -f"));
  EXPECT_THAT(perdix({"tail", "-f", "--raw"}).err, HasSubstr("to name one stream"));
}

}  // namespace
}  // namespace perdix::test
