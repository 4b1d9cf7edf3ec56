#include <fcntl.h>
#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include "history/owner.hpp"
#include "os/clock.hpp"
#include "support/tmux.hpp"

namespace perdix::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

/// The test's own host is a login node, which shares its PERDIX_DIR with others.
class Following : public TmuxSandbox {
 protected:
  ~Following() override {
    for (const std::string& host : hosts_) on(host, {"stop", "--force"});
  }

  Process start_on(const std::string& host, const Words& arguments) {
    hosts_.insert(host);
    return Process(command(arguments), Process::Io::pipes, {"PERDIX_HOST=" + host});
  }

  Outcome on(const std::string& host, const Words& arguments, std::string_view input = {}) {
    Process process = start_on(host, arguments);
    process.send(input);
    return process.finish();
  }

  void await_on(const std::string& host, const std::string& name, const std::string& text) {
    ASSERT_TRUE(eventually([&] { return on(host, {"cat", name}).out.find(text) != std::string::npos; }));
  }

  /// With its errors among its output.
  static Process start_here(const Words& arguments) {
    Words words{"sh", "-c", "exec \"$@\" 2>&1", "sh"};
    for (std::string& word : command(arguments)) words.push_back(std::move(word));
    return Process(words);
  }

  os::Path history_of(const std::string& host) const { return instance_folder().parent_path() / host / "history"; }

  /// The host `copy` gets the logs as they are now, and no daemon, as if that had been killed with its jobs.
  void copy_logs(const std::string& host, const std::string& copy) const {
    std::filesystem::create_directories(history_of(copy));
    for (const auto& log : std::filesystem::directory_iterator(history_of(host))) {
      if (log.path().filename() == "owner") continue;
      std::filesystem::copy(log, history_of(copy) / log.path().filename(), std::filesystem::copy_options::recursive);
    }
  }

  void beat(const std::string& host, std::chrono::nanoseconds ago) const {
    const history::Token token{"test", (os::wall_time() - ago.count()) / 1'000'000};
    ASSERT_TRUE(history::replace_token(history_of(host), history::read_token(history_of(host)), token));
  }

  bool has_touched_own_host() const { return std::filesystem::exists(instance_folder()); }

 private:
  std::set<std::string> hosts_;
};

TEST_F(Following, HostsCanBeNamedAsSlurmListsThem) {
  on("node1", {"pipe", "log"}, "text\n");
  on("node1", {"stop"});
  for (const char* host : {"node2", "node9", "node10", "node12", "node13", "node010", "gpu08", "r1n3.site"})
    copy_logs("node1", host);
  const std::map<std::string, Words> hosts_of{
      {"node[10-12]", {"node10", "node12"}}, {"node[1-2]", {"node1", "node2"}},
      {"node[19]", {"node1", "node9"}},      {"node[2,9-10,13]", {"node10", "node13", "node2", "node9"}},
      {"node[009-011]", {"node010"}},        {"gpu[07-10],node2", {"gpu08", "node2"}},
      {"r[1-2]n[3,5].*", {"r1n3.site"}}};
  for (const auto& [pattern, hosts] : hosts_of) {
    Words found;
    for (const Fields& stream : parse_json_lines(output_of({"ls", "--json", "--host", pattern}))) {
      found.push_back(stream.at("name").substr(0, stream.at("name").find('/')));
    }
    EXPECT_EQ(sorted(found), hosts) << pattern;
  }
  EXPECT_THAT(perdix({"ls", "--host", "node[3-8]"}).err, HasSubstr("no host matches"));
}

TEST_F(Following, WaitGoesByAJobsLatestRunWhicheverHostHadIt) {
  on("node1", {"run", "-n", "solve", "--", "sh", "-c", "exit 3"});
  const Outcome failed = perdix({"wait", "--host", "*", "solve"});
  EXPECT_EQ(failed.status, 3);
  EXPECT_THAT(failed.err, HasSubstr("node1/solve: "));

  Process cut_off = start_on("node2", {"pipe", "solve"});
  cut_off.send("begun\n");
  await_on("node2", "solve", "begun");
  copy_logs("node2", "dead");
  beat("dead", 1h);
  cut_off.finish();
  on("node3", {"run", "-n", "solve", "--", "true"});
  const Outcome passed = perdix({"wait", "--host", "*", "solve"});
  EXPECT_EQ(passed.status, 0);
  EXPECT_THAT(passed.err, HasSubstr("'dead/solve' is left out, since 'node3/solve' is a later run"));
  EXPECT_EQ(perdix({"wait", "--host", "*", "node1/solve"}).status, 3);
}

TEST_F(Following, CatFollowsAcrossANewDaemonUntilTheEnd) {
  Process writer = start_on("node1", {"pipe", "log"});
  writer.send("one\n");
  await_on("node1", "log", "one");
  Process follower(command({"cat", "-f", "--host", "node1", "log"}));
  follower.await("one\n");
  kill(std::stoi(parse_json_lines(on("node1", {"status", "--json"}).out).at(0).at("pid")), SIGKILL);
  writer.send("two\n");
  follower.await("two\n");
  const std::string bytes = random_bytes(6 << 20, 1);
  writer.send(bytes);
  writer.finish();
  const Outcome outcome = follower.finish();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
  EXPECT_TRUE(outcome.out == "one\ntwo\n" + bytes);
  EXPECT_FALSE(has_touched_own_host());
}

TEST_F(Following, TailWaitsForHostsAndRunsThatAreNotThereYet) {
  Process follower = start_here({"tail", "-F", "-n1", "--host", "node*", "job"});
  follower.await("no host matches 'node*' yet");
  on("node1", {"pipe", "job"}, "a\nb\n");
  on("node1", {"pipe", "job"}, "c\n");
  on("node1", {"pipe", "other"}, "unwanted\n");
  on("other", {"pipe", "job"}, "unwanted\n");
  follower.await("c\n");
  on("node2", {"pipe", "job"}, "d\n");
  EXPECT_THAT(
      split_lines(follower.await("| d\n")),
      ElementsAre(HasSubstr("yet"), testing::MatchesRegex("node1/job.* a"), testing::MatchesRegex("node1/job.* b"),
                  testing::MatchesRegex("node1/job.* c"), testing::MatchesRegex("node2/job +. d")));

  Process later(command({"tail", "-F", "-n1", "--host", "node*", "job"}));
  later.await("d\n");
  on("node1", {"pipe", "job"}, "e\n");
  EXPECT_EQ(later.await("e\n"), "node1/job | c\nnode2/job | d\nnode1/job | e\n");
}

TEST_F(Following, ACursorKeepsItsPlacesOnHostsThatJoinedWhileItFollowed) {
  Process writer = start_on("node1", {"pipe", "job"});
  writer.send("a\n");
  await_on("node1", "job", "a");
  Process follower(command({"cat", "-f", "--cursor", "c", "--host", "*", "job"}));
  follower.await("a\n");
  on("node2", {"pipe", "job"}, "b\n");
  writer.finish();
  EXPECT_EQ(follower.finish().out, "a\nnode2/job | b\n");
  on("node2", {"pipe", "job"}, "c\n");
  on("node2", {"pipe", "job"}, "d\n");
  EXPECT_THAT(split_lines(output_of({"cat", "--cursor", "c", "--host", "*", "job"})),
              ElementsAre(testing::EndsWith("c"), testing::EndsWith("d")));
  EXPECT_EQ(output_of({"cat", "--cursor", "c", "--host", "node2", "job"}), "");
}

TEST_F(Following, AReadThatStopsAtBytesWhichHaveNotArrivedSaysSo) {
  Process writer = start_on("node1", {"pipe", "log"});
  for (const char* line : {"first\n", "second\n", "third\n"}) {
    writer.send(line);
    await_on("node1", "log", line);
  }
  copy_logs("node1", "live");
  writer.finish();
  on("node1", {"pipe", "other"}, "whole\n");
  on("node1", {"stop"});
  copy_logs("node1", "ended");
  EXPECT_EQ(perdix({"cat", "--host", "*", "log"}).err, "");
  for (const char* host : {"live", "ended"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(history_of(host))) {
      const std::size_t at = file.path().extension() == ".log" ? os::read_file(file).find("second") : std::string::npos;
      if (at != std::string::npos) os::write_at(os::open_file(file, O_WRONLY), at, std::string(6, '\0'), file);
    }
    EXPECT_EQ(perdix({"cat", "--host", host, "log"}).out, "first\n");
    for (Words words : {Words{"cat"}, {"tail"}, {"grep", "third"}, {"export"}, {"plot"}, {"last"}, {"tiles"}}) {
      words.insert(words.end(), {"--host", host, "log"});
      EXPECT_THAT(perdix(words).err, HasSubstr("more of 'log' has been written than has reached")) << host << words[0];
    }
  }
  EXPECT_EQ(perdix({"cat", "--host", "ended", "other"}).err, "");
}

TEST_F(Following, WaitGivesAJobsMatchAndStatus) {
  on("node1", {"run", "-d", "-n", "job", "--", "sh", "-c", "read x; echo got $x; read x; exit 3"});
  Process match(command({"wait", "--host", "*", "--for", "got .*", "job"}));
  Process end(command({"wait", "--host", "node1", "job"}));
  on("node1", {"send", "--enter", "job", "it"});
  EXPECT_EQ(match.finish().out, "got it\n");
  EXPECT_EQ(perdix({"wait", "--host", "node1", "--idle", "0.2", "job"}).status, 0);
  on("node1", {"send", "--enter", "job", ""});
  EXPECT_EQ(end.finish().status, 3);
}

TEST_F(Following, ASilentHostIsShownAndToldOnceAndFailsWhatWaitsForAnEnd) {
  Process writer = start_on("source", {"pipe", "log"});
  writer.send("one\n");
  await_on("source", "log", "one");
  on("source", {"pipe", "over"}, "x");
  copy_logs("source", "node1");
  writer.finish();
  const auto listed = [](const std::string& name) {
    return parse_json_lines(output_of({"ls", "--json", "--host", "node1", name})).at(0);
  };
  beat("node1", 0s);
  EXPECT_EQ(listed("log").at("state"), "live");
  beat("node1", 25s);
  EXPECT_EQ(listed("log").at("state"), "silent");
  EXPECT_NEAR(std::stod(listed("log").at("silent_since")),
              static_cast<double>(*history::last_heard(history_of("node1"))) / 1e9, 0.01);
  EXPECT_EQ(listed("over").at("state"), "ended");
  EXPECT_THAT(output_of({"ls", "--host", "node1", "log"}), HasSubstr("silent since "));

  Process follower = start_here({"tail", "-F", "--host", "node1", "log"});
  follower.await("silent");
  beat("node1", 0s);
  follower.await("is back\n");
  beat("node1", 48h);
  for (const Words& words : {Words{"cat", "-f"}, Words{"wait"}, Words{"plot", "-f"}}) {
    Words arguments = words;
    arguments.insert(arguments.end(), {"--host", "node1", "log"});
    const Outcome outcome = perdix(arguments);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("gave up waiting for the end of 'log', since the host 'node1' stays silent"));
  }
  EXPECT_EQ(output_of({"cat", "-f", "--host", "node1", "over"}), "x");
  EXPECT_THAT(split_lines(follower.await("is back\nperdix: the host")),
              ElementsAre("one", HasSubstr("'node1' has been silent since"), "perdix: the host 'node1' is back",
                          HasSubstr("'node1' has been silent since")));
}

TEST_F(Following, AttachShowsAJobsScreenAndSendsNothing) {
  on("node1", {"run", "-d", "-n", "job", "--", "sh", "-c", "printf 'ready\\a\\n'; while read x; do echo got $x; done"});
  start_pane("view", 100, 10, command({"attach", "--host", "*", "job"}));
  screen_with("view", "ready");
  tmux({"send-keys", "-t", "view", "x", "Enter"});
  screen_with("view", "on another host, so read-only");
  on("node1", {"send", "--enter", "job", "sent"});
  EXPECT_THAT(screen_with("view", "got sent"), Not(HasSubstr("got x")));
  on("node1", {"kill", "job"});
  screen_with("view", "node1/job killed");
  EXPECT_FALSE(has_touched_own_host());
}

TEST_F(Following, TheOverviewShowsHostsAsTheyComeAndFallSilent) {
  start_pane("view", 100, 12, command({"attach", "-r", "--host", "node*"}));
  on("source", {"run", "-d", "-n", "job", "--", "sh", "-c", "printf 'ready\\a\\n'; read x"});
  await_on("source", "job", "ready");
  screen_with("view", "no host matches");
  copy_logs("source", "node1");
  beat("node1", 0s);
  screen_with("view", "1 live");
  beat("node1", 48h);
  EXPECT_THAT(screen_with("view", "1 silent"), Not(HasSubstr("live")));
  tmux({"send-keys", "-t", "view", "x"});
  screen_with("view", "--host is read-only");
  tmux({"send-keys", "-t", "view", "Enter"});
  EXPECT_THAT(screen_with("view", "node1/job · silent since"), HasSubstr("ready"));
  beat("node1", 0s);
  EXPECT_TRUE(eventually([&] { return screen("view").find("silent") == std::string::npos; }));
  EXPECT_FALSE(has_touched_own_host());
}

TEST_F(Following, APatternThatMatchesNothingHereGetsAHintAtOtherHosts) {
  EXPECT_THAT(perdix({"cat", "job"}).err, Not(HasSubstr("--host")));
  on("node1", {"pipe", "job"});
  EXPECT_THAT(perdix({"cat", "job"}).err, HasSubstr("--host '*' also reads the 1 other host"));
  EXPECT_THAT(perdix({"kill", "job"}).err, Not(HasSubstr("--host")));
}

}  // namespace
}  // namespace perdix::test
