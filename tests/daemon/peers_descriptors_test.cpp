// The daemon runs out of descriptors.
#include <sys/resource.h>

#include <ctime>
#include <deque>

#include "daemon/peers.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

/// Lowers a process's limit for a while. It keeps the descriptors that it has.
class Starved {
 public:
  explicit Starved(pid_t process, rlim_t most = 3) : process_(process) {
    EXPECT_EQ(prlimit(process_, RLIMIT_NOFILE, nullptr, &usual_), 0);
    const rlimit few{most, usual_.rlim_max};
    EXPECT_EQ(prlimit(process_, RLIMIT_NOFILE, &few, nullptr), 0);
  }
  Starved(const Starved&) = delete;
  Starved& operator=(const Starved&) = delete;
  ~Starved() { prlimit(process_, RLIMIT_NOFILE, &usual_, nullptr); }

  /// Leaves it time to try again a few times. A loop that spins would use a good part of that.
  void expect_calm() const {
    const double before = cpu_seconds();
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    EXPECT_LT(cpu_seconds() - before, 0.2);
  }

 private:
  double cpu_seconds() const {
    clockid_t clock{};
    timespec used{};
    EXPECT_TRUE(clock_getcpuclockid(process_, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }

  pid_t process_;
  rlimit usual_{};
};

class NoDescriptors : public Sandbox {
 protected:
  void SetUp() override {
    output_of({"ls"});
    daemon_ = daemon_pid();
  }

  void TearDown() override { EXPECT_EQ(daemon_pid(), daemon_); }

  pid_t daemon() const { return daemon_; }

  long complaints() const {
    const auto complains = [](const std::string& line) { return line.find("descriptors") != std::string::npos; };
    return std::ranges::count_if(split_lines(os::read_file(instance_folder() / "perdixd.log")), complains);
  }

  /// A producer with the live stream "s", which holds "before ".
  static os::Fd start(Forger& forger) {
    os::Fd lock = forger.instance.runtime().try_lock(forger.instance.producer_lock(forger.id)).value();
    forger.open(1, "s");
    forger.write(1, "before ");
    forger.connect();
    forger.channel->expect<protocol::Done>(kDeadline);
    EXPECT_TRUE(eventually([&] { return forger.is_drained(); }));
    return lock;
  }

 private:
  pid_t daemon_ = 0;
};

TEST_F(NoDescriptors, CommandsAndProducersWaitToBeAccepted) {
  std::optional<Starved> starved(daemon());
  Process pipe(command({"pipe", "s"}));
  pipe.send("text");
  ASSERT_TRUE(eventually([&] { return complaints() != 0; }));
  starved->expect_calm();
  EXPECT_EQ(complaints(), 1);
  starved.reset();
  EXPECT_EQ(pipe.finish().status, 0);
  EXPECT_EQ(raw("s"), "text");
}

TEST_F(NoDescriptors, ARingThatCannotBeReceivedIsNoFaultOfItsProducer) {
  Forger forger(1);
  const os::Fd lock = start(forger);
  const ring::Pages second = ring::Pages::create(1, 1, 4096);
  {
    const Starved starved(daemon());
    forger.offer(second.file());
    EXPECT_EQ(last_words(*forger.channel), "");  // As when a daemon dies, after which a producer connects again.
    forger.write(1, "meanwhile ");
    starved.expect_calm();
  }
  forger.connect();
  forger.offer(second.file());
  forger.channel->expect<protocol::Done>(kDeadline);
  forger.write(1, "after");
  EXPECT_EQ(raw("s"), "before meanwhile after");
  EXPECT_EQ(listing("s").at("state"), "live");
  EXPECT_EQ(status().at("refused_peers"), "0");
}

TEST_F(NoDescriptors, ALockThatCannotBeCheckedMarksNobodyLost) {
  Forger forger(1);
  os::Fd lock = start(forger);
  {
    const Starved starved(daemon());
    forger.channel.reset();
    starved.expect_calm();
  }
  EXPECT_EQ(listing("s").at("state"), "live");
  lock.reset();
  EXPECT_EQ(listing("s").at("state"), "lost");
}

TEST_F(NoDescriptors, RecordsWaitInTheirRingUntilASegmentCanBeOpened) {
  Forger forger(1);
  forger.connect();
  forger.channel->expect<protocol::Done>(kDeadline);
  output_of({"ls"});
  {
    const Starved starved(daemon());
    forger.open(1, "s");
    forger.write(1, "text");
    ASSERT_TRUE(eventually([&] { return complaints() != 0; }));
    starved.expect_calm();
    EXPECT_FALSE(forger.is_drained());
  }
  EXPECT_TRUE(eventually([&] { return forger.is_drained(); }));
  EXPECT_EQ(raw("s"), "text");
  EXPECT_EQ(status().at("failed_writes"), "0");
}

TEST_F(NoDescriptors, AFollowerNeedsNoneForAnOpenSegmentAndGoesOnLaterInAClosedOne) {
  Forger forger(1);
  const os::Fd lock = start(forger);
  Process follower(command({"cat", "-f", "s"}));
  follower.await("before ");
  Process pty({"cat", split_lines(output_of({"pty", "s"})).at(0)});
  pty.await("before ");
  {
    const Starved starved(daemon());
    forger.write(1, "during ");
    follower.await("during ");
    pty.await("during ");
  }
  listing("s");  // The daemon has nothing left to do after this.
  {
    const Starved starved(daemon());
    {
      const Frozen frozen(daemon());  // So that one batch stores the text and closes the segment.
      forger.write(1, "after");
      forger.ring.write_control(records::FrameKind::close, 0, {});
    }
    ASSERT_TRUE(eventually([&] { return complaints() != 0; }));
    starved.expect_calm();
  }
  EXPECT_EQ(pty.finish().out, "before during after");
  const Outcome outcome = follower.finish();
  EXPECT_EQ(outcome.out, "before during after");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_F(NoDescriptors, MoreProducersThanFitTakeTurnsAndLoseNothing) {
  const Starved starved(daemon(), 64);
  std::deque<Process> pipes;
  for (int i = 0; i < 24; ++i) pipes.emplace_back(command({"pipe", "s/" + std::to_string(i)})).send("text");
  ASSERT_TRUE(eventually([&] { return complaints() != 0; }));
  EXPECT_EQ(perdix({"ls"}).status, 0);  // Commands still get in.
  {
    std::vector<std::jthread> finishing;
    finishing.reserve(pipes.size());
    for (Process& pipe : pipes) finishing.emplace_back([&pipe] { EXPECT_EQ(pipe.finish().status, 0); });
  }
  EXPECT_EQ(status().at("bytes"), std::to_string(4 * pipes.size()));
  EXPECT_EQ(status().at("failed_writes"), "0");
}

}  // namespace
}  // namespace perdix::test
