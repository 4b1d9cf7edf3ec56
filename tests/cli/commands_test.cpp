#include <gmock/gmock.h>

#include <csignal>
#include <perdix/perdix.hpp>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Pipe = Sandbox;
using Ls = Sandbox;
using Stop = Sandbox;
using Usage = Sandbox;

TEST_F(Pipe, AnyBytesComeBackExactlyAlsoFromANewDaemon) {
  using namespace std::string_literals;
  const std::vector<std::string> inputs{"", "no final newline",
                                        "\xef\xbb\xbf"
                                        "crlf\r\nlatin-1 \xe9\r\nnul \0\x1b]0;t\a"s,
                                        random_bytes(std::size_t{40} << 20, 1)};
  for (std::size_t i = 0; i < inputs.size(); ++i) output_of({"pipe", std::to_string(i)}, inputs[i]);
  output_of({"stop"});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    EXPECT_TRUE(raw(std::to_string(i)) == inputs[i]) << i;
    EXPECT_EQ(listing(std::to_string(i)).at("bytes"), std::to_string(inputs[i].size()));
  }
}

TEST_F(Pipe, RefusesALiveNameAndLeavesThatStreamAlone) {
  Process first(command({"pipe", "--tee", "job"}));
  first.send("first");
  first.await("first");
  const Outcome second = perdix({"pipe", "job"}, "second");
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr("'job' is live"));
  EXPECT_EQ(first.finish().status, 0);
  EXPECT_EQ(raw("job"), "first");
  EXPECT_EQ(status().at("streams"), "1");
}

TEST_F(Pipe, ANameNeverBecomesAPath) {
  output_of({"pipe", "../../../escaped"}, "text");
  EXPECT_EQ(raw("../../../escaped"), "text");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder())) {
    EXPECT_NE(entry.path().filename(), "escaped");
  }
}

TEST_F(Pipe, FailsRatherThanPrintsWhenThereIsNoDaemon) {
  set_variable("PERDIX_DAEMON", folder() / "missing");
  const Outcome outcome = perdix({"pipe", "s"}, "text");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("cannot run"));
}

TEST_F(Pipe, TeeKeepsThePipelineGoingAfterAForcedStop) {
  Process pipe(command({"pipe", "--tee", "s"}));
  await_stream("s");
  output_of({"stop", "--force"});
  const std::string input = random_bytes(std::size_t{10} << 20, 2);
  pipe.send(input);
  const Outcome outcome = pipe.finish();
  EXPECT_TRUE(outcome.out == input);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "perdix: not all of the input is in history: perdixd was stopped\n");
}

TEST_F(Pipe, TeeKeepsThePipelineGoingWhenNoDaemonStarts) {
  set_variable("PERDIX_DAEMON", folder() / "missing");
  const Outcome outcome = perdix({"pipe", "--tee", "s"}, "text");
  EXPECT_EQ(outcome.out, "text");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot run"));
}

TEST_F(Pipe, KeepsItsWritersLastWordsAfterCtrlC) {
  for (const bool writer_ends : {true, false}) {
    Process pipe(command({"pipe", "--tee", "s"}));
    pipe.send("so far");
    pipe.await("so far");
    pipe.signal(SIGINT);
    pipe.send(", then a traceback");
    if (!writer_ends) output_of({"cat", "-f", "s"});
    EXPECT_EQ(pipe.finish().status, 128 + SIGINT);
    EXPECT_EQ(raw("s"), "so far, then a traceback");
    EXPECT_EQ(listing("s").at("state"), "ended");
    EXPECT_EQ(listing("s").contains("reason"), !writer_ends);
  }
}

TEST_F(Usage, ArgumentsMeanWhatTheySay) {
  output_of({"pipe", "[a,b]"}, "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n");
  EXPECT_THAT(output_of({"tail", "-n", "010", "[a,b]"}), testing::StartsWith("2\n"));
  EXPECT_EQ(listing("[a,b]").at("name"), "[a,b]");
}

TEST_F(Ls, ShowsStateSizeDropsAndTheLastLineInNaturalOrder) {
  output_of({"pipe", "rank10"}, std::string(2000, 'x') + "\n\x1b[31m10%\r100%\x1b[0m\n\n");
  output_of({"pipe", "日本"}, "");
  Producer producer;
  const Stream live = producer.open("rank2");
  live.write("one\nunfinished");
  EXPECT_THAT(output_of({"ls"}), testing::MatchesRegex("NAME    STATE     SIZE  DROPPED  QUIET  LAST LINE\n"
                                                       "rank2   live      14 B        0    [ 0-9][0-9]s  unfinished\n"
                                                       "rank10  ended  2.0 KiB        0      -  100%\n"
                                                       "日本    ended      0 B        0      -\n"));
  const Fields fields = listing("rank2");
  EXPECT_THAT(fields, testing::IsSupersetOf(Fields{{"name", "rank2"},
                                                   {"state", "live"},
                                                   {"exit", "null"},
                                                   {"records", "1"},
                                                   {"bytes", "14"},
                                                   {"dropped", "0"},
                                                   {"attention", "false"},
                                                   {"labels", "{}"}}));
}

TEST_F(Ls, ShowsTheTwentyLastEndedUnlessAskedForAll) {
  Producer producer;
  const Stream live = producer.open("live");
  for (int i = 0; i < 25; ++i) producer.open("old/" + std::to_string(i)).close();
  producer.open("old/24").close();
  const std::vector<Fields> shown = parse_json_lines(output_of({"ls", "--json"}));
  ASSERT_EQ(shown.size(), 21);
  EXPECT_EQ(shown[1].at("name"), "old/5");
  EXPECT_EQ(split_lines(output_of({"ls", "-a", "--json"})).size(), 27);
  EXPECT_THAT(output_of({"ls", "-a", "old/24"}), HasSubstr("old/24@1"));
  EXPECT_EQ(perdix({"ls", "nothing"}).status, 1);
}

TEST_F(Stop, RefusesWhileProducersLiveAndNeverStartsADaemon) {
  EXPECT_EQ(perdix({"stop"}).status, 0);
  EXPECT_EQ(perdix({"status"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(instance_folder()));

  Producer producer;
  EXPECT_EQ(status().at("producers"), "1");
  EXPECT_THAT(output_of({"status"}), HasSubstr("pid            " + std::to_string(daemon_pid()) + "\n"));
  const Outcome refused = perdix({"stop"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("1 producer is still live"));
  producer.close();
  EXPECT_EQ(perdix({"stop"}).status, 0);
  EXPECT_EQ(perdix({"status"}).status, 1);
}

TEST_F(Usage, WrongUsageIsStatusTwoAndOneLine) {
  const std::vector<std::vector<std::string>> cases{{"frobnicate"},
                                                    {"cat"},
                                                    {"cat", "--raw", "--json", "s"},
                                                    {"tail", "-n", "-3", "s"},
                                                    {"tail", "-n", "ten", "s"},
                                                    {"pipe", "a", "b"}};
  for (const auto& arguments : cases) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, 2) << arguments.back();
    EXPECT_THAT(split_lines(outcome.err), ElementsAre(HasSubstr("--help"))) << arguments.back();
  }
  EXPECT_THAT(output_of({"--help"}), HasSubstr("attach"));
  EXPECT_THAT(perdix({"pipe", "bad\nname"}).err, HasSubstr("'bad\\x0aname' must be UTF-8"));
}

class Examples : public Sandbox {
 protected:
  /// Each line is run where no instance or file can be made, so that it fails just after it has read its arguments.
  void expect_example(std::vector<std::string> words) {
    const std::string name = words.front() + (words.size() > 1 ? " " + words.back() : "");
    words.front() = program(words.front());
    words.emplace_back("--help");
    const std::vector<std::string> help = split_lines(Process(words).finish().out);
    const auto heading = std::ranges::find(help, "Example:");
    ASSERT_NE(heading, help.end()) << name;
    std::vector<std::string> lines(heading + 1, help.end());
    std::erase(lines, "");
    EXPECT_THAT(lines, testing::SizeIs(testing::AllOf(testing::Ge(1), testing::Le(3)))) << name;
    const std::vector<std::string> nowhere{"PERDIX_DIR=/dev/null/none", "TMPDIR=/dev/null/none",
                                           "PATH=" + program("perdix").parent_path().native()};
    for (const std::string& line : lines) {
      EXPECT_THAT(line, HasSubstr(name));
      const Outcome outcome = Process({"/bin/sh", "-c", line}, Process::Io::terminal, nowhere).finish();
      EXPECT_NE(outcome.status, 2) << line;
      EXPECT_THAT(outcome.err, testing::StartsWith("perdix")) << line;
    }
  }
};

TEST_F(Examples, EachHelpEndsWithOneWhoseArgumentsParse) {
  const bool has_bridge = std::filesystem::exists(program("perdix-bridge"));
  const std::vector<std::string> offers = split_lines(output_of({"__complete", "--", ""}));
  ASSERT_GT(offers.size(), 16);
  for (const std::string& offer : std::span(offers).subspan(1)) {
    const std::string name = offer.substr(0, offer.find('\t'));
    if (name != "bridge" || has_bridge) expect_example({"perdix", name});
  }
  for (const char* name : {"perdix", "perdixd", "perdix-bridge", "perdix-bench"}) {
    if (std::filesystem::exists(program(name))) expect_example({name});
  }
}

}  // namespace
}  // namespace perdix::test
