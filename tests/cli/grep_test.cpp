#include <gmock/gmock.h>

#include <perdix/perdix.hpp>

#include <array>
#include <random>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using Grep = Sandbox;

TEST_F(Grep, FindsAWordWithAColourChangeInItsMiddleInOneOf200Streams) {
  Producer producer;
  for (int i = 0; i < 200; ++i) {
    const Stream stream = producer.open("agent" + std::to_string(i));
    stream.write(i == 137 ? "first\nthe nee\x1b[1;3" : "first\nthe nee dle\n");
    if (i == 137) stream.write("1mdle\x1b[0m here\n");
  }
  EXPECT_EQ(output_of({"grep", "needle"}), "agent137:2:the needle here\n");
  EXPECT_EQ(split_lines(output_of({"grep", "-C1", "first"})).size(), (200 * 3) - 1);
}

TEST_F(Grep, GivesMatchesStreamByStreamWithTheTranscriptsLineNumbers) {
  Producer producer;
  const Stream ten = producer.open("rank10");
  const Stream two = producer.open("rank2");
  ten.write("loss 1%\rloss 99%\r\n\n");
  two.write("LOSS é\nother\n");
  ten.write("last loss");
  EXPECT_EQ(output_of({"grep", "loss"}), "rank10:1:loss 99%\nrank10:3:last loss\n");
  EXPECT_EQ(output_of({"grep", "-i", "^loss"}), "rank2:1:LOSS é\nrank10:1:loss 99%\n");
  EXPECT_EQ(output_of({"grep", "-i", "É$", "rank2"}), "rank2:1:LOSS é\n");
  EXPECT_EQ(output_of({"grep", "^$"}), "rank10:2:\n");
  for (const char* absent : {"1%", R"(é\sother)", "é[^x]other"}) {
    const Outcome outcome = perdix({"grep", absent});
    EXPECT_EQ(outcome.status, 1) << absent;
    EXPECT_EQ(outcome.out + outcome.err, "") << absent;
  }
}

TEST_F(Grep, SaysWhatIsWrongWithAnExpressionOrAPattern) {
  output_of({"pipe", "train"}, "a(b -x\n");
  const Outcome bad = perdix({"grep", "a(b"});
  EXPECT_EQ(bad.status, 2);
  EXPECT_THAT(split_lines(bad.err), ElementsAre(HasSubstr("'a(b' is not a regular expression: missing )")));
  const Outcome missing = perdix({"grep", "a", "trian"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("did you mean 'train'"));
  EXPECT_EQ(output_of({"grep", "--", "-x"}), "train:1:a(b -x\n");
}

TEST_F(Grep, ColoursMatchesOnlyOnATerminal) {
  output_of({"pipe", "s"}, "a\x1b]0;title\a x é xx\n");
  const auto on_terminal = [] { return Process(command({"grep", "x*"}), Process::Io::terminal).finish().out; };
  EXPECT_EQ(on_terminal(), "\x1b[35ms\x1b[m:\x1b[32m1\x1b[m:a \x1b[1;31mx\x1b[m é \x1b[1;31mxx\x1b[m\r\n");
  set_variable("NO_COLOR", "1");
  EXPECT_EQ(on_terminal(), "s:1:a x é xx\r\n");
}

TEST_F(Grep, ReportsAGapOnStandardError) {
  output_of({"pipe", "s"}, "unharmed\n" + std::string(1 << 20, 'x'));
  output_of({"stop"});
  for (const auto& entry : std::filesystem::recursive_directory_iterator(instance_folder() / "history")) {
    if (entry.path().extension() != ".log") continue;
    std::string contents = os::read_file(entry.path());
    contents.at(contents.rfind(std::string(64, 'x'))) ^= 1;
    os::replace_file(entry.path(), contents);
  }
  const Outcome outcome = perdix({"grep", "unharmed"});
  EXPECT_EQ(outcome.out, "s:1:unharmed\n");
  EXPECT_THAT(split_lines(outcome.err), ElementsAre(testing::ContainsRegex("^perdix: s: .* damaged")));
}

// Long runs of plain lines take a short cut, which must not show, whatever comes before and after them.
TEST_F(Grep, SearchesTheVeryLinesThatCatPlainPrints) {
  const std::vector<std::string> plain{"a\n", "\n", "b \r\n", "\tc\t\n", "\x1b[31m日本\x1b[m\n"};
  const std::vector<std::string> odd{"\x1b[199Aup",   "\x1b[200Aup\n", "\x1b[201Aup\n", "\x1b[500A",
                                     "\x1b[3A\x1b[J", "x\ry",          "\xe9\n",        "e\xcc\x81\n",
                                     "\x1b]0;",       "\xef\xbb\xbf",  "\u009b2A",      std::string(70'000, 'z')};
  std::mt19937 random(7);
  Producer producer;
  std::string expected;
  for (const std::string name : {"s1", "s2", "s3"}) {
    const Stream stream = producer.open(name);
    std::string bytes;
    for (const std::string& oddity : odd) {
      bytes += oddity + odd[random() % odd.size()];
      for (auto lines = std::array{3, 2000, 2002, 3900}[random() % 4]; lines > 0; --lines)
        bytes += plain[random() % plain.size()];
    }
    for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
      size = 1 + (random() % 3000);
      stream.write(std::string_view(bytes).substr(at, size), Level::info, random() % 50 == 0 ? Role::user : Role::none);
    }
    int number = 0;
    for (const std::string& line : split_lines(output_of({"cat", "--plain", name}))) {
      expected.append(name).append(":" + std::to_string(++number) + ":").append(line) += '\n';
    }
  }
  EXPECT_TRUE(output_of({"grep", ""}) == expected);
}

TEST_F(Grep, ALineTooLongToHoldIsSearchedAndPrintedWhole) {
  std::string line = "b" + std::string(std::size_t{5} << 20, 'a') + "c";
  line.replace(std::size_t{4} << 20, 70'000, std::string(70'000, 'n'));
  output_of({"pipe", "s"}, "x\n" + line + "\nanother\n");
  for (const char* found : {"^ba", "an+a", "ac$", "^b.*c$"})
    EXPECT_TRUE(output_of({"grep", found}) == "s:2:" + line + '\n') << found;
  EXPECT_EQ(output_of({"grep", R"(^a|[an]$|\bn)"}), "s:3:another\n");
  EXPECT_TRUE(output_of({"grep", "-B", "2", "other"}) == "s-1-x\ns-2-" + line + "\ns:3:another\n");
  EXPECT_TRUE(output_of({"grep", "-A", "1", "x"}) == "s:1:x\ns-2-" + line + '\n');
}

TEST_F(Grep, ContextIsAsGnuGrepGivesIt) {
  std::mt19937 random(11);
  for (const std::string name : {"a", "b", "c", "d"}) {
    std::string text;
    for (int line = 0; line < 3000; ++line) {
      const bool matches = name != "b" && random() % (line < 100 ? 5 : 900) == 0;
      text += (matches ? "hit" : "") + std::string(random() % 3 * 150, '.') + '\n';
    }
    output_of({"pipe", name}, text);
    os::replace_file(folder() / name, text);
  }
  for (const std::string flags : {"-C0", "-C2", "-A3", "-B1", "-A1 -C5", "-B1200", "-C99999999999"}) {
    const auto in_folder = [&](const std::string& line) {
      return Process({"sh", "-c", R"(cd "$0" && )" + line, folder(), program("perdix")}).finish().out;
    };
    const std::string expected = in_folder("grep -n " + flags + " hit a b c d");
    EXPECT_THAT(expected, HasSubstr("\n--\n"));
    EXPECT_TRUE(in_folder(R"("$1" grep )" + flags + " hit") == expected) << flags;
  }
  EXPECT_THAT(perdix({"grep", "-C", "x", "hit"}).err, HasSubstr("'x' is not a number of lines"));
}

TEST_F(Grep, TheFirstMatchHasItsContextToo) {
  output_of({"pipe", "early"}, "1\n2\nnan\nnan\n5\n6\n");
  output_of({"pipe", "also"}, "nan\n");
  EXPECT_EQ(output_of({"grep", "--first", "-B1", "-A2", "nan"}), "early-2-2\nearly:3:nan\nearly-4-nan\nearly-5-5\n");
  EXPECT_EQ(output_of({"grep", "--first", "-A2", "nan", "also"}), "also:1:nan\n");
}

}  // namespace
}  // namespace perdix::test
