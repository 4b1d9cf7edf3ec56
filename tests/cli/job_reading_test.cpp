#include <gmock/gmock.h>

#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class JobReading : public Sandbox {
 protected:
  static void run_to_end(const std::string& name, const std::string& script) {
    output_of({"run", "-d", "-n", name, "--", "sh", "-c", script});
    ASSERT_TRUE(eventually([&] { return listing(name).at("state") == "ended"; }));
  }
};

TEST_F(JobReading, LsShowsTheExitStatusAndWhoNeedsAttention) {
  run_to_end("calm", "echo done");
  run_to_end("loud", R"(printf 'help\a\n'; exit 3)");
  EXPECT_THAT(listing("calm"), testing::IsSupersetOf(Fields{{"exit", "0"}, {"attention", "false"}}));
  EXPECT_THAT(listing("loud"), testing::IsSupersetOf(Fields{{"exit", "3"}, {"attention", "true"}}));
  EXPECT_THAT(output_of({"ls"}), ContainsRegex("calm  exit 0     .*done\nloud  exit 3 !   .*help\n"));
}

TEST_F(JobReading, ScreenGivesWhatAJobLeftOnItAndOtherFormsShowNoCheckpoints) {
  const std::string bytes = "old\x1b[2J\x1b[3;5Hthird\x1b[1;1Hfirst\a";
  run_to_end("job", "printf '" + bytes + "'");
  EXPECT_EQ(output_of({"cat", "--screen", "job"}), "first\n\n    third\n");
  EXPECT_EQ(output_of({"cat", "--screen", "--host", "test-host", "job"}), "first\n\n    third\n");
  EXPECT_EQ(output_of({"cat", "job"}), bytes);
  EXPECT_EQ(output_of({"cat", "--plain", "job"}), "old\nfirst\n    third\n");
  std::string texts;
  for (const Fields& record : records("job")) texts += record.at("text");
  EXPECT_EQ(texts, bytes);
}

TEST_F(JobReading, EditingAWrappedCommandInBashErasesNoOutput) {
  output_of({"run", "-d", "-n", "r", "--", "env", "PS1=$ ", "HISTFILE=", "bash", "--norc"});
  output_of({"wait", "--for", R"(\$ )", "r"});
  const std::string wrapped = ": " + std::string(130, 'x');
  output_of({"send", "r", wrapped, "--enter"});
  output_of({"send", "r", "echo answer $((6*7))", "--enter"});
  ASSERT_TRUE(eventually([] { return output_of({"cat", "--plain", "r"}).ends_with("answer 42\n$ \n"); }));
  for (const char* key : {"Up", "Up", "Down", "C-u"}) output_of({"send", "r", "--key", key});
  output_of({"send", "r", "exit", "--enter"});
  ASSERT_TRUE(eventually([] { return listing("r").at("state") == "ended"; }));
  EXPECT_THAT(output_of({"grep", "^answer 42$", "r"}), HasSubstr("answer 42"));
  const std::string transcript = output_of({"cat", "--plain", "r"});
  EXPECT_THAT(transcript, HasSubstr("$ " + wrapped + "\n$ echo answer $((6*7))\nanswer 42\n$ exit"));
  EXPECT_EQ(output_of({"tail", "--plain", "--level=info", "-n", "100", "r"}), transcript);
}

TEST_F(JobReading, ScreenNeedsOneJobAndNoOtherForm) {
  output_of({"pipe", "group/a"}, "text\n");
  output_of({"pipe", "group/b"}, "text\n");
  EXPECT_THAT(perdix({"cat", "--screen", "group"}).err, HasSubstr("name just one"));
  EXPECT_EQ(perdix({"cat", "--screen", "group/a"}).status, 1);
  for (const char* flag : {"-f", "-F", "--raw", "--plain", "--json", "--since=1m", "--level=info"}) {
    EXPECT_EQ(perdix({"cat", "--screen", flag, "group/a"}).status, 2) << flag;
  }
  EXPECT_EQ(perdix({"tail", "--screen", "group/a"}).status, 2);
}

}  // namespace
}  // namespace perdix::test
