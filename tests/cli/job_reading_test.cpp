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
  EXPECT_EQ(output_of({"cat", "--plain", "job"}), "oldthirdfirst\n");
  std::string texts;
  for (const Fields& record : records("job")) texts += record.at("text");
  EXPECT_EQ(texts, bytes);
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
