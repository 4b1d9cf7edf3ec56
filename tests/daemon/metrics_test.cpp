// Each figure of `perdix status` is moved by the real event.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <perdix/perdix.hpp>

#include <csignal>
#include <thread>

#include "history/segment.hpp"
#include "os/socket.hpp"
#include "producer/core.hpp"
#include "protocol/dial.hpp"
#include "ring/test_ring.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Metrics : public Sandbox {
 protected:
  using Figures = std::map<std::string, double>;  // As "dropped_bytes_total{reason=\"ring\"}".
  static constexpr std::size_t kRingBytes = std::size_t{64} << 10;

  static protocol::Channel connect() { return protocol::connect_or_start(protocol::Instance::from_environment()); }
  static std::string text() { return output_of({"status", "--prometheus"}); }

  /// Every look also checks that no counter has fallen.
  Figures figures() {
    Figures now;
    for (const std::string& line : split_lines(text())) {
      if (line.starts_with('#')) continue;
      const std::string name = line.substr(0, line.find(' ')).substr(std::string_view("perdix_").size());
      now[name] = std::stod(line.substr(line.find(' ')));
      if (name.find("_total") != std::string::npos) {
        EXPECT_GE(now[name], seen_[name]) << name;
      }
    }
    return seen_ = now;
  }

  double figure(const std::string& name) { return figures().at(name); }
  double figure(const std::string& name, const std::string& label, const std::string& value) {
    return figure(name + '{' + label + "=\"" + value + "\"}");
  }
  double because(const std::string& name, const std::string& reason) { return figure(name, "reason", reason); }
  double of_host(const std::string& name) { return figure(name, "ring", "host"); }

  /// Checks that what was counted for the reason is the gaps that this request gets, and that there are some.
  void expect_gaps_counted(protocol::Channel& client, const std::string& reason) {
    double gaps = 0;
    streams::Count missing{};
    for (protocol::Message message; !std::holds_alternative<protocol::Done>(message = client.receive(kDeadline));) {
      const auto* event = std::get_if<streams::Event>(&message);
      const auto* gap = event != nullptr ? std::get_if<streams::Gap>(&event->what) : nullptr;
      if (gap == nullptr) continue;
      EXPECT_EQ(gap->reason, reason);
      ++gaps;
      missing = missing + gap->missing;
    }
    EXPECT_GT(missing.bytes, 0);
    EXPECT_EQ(because("client_gaps_total", reason), gaps);
    EXPECT_EQ(because("client_missed_records_total", reason), missing.records);
    EXPECT_EQ(because("client_missed_bytes_total", reason), missing.bytes);
  }

  static void store_hostile_text() {
    const std::string hostile = R"(evil"} 1 # TYPE evil_total{a="\n\)";
    Producer producer;
    producer.open(hostile, {{hostile, hostile}, {"reason", "evil"}}).write("\nevil_total 1\n");
    protocol::Channel peer = connect();
    peer.send(protocol::List{{"\nevil_total 1\n"}});
    EXPECT_THROW(peer.receive(kDeadline), protocol::Refused);
  }

 private:
  Figures seen_;
};

/// Holds the drain in the call that creates the index of a producer's first segment, as a hung disk would.
class HungSegment {
 public:
  explicit HungSegment(u64 producer) : name_{protocol::Instance::from_environment().history(), producer, 1} {
    os::make_private_directory(name_.folder());
    if (mkfifo(name_.index_path().c_str(), S_IRUSR | S_IWUSR) != 0) os::fail("cannot make a FIFO");
  }
  HungSegment(const HungSegment&) = delete;
  HungSegment& operator=(const HungSegment&) = delete;
  ~HungSegment() {
    const os::Fd reader(open(name_.index_path().c_str(), O_RDONLY | O_NONBLOCK));
    unlink(name_.index_path().c_str());
  }

 private:
  history::SegmentName name_;
};

/// Lowers one of a process's limits for a while.
class LoweredLimit {
 public:
  LoweredLimit(pid_t process, decltype(RLIMIT_FSIZE) resource, rlim_t value) : process_(process), resource_(resource) {
    EXPECT_EQ(prlimit(process_, resource_, nullptr, &before_), 0);
    const rlimit lowered{value, before_.rlim_max};
    EXPECT_EQ(prlimit(process_, resource_, &lowered, nullptr), 0);
  }
  LoweredLimit(const LoweredLimit&) = delete;
  LoweredLimit& operator=(const LoweredLimit&) = delete;
  ~LoweredLimit() { prlimit(process_, resource_, &before_, nullptr); }

 private:
  pid_t process_;
  decltype(RLIMIT_FSIZE) resource_;
  rlimit before_{};
};

TEST_F(Metrics, PassPromtool) {
  const std::optional<std::string> promtool = os::variable("PERDIX_TEST_PROMTOOL");
  if (!promtool) GTEST_SKIP() << "this needs promtool; scripts/test --all runs it";
  const auto check = [&](const std::string& metrics) {
    Process process({*promtool, "check", "metrics"});
    process.send(metrics);
    return process.finish();
  };
  store_hostile_text();
  const Outcome outcome = check(text());
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "");
  EXPECT_NE(check(text() + "# HELP drops Drops.\n# TYPE drops counter\ndrops 1\n").status, 0);
}

TEST_F(Metrics, AreTheSameSeriesWhateverUsersWrite) {
  const auto series = [this] {
    std::vector<std::string> names;
    for (const auto& [name, value] : figures()) names.push_back(name);
    return names;
  };
  set_variable("PERDIX_HOST", "evil\"} 1");
  output_of({"ls"});
  const std::vector<std::string> before = series();
  store_hostile_text();
  EXPECT_EQ(series(), before);
  EXPECT_THAT(text(), Not(HasSubstr("evil")));
}

TEST_F(Metrics, AreAllInJsonAndInTheManual) {
  output_of({"pipe", "log"}, "some text");
  ASSERT_TRUE(eventually([&] { return figure("syncs_total") > 0 && figure("sync_lag_seconds") == 0; }));
  const std::string manual = os::read_file(PERDIX_OPERATIONS_PAGE);
  const Fields json = status();
  for (const auto& [series, value] : figures()) {
    const std::string name = series.substr(0, series.find('{'));
    EXPECT_THAT(manual, HasSubstr('`' + name + '`'));
    const std::string& in_json = json.at("metrics/perdix_" + name);
    if (name != series) {
      const std::size_t quote = series.find('"');
      EXPECT_THAT(in_json, HasSubstr(series.substr(quote, series.size() - quote - 1) + ':'));
    }
  }
  EXPECT_EQ(json.at("metrics/perdix_stored_bytes_total"), "9");
  EXPECT_EQ(json.at("metrics/perdix_streams"), R"({"ended":1,"live":0})");
}

TEST_F(Metrics, NeedADaemonAndExcludeJson) {
  const Outcome none = perdix({"status", "--prometheus"});
  EXPECT_EQ(none.status, 1);
  EXPECT_EQ(none.out, "");
  EXPECT_EQ(perdix({"status", "--prometheus", "--json"}).status, 2);
}

TEST_F(Metrics, CountersOutlastRemovalAndBeginAgainWithTheDaemon) {
  const double before = static_cast<double>(os::wall_time()) / 1e9;
  {
    Producer producer;
    const Stream log = producer.open("log");
    log.write("one");
    log.write("two");
    ASSERT_TRUE(producer.flush());
    EXPECT_EQ(figure("producers"), 1);
    EXPECT_EQ(figure("streams", "state", "live"), 1);
    EXPECT_GT(figure("history_bytes"), 0);
  }
  output_of({"rm", "log"});
  EXPECT_EQ(figure("producers") + figure("streams", "state", "live") + figure("streams", "state", "ended"), 0);
  EXPECT_EQ(figure("stored_records_total"), 2);
  EXPECT_EQ(figure("stored_bytes_total"), 6);
  const double started = figure("start_time_seconds");
  EXPECT_NEAR(started, before, kDeadline.count());

  kill_daemon();
  output_of({"ls"});
  EXPECT_EQ(status().at("metrics/perdix_stored_records_total"), "0");
  EXPECT_GT(std::stod(status().at("metrics/perdix_start_time_seconds")), started);
}

TEST_F(Metrics, AFullRingCountsItsStallAndItsDrops) {
  Producer producer({.ring_bytes = kRingBytes, .overflow = Overflow::drop});
  const Stream log = producer.open("log");
  for (int i = 0; i < 200; ++i) ASSERT_TRUE(log.write(std::string(1000, 'x')) && producer.flush());
  EXPECT_EQ(of_host("ring_stalls_total") + of_host("ring_stall_seconds_total"), 0);

  double dropped = 0;
  os::Clock::time_point filling_began;
  {
    const Frozen frozen(daemon_pid());
    std::this_thread::sleep_for(std::chrono::milliseconds(200));  // Only the time that the ring is full counts.
    filling_began = os::Clock::now();
    for (int i = 0; i < 100; ++i) dropped += log.write(std::string(1000, 'x')) ? 0 : 1;
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  ASSERT_TRUE(producer.close());
  const std::chrono::duration<double> longest = os::Clock::now() - filling_began;
  output_of({"rm", "log"});
  EXPECT_GT(dropped, 0);
  EXPECT_EQ(because("dropped_records_total", "ring"), dropped);
  EXPECT_EQ(because("dropped_bytes_total", "ring"), 1000 * dropped);
  EXPECT_EQ(of_host("ring_stalls_total"), 1);
  EXPECT_THAT(of_host("ring_stall_seconds_total"),
              testing::AllOf(testing::Gt(0.19), testing::Lt(longest.count() + 0.01)));
  EXPECT_THAT(output_of({"status"}), HasSubstr("\nring stalls    1 ("));
}

TEST_F(Metrics, AGpusRingIsCountedApart) {
  TestRing host(kRingBytes);
  TestRing gpu(kRingBytes, 0, 1);
  while (gpu.write("from a kernel")) {
  }
  protocol::Channel daemon = connect();
  daemon.send(protocol::Produce{1}, &host.event);
  for (TestRing* ring : {&host, &gpu}) daemon.send(protocol::OfferRing{}, &ring->pages.file());
  EXPECT_TRUE(eventually([&] { return figure("ring_stalls_total", "ring", "gpu") == 1; }));
  EXPECT_GT(figure("ring_stall_seconds_total", "ring", "gpu"), 0);
  EXPECT_EQ(of_host("ring_stalls_total"), 0);
}

TEST_F(Metrics, AnswerWhileTheDrainIsStuckAndShowWhatWaitsForIt) {
  const os::Path go = folder() / "go";
  output_of({"run", "-d", "-n", "job", "--", "sh", "-c",
             R"(until [ -e "$0" ]; do sleep 0.02; done; head -c 1000000 /dev/zero)", go});
  auto& unlucky = detail::ProducerCore::create({}, detail::ProducerCore::Manner::library);
  {
    std::jthread closing;
    const HungSegment hung(unlucky.id());
    unlucky.open({.name = "unlucky"});
    closing = std::jthread([&unlucky] { unlucky.close(); });
    ASSERT_TRUE(eventually([&] { return figure("drain_stuck_seconds") >= 0.1; }));
    os::replace_file(go, {});
    ASSERT_TRUE(eventually([&] { return of_host("full_rings") == 1; }));
    EXPECT_THAT(of_host("ring_lag_bytes"), testing::AllOf(testing::Gt(192 << 10), testing::Le(257 << 10)));
    EXPECT_THAT(output_of({"status"}), ContainsRegex("1 full now\n.*; stuck for .*\nlag +[0-9.]+ KiB in rings"));
  }
  output_of({"wait", "job"});
  EXPECT_GE(figure("drain_stalls_total"), 1);
  EXPECT_GE(figure("drain_stall_seconds_total"), 0.1);
  EXPECT_GE(of_host("ring_stalls_total"), 1);
  EXPECT_TRUE(eventually([&] { return of_host("ring_lag_bytes") + figure("drain_stuck_seconds") == 0; }));
  EXPECT_EQ(of_host("full_rings"), 0);
}

TEST_F(Metrics, AFailingDiskCountsItsWritesAndItsDrops) {
  Producer producer;
  const Stream log = producer.open("log");
  ASSERT_TRUE(producer.flush());
  const LoweredLimit full(daemon_pid(), RLIMIT_FSIZE, 8192);
  for (int i = 0; i < 3; ++i) log.write(std::string(10'000, 'x'));
  EXPECT_FALSE(producer.flush());
  EXPECT_GE(figure("failed_writes_total"), 1);
  EXPECT_EQ(because("dropped_records_total", "disk"), 3);
  EXPECT_EQ(because("dropped_bytes_total", "disk"), 30'000);
  EXPECT_EQ(because("dropped_records_total", "ring") + figure("stored_records_total"), 0);
}

TEST_F(Metrics, AKilledProducersStreamCountsAsLost) {
  Process pipe(command({"pipe", "log"}));
  await_stream("log");
  EXPECT_EQ(figure("lost_streams_total"), 0);
  pipe.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return figure("lost_streams_total") == 1; }));
}

TEST_F(Metrics, RetentionCountsWhatExpiredAndWhoMissedIt) {
  constexpr std::size_t kCap = std::size_t{2} << 20;
  set_variable("PERDIX_RETAIN", std::to_string(kCap));
  output_of({"pipe", "flood"}, random_bytes(kCap + kCap / 2, 1));
  ASSERT_TRUE(eventually([&] { return figure("history_bytes") <= kCap; }));
  EXPECT_EQ(figure("history_limit_bytes"), kCap);
  EXPECT_EQ(figure("stored_bytes_total"), kCap + kCap / 2);
  protocol::Channel client = connect();
  client.send(protocol::Read{{"flood"}});
  expect_gaps_counted(client, "expired");
  EXPECT_GE(figure("expired_bytes_total"), kCap / 2);
  EXPECT_GT(figure("expired_records_total"), 0);
}

TEST_F(Metrics, DamageIsCountedWhenAReaderMeetsIt) {
  auto& producer = detail::ProducerCore::create({}, detail::ProducerCore::Manner::library);
  detail::WriterAccess::make(producer.open({.name = "log"})).write("a precious record");
  ASSERT_TRUE(producer.flush());
  const os::Path path = history::SegmentName{protocol::Instance::from_environment().history(), producer.id(), 1}.path();
  os::write_at(os::open_file(path, O_WRONLY), os::read_file(path).find("precious"), "?", path);
  EXPECT_EQ(figure("damage_found_total"), 0);
  protocol::Channel client = connect();
  client.send(protocol::Read{{"log"}});
  expect_gaps_counted(client, "damaged");
  EXPECT_GE(figure("damage_found_total"), 1);
  producer.close();
}

TEST_F(Metrics, ClientsThatReadNothingLagAndAViewThenSkips) {
  constexpr std::size_t kFlood = std::size_t{6} << 20;
  Producer producer;
  Stream log = producer.open("log");
  ASSERT_TRUE(producer.flush());
  protocol::Channel follower = connect();
  follower.send(protocol::Read{.patterns = {"log"}, .follow = protocol::Follow::until_ended});
  follower.expect<streams::Info>(kDeadline);
  EXPECT_EQ(figure("client_lag_bytes"), 0);

  for (std::size_t bytes = 0; bytes < kFlood; bytes += 4096) log.write(std::string(4096, 'x'));
  ASSERT_TRUE(producer.close());
  protocol::Channel reader = connect();
  reader.send(protocol::Read{{"log"}});
  reader.expect<streams::Info>(kDeadline);
  // A socket's buffer and a chunk have been sent to each.
  EXPECT_THAT(figure("client_lag_max_bytes"), testing::AllOf(testing::Gt(kFlood / 2), testing::Lt(kFlood)));
  EXPECT_GT(figure("client_lag_bytes"), kFlood);
  EXPECT_EQ(figure("clients"), 2);

  reader.close();
  while (!std::holds_alternative<protocol::Done>(follower.receive(kDeadline))) {
  }
  EXPECT_TRUE(eventually([&] { return figure("client_lag_bytes") + figure("clients") == 0; }));

  protocol::Channel view = connect();
  view.send(protocol::Read{.patterns = {"log"}, .follow = protocol::Follow::until_ended, .max_behind = 1 << 20});
  expect_gaps_counted(view, "skipped");
}

TEST_F(Metrics, RefusalsAreCountedByReason) {
  protocol::Channel babbler = connect();
  os::write_all(babbler.fd(), "GET /metrics HTTP/1.1\r\n\r\n", "the socket");
  EXPECT_THROW(babbler.receive(kDeadline), protocol::Refused);
  EXPECT_EQ(because("refused_peers_total", "message"), 1);
  EXPECT_EQ(because("refused_peers_total", "ring"), 0);

  const os::Fd event = os::make_event();
  const os::Fd unsealed(memfd_create("test", 0));
  protocol::Channel producer = connect();
  producer.send(protocol::Produce{1}, &event);
  producer.send(protocol::OfferRing{}, &unsealed);
  EXPECT_TRUE(eventually([&] { return because("refused_peers_total", "ring") == 1; }));
  EXPECT_EQ(status().at("refused_peers"), "2");
}

TEST_F(Metrics, AConnectionThatCannotBeAcceptedIsCounted) {
  output_of({"ls"});
  EXPECT_EQ(figure("accept_failures_total"), 0);
  {
    const LoweredLimit none(daemon_pid(), RLIMIT_NOFILE, 3);
    const std::optional<os::Fd> waiting = os::connect_to(runtime_folder() / "socket");
    ASSERT_TRUE(eventually(
        [&] { return os::read_file(instance_folder() / "perdixd.log").find("open files") != std::string::npos; }));
  }
  EXPECT_TRUE(eventually([&] { return perdix({"status"}).status == 0; }));
  EXPECT_GE(figure("accept_failures_total"), 1);
}

}  // namespace
}  // namespace perdix::test
