#include <gmock/gmock.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <perdix/producer.hpp>
#include <random>
#include <thread>

#include "daemon/crash_lines.hpp"
#include "support/daemon_killer.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

constexpr const char* kCutNotice = "the record before this was cut short";

class KilledProducer : public Sandbox {
 protected:
  static std::vector<std::string> victim(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), os::this_program().parent_path() / "crash-victim");
    return arguments;
  }

  static void kill_and_reap(Process& process) {
    process.signal(SIGKILL);
    const Outcome outcome = process.finish();
    EXPECT_EQ(outcome.status, 128 + SIGKILL) << outcome.err;
  }

  /// How many whole lines of each writer the ended stream has. Anything else must be a start that is marked as cut.
  static std::array<int, Witness::kWriters> whole_lines(const std::string& name) {
    const Outcome read = perdix({"cat", "-f", "--raw", name});
    EXPECT_EQ(read.status, 0) << read.err;
    std::array<int, Witness::kWriters> next{};
    int cuts = 0;
    for (std::string_view rest = read.out; !rest.empty();) {
      const int writer = rest.front() - '0';
      const std::string line = line_of(writer, next.at(writer));
      std::size_t common = line.size();
      if (rest.starts_with(line)) {
        ++next[writer];
        EXPECT_EQ(cuts, 0);
      } else {
        common = std::ranges::mismatch(line, rest).in1 - line.begin();
        if (common < 8000) throw Error(name + " has a torn or missing record before " + std::string(rest, 0, 20));
        ++cuts;
      }
      rest.remove_prefix(common);
    }
    EXPECT_THAT(split_lines(read.err), testing::Contains(HasSubstr(kCutNotice)).Times(cuts));
    return next;
  }

  /// A write that had not returned may have been committed or not.
  static void expect_all_that_returned(const std::string& name, const SharedWitness& witness) {
    const auto found = whole_lines(name);
    for (int writer = 0; writer < Witness::kWriters; ++writer) {
      EXPECT_THAT(found[writer] - witness->returned[writer], testing::AnyOf(0, 1)) << "writer " << writer;
    }
  }

  /// More than a ring holds cannot be written while no daemon reads.
  static void let_it_write(const SharedWitness& witness) {
    witness->is_held = false;
    const auto has_written = [](const std::atomic<int>& lines) { return lines >= 10; };
    ASSERT_TRUE(eventually([&] { return std::ranges::any_of(witness->returned, has_written); }));
  }
};

TEST_F(KilledProducer, AtAnyMomentKeepsWhatWasCommittedAndIsLost) {
  output_of({"ls"});
  std::mt19937 random(3);
  const std::array stages{Witness::connecting, Witness::opening, Witness::writing, Witness::writing,
                          Witness::writing,    Witness::writing, Witness::closing, Witness::closed};
  for (std::size_t round = 0; round < (PERDIX_SANITIZED ? 2 : 6) * stages.size(); ++round) {
    const std::string name = "victim" + std::to_string(round);
    SCOPED_TRACE(name);
    const SharedWitness witness(folder() / name);
    const Witness::Stage stage = stages[round % stages.size()];
    const int lines = stage == Witness::writing ? static_cast<int>(random() % Witness::kLines) : 0;
    Process process(victim({"life", name, folder() / name}));
    for (const auto deadline = std::chrono::steady_clock::now() + kDeadline;
         witness->stage < stage || witness->returned[0] < lines;) {
      ASSERT_TRUE(std::chrono::steady_clock::now() < deadline);
      std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
    }
    kill_and_reap(process);

    const Witness::Stage reached = witness->stage;
    if (reached < Witness::writing && perdix({"ls", name}).status != 0) continue;
    await_stream(name);
    expect_all_that_returned(name, witness);
    if (reached != Witness::closing) {
      EXPECT_EQ(listing(name).at("state"), reached == Witness::closed ? "ended" : "lost");
    }
  }
  EXPECT_TRUE(eventually([&] { return status().at("producers") == "0"; }));
  EXPECT_EQ(status().at("refused_peers"), "0");
}

TEST_F(KilledProducer, InMidFrameKeepsWhatLiesBehindTheHoleAndMarksACutRecord) {
  // With the second, the first hole straddles the ring's wrap.
  for (const int lines_before : {1, 500}) {
    std::string before;
    for (int number = 0; number < lines_before; ++number) before += "before\n";
    Process process(victim({"holes", std::to_string(lines_before)}));
    process.await("stuck");
    EXPECT_EQ(raw("log"), before);  // While its writer lives, a hole may yet be filled.
    kill_and_reap(process);

    const Outcome read = perdix({"cat", "-f", "--raw", "log"});
    const std::string two_pieces(std::size_t{2} * (8192 - 64), 'l');
    EXPECT_TRUE(read.out == before.append("between\nbehind\n").append(two_pieces)) << read.out.size();
    EXPECT_THAT(split_lines(read.err), testing::ElementsAre(HasSubstr(kCutNotice), HasSubstr("log: lost")));
    EXPECT_EQ(records("log").back().at("gap/reason"), "cut");
    EXPECT_EQ(listing("log").at("records"), std::to_string(lines_before + 2));
    EXPECT_THAT(Process({"cat", split_lines(output_of({"pty", "log"})).at(0)}).finish().out, HasSubstr(kCutNotice));
    EXPECT_EQ(raw("brief"), "all of it\n");
    EXPECT_EQ(listing("brief").at("state"), "ended");
  }
}

TEST_F(KilledProducer, WhileTheDaemonStandsStillLosesNothing) {
  const SharedWitness witness(folder() / "witness");
  witness->is_held = true;
  Process process(victim({"life", "log", folder() / "witness"}));
  await_stream("log");
  {
    const Frozen daemon(daemon_pid());
    let_it_write(witness);
    kill_and_reap(process);
  }
  expect_all_that_returned("log", witness);
  EXPECT_EQ(listing("log").at("state"), "lost");
}

TEST_F(KilledProducer, WhileNoDaemonRunsLosesWhatWasInItsRingAndIsLost) {
  const SharedWitness witness(folder() / "witness");
  witness->is_held = true;
  Process process(victim({"life", "log", folder() / "witness"}));
  await_stream("log");
  output_of({"stop", "--force"});
  let_it_write(witness);
  kill_and_reap(process);
  EXPECT_THAT(whole_lines("log"), testing::Each(0));
  EXPECT_EQ(listing("log").at("state"), "lost");
  EXPECT_THAT(listing("log").at("reason"), HasSubstr("its last records may be missing"));
}

TEST_F(KilledProducer, ThatNoDaemonEverSawLeavesAStreamThatSaysSoOnce) {
  output_of({"ls"});
  const pid_t daemon = daemon_pid();
  kill(daemon, SIGSTOP);
  const pid_t child = fork();
  if (child == 0) {
    Producer producer({.patience = std::chrono::milliseconds(10)});
    const Stream log = producer.open("log");
    log.write("never stored\n");
    std::raise(SIGKILL);
  }
  EXPECT_EQ(os::wait_for_exit(child), 128 + SIGKILL);
  kill(daemon, SIGKILL);
  for (int start = 0; start < 2; ++start, output_of({"stop"})) {
    const std::vector<Fields> listed = parse_json_lines(output_of({"ls", "-a", "--json"}));
    ASSERT_EQ(listed.size(), 1);
    EXPECT_THAT(listed[0].at("name"), testing::MatchesRegex("unnamed/.*/unseen"));
    EXPECT_EQ(listed[0].at("state"), "lost");
  }
}

TEST_F(KilledProducer, IsLostAlthoughItsForkedChildLivesOn) {
  Process process(victim({"fork"}));
  ASSERT_TRUE(eventually([&] { return perdix({"cat", "log"}).out == "from the parent\n"; }));
  process.send("!");
  process.await("forked");
  process.signal(SIGKILL);
  EXPECT_THAT(perdix({"cat", "-f", "log"}).err, HasSubstr("log: lost"));
}

TEST_F(KilledProducer, AChildThatWasForkedWhileItStartedTheDaemonKeepsNoLock) {
  os::make_private_directory(instance_folder());
  const os::Path log = instance_folder() / "perdixd.log";
  ASSERT_EQ(mkfifo(log.c_str(), 0600), 0);  // A daemon stands still in its start-up, opening this.
  Process process(victim({"fork"}));
  const pid_t daemon = await_daemon(instance_folder());
  process.send("!");
  process.await("forked");
  {
    const Frozen held(daemon);
    std::filesystem::remove(log);
    kill(daemon, SIGKILL);
  }
  ASSERT_TRUE(eventually([&] { return perdix({"cat", "log"}).out == "from the parent\n"; }));
  process.signal(SIGKILL);
  EXPECT_THAT(perdix({"cat", "-f", "log"}).err, HasSubstr("log: lost"));
}

}  // namespace
}  // namespace perdix::test
