// A daemon that is started on demand serves jobs that do not have its starter's limits.
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>

#include <deque>
#include <perdix/producer.hpp>

#include "support/daemon_killer.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

class Limits : public Sandbox {
 protected:
  /// In the script, "$0" is perdix and "$1" is perdixd.
  static void shell(const std::string& script) {
    const Outcome outcome = Process({"bash", "-c", script, program("perdix"), program("perdixd")}).finish();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  static rlimit limit_of(pid_t process, decltype(RLIMIT_AS) resource) {
    rlimit limit{};
    EXPECT_EQ(prlimit(process, resource, nullptr, &limit), 0);
    return limit;
  }

  static long address_kibibytes(pid_t process) {
    const std::string fields = os::read_file("/proc/" + std::to_string(process) + "/status");
    return std::stol(fields.substr(fields.find("VmSize:") + 7));
  }
};

TEST_F(Limits, SoftOnesAndTheCpuMaskAreNotInherited) {
  const std::string core = std::to_string(sched_getcpu());
  shell("ulimit -S -f 1000 -t 1000; exec taskset -c " + core + R"( "$0" ls)");
  const pid_t daemon = daemon_pid();
  for (const auto resource : {RLIMIT_FSIZE, RLIMIT_CPU}) {
    EXPECT_EQ(limit_of(daemon, resource).rlim_cur, limit_of(0, resource).rlim_max);
  }
  cpu_set_t cores;
  ASSERT_EQ(sched_getaffinity(daemon, sizeof cores, &cores), 0);
  EXPECT_GE(CPU_COUNT(&cores), os::usable_cores());
}

TEST_F(Limits, AProducerWithoutTheHardOnesBringsANewDaemonAndLosesNothing) {
  shell(R"(ulimit -f 20000; echo early | nice "$0" pipe early)");
  const pid_t confined = daemon_pid();
  Process pipe(command({"pipe", "late"}));
  const std::string bytes = random_bytes(1 << 20, 1);
  pipe.send(bytes);
  ASSERT_EQ(pipe.finish().status, 0);
  ASSERT_TRUE(eventually([&] { return !is_running(confined) && perdix({"status"}).status == 0; }));

  const pid_t successor = daemon_pid();
  EXPECT_EQ(limit_of(successor, RLIMIT_FSIZE).rlim_cur, limit_of(0, RLIMIT_FSIZE).rlim_max);
  EXPECT_LE(getpriority(PRIO_PROCESS, successor), getpriority(PRIO_PROCESS, 0));
  EXPECT_TRUE(raw("early") + raw("late") == "early\n" + bytes);
  shell(R"(ulimit -f 20000; echo again | "$0" pipe again)");
  EXPECT_THAT(processes_of(instance_folder().parent_path(), "perdixd"), testing::ElementsAre(successor));
}

TEST_F(Limits, ADaemonThatWasStartedByHandKeepsItsOwnAndMakesSmallerSegments) {
  shell(R"(ulimit -f 2048; exec "$1" --detach)");
  const pid_t daemon = daemon_pid();
  const std::string bytes = random_bytes(8 << 20, 1);
  output_of({"pipe", "large"}, bytes);
  EXPECT_TRUE(raw("large") == bytes);
  EXPECT_THAT(processes_of(instance_folder().parent_path(), "perdixd"), testing::ElementsAre(daemon));
}

TEST_F(Limits, AProducerTakesLittleMoreOfTheDaemonsAddressesThanItsRing) {
  constexpr int kProducers = 40;
  output_of({"pipe", "first"}, "line\n");
  const long before = address_kibibytes(daemon_pid());
  std::deque<Producer> producers(kProducers);
  for (Producer& producer : producers) ASSERT_TRUE(producer.flush());
  output_of({"ls"});
  EXPECT_LT((address_kibibytes(daemon_pid()) - before) / kProducers, 24 << 10);
}

}  // namespace
}  // namespace perdix::test
