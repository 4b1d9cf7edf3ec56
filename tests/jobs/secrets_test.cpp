// Of a job's command line, only the program's name is kept.
#include <fstream>

#include "jobs/jobs.hpp"

namespace perdix::test {
namespace {

class Secrets : public Jobs {
 protected:
  void SetUp() override { set_variable("PERDIX_LOG_LEVEL", "debug"); }

  /// In history, the daemon's log and all its other files, before and after the streams are removed.
  void expect_none_stored() const {
    const auto search = [this](const std::string& word) {
      return Process({"grep", "-ral", "-D", "skip", word, instance_folder()}).finish().out;
    };
    EXPECT_THAT(search("labels"), HasSubstr("history"));  // It is not compressed, so a search sees into it.
    EXPECT_EQ(search("hush"), "");
    output_of({"rm", "**"});
    output_of({"stop", "--force"});
    EXPECT_EQ(search("hush"), "");
    EXPECT_EQ(Process({"find", instance_folder(), "-name", "*hush*"}).finish().out, "");
  }
};

TEST_F(Secrets, NoArgumentIsStored) {
  for (const char* mode : {"-d", "-t", "--"}) {
    output_of(
        {"run", mode, "/usr/bin/env", "KEY=hush", "true", "--password=hush", "-H", "Bearer hush", "a://b/?t=hush"});
    EXPECT_EQ(await_end("env"), 0);
    EXPECT_EQ(listing("env").at("labels/command"), "env");
  }
  expect_none_stored();
}

TEST_F(Secrets, AFirstWordThatIsNoProgramIsNotStored) {
  for (const char* mode : {"-d", "-t", "--"}) {
    for (const char* word : {"hush", "login --password hush", "curl a://b/?token=hush"}) {
      EXPECT_EQ(perdix({"run", mode, word}).status, 127);
      EXPECT_EQ(await_end("job"), 127);
      EXPECT_THAT(listing("job").at("reason"), HasSubstr("cannot run"));
    }
  }
  expect_none_stored();
}

TEST_F(Secrets, AnAssignmentIsRefusedWithTheRemedyAndWithoutItsValue) {
  for (const char* mode : {"-d", "-t", "--"}) {
    const Outcome outcome = perdix({"run", mode, "API_KEY=a/hush", "true"});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("API_KEY=... perdix run CMD"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("hush")));
  }
  EXPECT_EQ(output_of({"ls", "--json"}), "");
}

TEST_F(Secrets, AProgramWithAnEqualsSignInItsPathRuns) {
  const os::Path script = folder() / "rate=3";
  std::ofstream(script) << "exit 9\n";
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  EXPECT_EQ(perdix({"run", script}).status, 9);
  EXPECT_EQ(await_end("rate=3"), 9);
}

}  // namespace
}  // namespace perdix::test
