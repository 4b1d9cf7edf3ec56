// The real perdix-bench, on host threads alone. Nothing here depends on how fast it finds the machine.
#include <fcntl.h>
#include <gmock/gmock.h>

#include <csignal>
#include <fstream>

#include "bench/harness/waiting.hpp"
#include "os/process.hpp"

namespace perdix::bench {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Program : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::temp_directory_path() / "perdix-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
    fs::create_directory(scratch());
  }

  void TearDown() override {
    EXPECT_TRUE(fs::is_empty(scratch()));
    EXPECT_THAT(processes(), IsEmpty());
    fs::remove_all(folder);
  }

  fs::path scratch() const { return folder / "tmp"; }
  std::string output() const { return os::read_file(folder / "output"); }
  std::string errors() const { return os::read_file(folder / "errors"); }

  pid_t start(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), program);
    const os::Fd out = os::open_file(folder / "output", O_WRONLY | O_CREAT | O_TRUNC);
    const os::Fd err = os::open_file(folder / "errors", O_WRONLY | O_CREAT | O_TRUNC);
    return os::spawn({.arguments = arguments,
                      .variables = {"TMPDIR=" + scratch().native(), "CUDA_VISIBLE_DEVICES="},
                      .output = out.get(),
                      .errors = err.get()});
  }

  int run(const std::vector<std::string>& arguments) const { return os::wait_for_exit(start(arguments)).value(); }

  /// The programs of the live processes that have inherited this test's TMPDIR.
  std::vector<std::string> processes() const {
    std::vector<std::string> programs;
    std::error_code gone;
    for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
      std::ifstream variables(process.path() / "environ");
      for (std::string each; std::getline(variables, each, '\0');) {
        if (each != "TMPDIR=" + scratch().native()) continue;
        programs.push_back(fs::read_symlink(process.path() / "exe", gone).filename());
      }
    }
    return programs;
  }

  /// Has the test run a copy of the program, beside which this script stands in for `name`, and can run it as $real.
  void replace(const std::string& name, const std::string& script) {
    const fs::path built = program.parent_path();
    fs::copy_file(program, folder / "perdix-bench");
    for (const char* each : {"perdix", "perdixd"}) {
      if (each != name) fs::create_symlink(built / each, folder / each);
    }
    std::ofstream(folder / name) << "#!/bin/sh\nreal='" << (built / name).native() << "'\n" << script << '\n';
    fs::permissions(folder / name, fs::perms::owner_all);
    program = folder / "perdix-bench";
  }

  fs::path program = PERDIX_BENCH_PROGRAM;
  fs::path folder;
};

TEST_F(Program, MeasuresEverythingAndSaysWhatItLeftOut) {
  ASSERT_EQ(run({"--quick"}), 0) << errors();
  const std::string table = output();
  for (const std::string rate : {"ring-to-reader", "into-history", "to-a-client"}) {
    for (const char* size : {" +host +16 B", " +host +64 B", " +host +256 B"}) {
      EXPECT_THAT(table, ContainsRegex(rate + size));
    }
  }
  for (const char* row :
       {"\nmemcpy", "\nplain-write", "\nbare-round-trip p50", "\nrecord-round-trip p99", "\nwrite-to-client p99",
        "\npipe", "\ncat-raw", "\nLeft out: kernels", "\nflood-cpu-time", "\nidle-wake-ups"}) {
    EXPECT_THAT(table, HasSubstr(row));
  }
  for (const std::string way : {"bare", "run", "attach", "tmux", "dtach"}) {
    EXPECT_THAT(table, ContainsRegex("\nflood +" + way));
    EXPECT_THAT(table, ContainsRegex("\nkey-to-echo +" + way));
  }
  EXPECT_THAT(table, Not(ContainsRegex("\n(crowd|retained|ended): [^\n]*not measured")));
}

TEST_F(Program, PrintsJsonOfTheChosenGroupAlone) {
  ASSERT_EQ(run({"--quick", "--json", "--check", "latency"}), 0) << errors();
  EXPECT_THAT(output(), testing::StartsWith("{"));
  EXPECT_THAT(output(), HasSubstr(R"("name": "record-round-trip")"));
  EXPECT_THAT(output(), HasSubstr(R"("gpu": null)"));
  EXPECT_THAT(output(), Not(HasSubstr("ring-to-reader")));
}

TEST_F(Program, LeavesCaptureOutWithoutAGpu) {
  ASSERT_EQ(run({"--quick", "--check", "capture"}), 0) << errors();
  EXPECT_THAT(output(), HasSubstr("Left out: capture: it needs a GPU"));
}

TEST_F(Program, RefusesAnUnknownGroup) {
  EXPECT_EQ(run({"rign"}), 2);
  EXPECT_THAT(errors(), HasSubstr("rign"));
}

TEST_F(Program, FailsWhenBytesComeBackChanged) {
  replace("perdix", R"(if [ "$1" = pipe ]; then tr a b | "$real" "$@"; else exec "$real" "$@"; fi)");
  EXPECT_EQ(run({"--quick", "pipe"}), 1);
  EXPECT_THAT(errors(), HasSubstr("differs from what perdix pipe was given"));
  EXPECT_THAT(output(), IsEmpty());
}

TEST_F(Program, FailsWhenBytesComeBackShort) {
  replace("perdix", R"(if [ "$1" = pipe ]; then head -c 1000 | "$real" "$@"; else exec "$real" "$@"; fi)");
  EXPECT_EQ(run({"--quick", "pipe"}), 1);
  EXPECT_THAT(errors(), HasSubstr("ended early, at byte 1000"));
}

TEST_F(Program, FailsWhenAFloodIsNotAllInHistory) {
  replace("perdix", R"(if [ "$1" = cat ]; then "$real" "$@" | sed 5000d; else exec "$real" "$@"; fi)");
  EXPECT_EQ(run({"--quick", "flood"}), 1);
  EXPECT_THAT(errors(), HasSubstr("history differs from what the job wrote"));
}

TEST_F(Program, FailsWhenATailIsWrong) {
  replace("perdix", R"(if [ "$1" = tail ]; then "$real" "$@" | sed 3d; else exec "$real" "$@"; fi)");
  EXPECT_EQ(run({"--quick", "retained"}), 1);
  EXPECT_THAT(errors(), HasSubstr("perdix tail differs"));
}

TEST_F(Program, FailsWhenAPlotLacksItsSpike) {
  replace("perdix", R"(if [ "$1" = plot ]; then "$real" "$@" | sed 's/ 50 ┤.*/ 50 ┤/'; else exec "$real" "$@"; fi)");
  EXPECT_EQ(run({"--quick", "curves"}), 1);
  EXPECT_THAT(errors(), HasSubstr("the plot does not have one mark after ' 50"));
}

TEST_F(Program, FailsWhenAnExportLacksARow) {
  replace("perdix", R"(if [ "$1" = export ]; then "$real" "$@" | sed 500d; else exec "$real" "$@"; fi)");
  EXPECT_EQ(run({"--quick", "curves"}), 1);
  EXPECT_THAT(errors(), HasSubstr("the export's row for step 498"));
}

TEST_F(Program, AMissedTargetFailsOnlyUnderCheck) {
  replace("perdixd", R"(ballast=$(head -c 70000000 /dev/zero | tr '\0' x); "$real"; echo "${#ballast}")");
  EXPECT_EQ(run({"--quick", "pipe"}), 0) << errors();
  EXPECT_THAT(output(), ContainsRegex("under 64 MiB +[0-9.]+ +missed"));
  EXPECT_EQ(run({"--quick", "--check", "pipe"}), 1);
  EXPECT_THAT(errors(), HasSubstr("missed: perdixd's peak memory"));
}

TEST_F(Program, SaysWhyTheDaemonDidNotStart) {
  replace("perdixd", "echo 'no room' >&2; exit 1");
  EXPECT_EQ(run({"--quick", "history"}), 1);
  EXPECT_THAT(errors(), HasSubstr("perdixd did not start: no room"));
}

TEST_F(Program, LeavesNothingBehindWhenInterrupted) {
  replace("perdix", "exec sleep 600");
  const pid_t process = start({"--quick", "pipe"});
  nap_until("the run to reach perdix pipe", [&] { return processes().size() >= 4; });
  EXPECT_THAT(processes(), testing::Contains("perdixd"));
  kill(process, SIGINT);
  EXPECT_EQ(os::wait_for_exit(process), 128 + SIGINT);
}

}  // namespace
}  // namespace perdix::bench
