// The command that the daemon runs on attention or failure.
#include <csignal>
#include <fstream>

#include "daemon/notify/notice_queue.hpp"
#include "jobs/jobs.hpp"

namespace perdix::test {
namespace {

using testing::ElementsAre;

class Notify : public Jobs {
 protected:
  void SetUp() override {
    set_variable("HERE", folder());
    set_variable("PERDIX_NOTIFY", std::nullopt);
    set_variable("PERDIX_CONFIG", folder() / "config.toml");
    configure(R"(printf '%s\n' "$PERDIX_EVENT|$PERDIX_STREAM|$PERDIX_MESSAGE|$PERDIX_EXIT" >>"$HERE/events")");
    std::ofstream(folder() / "events").close();
  }

  void configure(const std::string& command) const {
    os::replace_file(folder() / "config.toml", "notify = '''" + command + " '''\n");
  }

  /// All of the events, once there are this many.
  std::vector<std::string> events(std::size_t count) const {
    const auto read = [this] { return split_lines(os::read_file(folder() / "events", 1 << 20)); };
    EXPECT_TRUE(eventually([&] { return read().size() >= count; }));
    return sorted(read());
  }

  /// The daemon has then started all the commands for earlier events, and they have ended.
  void settle(std::size_t earlier) const {
    start("last", "exit 1");
    events(earlier + 1);
    EXPECT_TRUE(eventually([] { return os::descendants_of(daemon_pid()).empty(); }));
  }

  bool log_comes_to_have(const std::string& text) const {
    return eventually(
        [&] { return os::read_file(instance_folder() / "perdixd.log", 1 << 20).find(text) != std::string::npos; });
  }
};

TEST_F(Notify, RunsOnceForEachEventWithHostileTextAsData) {
  const std::string hostile = R"(-x '"; touch $HERE/broken `touch $HERE/broken`)";
  set_variable("TEXT", hostile);
  start("$(exit) 'a", R"(printf '\e]9;%s\a' "$TEXT")");
  EXPECT_THAT(events(1), ElementsAre("attention|$(exit) 'a|" + hostile + "|"));
  start("fine", "true");
  start("lingers", "sleep 600 & exit 3");
  start("storm", R"(for i in {1..2000}; do printf '\a'; done)");
  EXPECT_EQ(await_end("storm"), 0);
  events(3);
  output_of({"kill", "lingers"});
  EXPECT_TRUE(eventually([] { return os::descendants_of(daemon_pid()).empty(); }));
  kill_daemon();
  settle(3);
  EXPECT_THAT(events(4), ElementsAre(HasSubstr("attention|$"), "attention|storm|needs attention|",
                                     "failure|last|ended with status 1|1", "failure|lingers|ended with status 3|3"));
  EXPECT_FALSE(std::filesystem::exists(folder() / "broken"));
}

TEST_F(Notify, AKilledJobAndTheStreamsOfItsProgramsAreNoFailure) {
  set_variable("PERDIX", program("perdix"));
  const std::string script = R"("$PERDIX" pipe "$PERDIX_STREAM-log" </dev/tty & echo "pipe $!."; exec sleep 600)";
  for (const std::string name : {"killed", "crashed"}) {
    start(name, script);
    await_stream(name + "-log");
  }
  output_of({"kill", "-s", "KILL", "killed"});
  EXPECT_EQ(await_end("killed-log"), 1);
  EXPECT_EQ(listing("killed-log").at("killed"), "true");
  kill(number_after("crashed", "pipe"), SIGKILL);
  events(1);
  output_of({"kill", "crashed"});
  settle(1);
  EXPECT_THAT(events(2), ElementsAre("failure|crashed-log|lost: its producer vanished|", HasSubstr("|last|")));
}

TEST_F(Notify, AChangedSettingCountsAtOnceAndFailuresAreLogged) {
  output_of({"ls"});
  configure("echo no such display >&2; exit 7");
  start("a", "exit 1");
  EXPECT_TRUE(log_comes_to_have("failure of 'a' exited with 7: no such display"));
  os::replace_file(folder() / "config.toml", "notify = [");
  start("b", "exit 1");
  EXPECT_TRUE(log_comes_to_have("the notify command stays as it was"));
  EXPECT_TRUE(log_comes_to_have("failure of 'b' exited with 7"));
}

TEST_F(Notify, SlowCommandsRunFourAtATimeAndHoldUpNoJob) {
  configure(R"(echo "$PERDIX_STREAM" >>"$HERE/events"; until [ -e "$HERE/go" ]; do sleep 0.02; done)");
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) {
    start(name, "exit 1");
    EXPECT_EQ(await_end(name), 1);
  }
  EXPECT_THAT(events(4), ElementsAre("a", "b", "c", "d"));
  std::ofstream(folder() / "go").close();
  EXPECT_EQ(events(6).size(), 6);
  EXPECT_TRUE(eventually([] { return os::descendants_of(daemon_pid()).empty(); }));
}

TEST(NoticeQueue, AStormIsHeldToTheDocumentedRates) {
  using namespace std::chrono_literals;
  const auto given_out_in_a_minute = [](daemon::Notice::Event event, bool has_many_streams) {
    daemon::NoticeQueue queue;
    std::size_t count = 0;
    detail::u64 producer = 0;
    const auto start = os::Clock::now();
    for (auto now = start; now < start + 1min; now += 20ms) {
      queue.add({.key = {has_many_streams ? ++producer : 0, 1}, .event = event});
      count += queue.take(now, 4).size();
    }
    EXPECT_LE(queue.size(), 256);
    return count;
  };
  EXPECT_EQ(given_out_in_a_minute(daemon::Notice::Event::attention, false), 30);
  EXPECT_EQ(given_out_in_a_minute(daemon::Notice::Event::failure, true), 32 + 119);
}

}  // namespace
}  // namespace perdix::test
