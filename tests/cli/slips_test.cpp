#include <gmock/gmock.h>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Slips = Sandbox;

TEST_F(Slips, HelpIsACommandToo) {
  EXPECT_EQ(output_of({"help"}), output_of({"--help"}));
  EXPECT_EQ(output_of({"help", "tail"}), output_of({"tail", "--help"}));
  EXPECT_EQ(output_of({"version"}), output_of({"--version"}));
}

TEST_F(Slips, ABorrowedCommandThatOnlyShowsThingsRunsAndNamesOurs) {
  output_of({"pipe", "log"}, "text\n");
  const Outcome logs = perdix({"logs", "-f", "log"});
  EXPECT_EQ(logs.status, 0);
  EXPECT_EQ(logs.out, "text\n");
  EXPECT_THAT(split_lines(logs.err), ElementsAre(HasSubstr("'perdix cat'")));
  EXPECT_EQ(parse_json_lines(output_of({"ps", "--json"})).at(0).at("name"), "log");
}

TEST_F(Slips, OthersAreWrongUsageAndGetWhatWasMeant) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> slips{
      {{"atach", "x"}, "'perdix attach'"},
      {{"help", "tial"}, "'perdix tail'"},
      {{"KILL", "x"}, "'perdix kill'"},
      {{"exec", "true"}, "'perdix run'"},
      {{"delete", "x"}, "'perdix rm'"},
      {{"-f", "tail"}, "flags come after the command"},
      {{"xyzzy"}, "'xyzzy' is not a command; see"},
      {{"tail", "--folow", "x"}, "'--folow' is not a flag (did you mean '--follow'?)"},
      {{"tail", "-follow", "x"}, "'-follow' is not a flag (did you mean '--follow'?)"},
      {{"grep", "--contxt=3"}, "'--context'"},
      {{"run", "--detatch", "--", "true"}, "'--detach'"},
      {{"cat", "-n", "5", "x"}, "'perdix tail -n"},
      {{"stop", "job"}, "'perdix kill NAME'"}};
  for (const auto& [arguments, help] : slips) {
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, 2) << help;
    EXPECT_THAT(split_lines(outcome.err), ElementsAre(HasSubstr(help)));
  }
}

TEST_F(Slips, ABareNumberIsACountUnlessItIsAValueOrComesAfterTheFlags) {
  output_of({"pipe", "--", "-1"}, "a\nb\nc\n");
  EXPECT_EQ(output_of({"tail", "-2", "--", "-1"}), "b\nc\n");
  EXPECT_EQ(output_of({"tail", "*1", "-1f"}), "c\n");
  EXPECT_THAT(perdix({"tail", "-fn", "-2", "x"}).err, HasSubstr("'-2' is not a number of lines"));
}

TEST_F(Slips, GrepSearchesForANegativeNumber) {
  output_of({"pipe", "train"}, "reward -1\nreward 1\nloss -0.5\n");
  EXPECT_EQ(output_of({"grep", "-1", "train"}), "train:1:reward -1\n");
  EXPECT_EQ(output_of({"grep", "-0.5"}), "train:3:loss -0.5\n");
}

}  // namespace
}  // namespace perdix::test
