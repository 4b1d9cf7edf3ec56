// Stored plus counted equals written, through a seeded mix of faults. PERDIX_TEST_FAULTS sets how many.
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <deque>
#include <perdix/producer.hpp>
#include <random>
#include <set>
#include <thread>

#include "daemon/disk_fixture.hpp"

namespace perdix::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kStreamsOfAWriter = 30;  // Few enough that the smallest cap forgets none of a live log.

/// What a writer and the test tell each other, in memory that outlives the writer.
struct Tally {
  std::atomic<std::size_t> opened;
  std::array<std::atomic<std::size_t>, kStreamsOfAWriter> begun;
  std::array<std::atomic<std::size_t>, kStreamsOfAWriter> returned;
  std::atomic<bool> is_asked_to_flush;
  std::atomic<bool> is_asked_to_exit;
};

[[noreturn]] void write_until_told(const std::string& group, Tally& tally, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string noise = random_bytes(4000, seed);
  for (char& c : noise) c = static_cast<char>('0' + (c & 63));  // JSON would give a cut character a line of its own.
  Producer producer({.ring_bytes = 64 << 10, .overflow = seed % 3 == 0 ? Overflow::wait : Overflow::drop});
  std::deque<Stream> streams;
  while (!tally.is_asked_to_exit) {
    if (streams.size() < kStreamsOfAWriter && (streams.size() < 2 || random() % 100 == 0)) {
      if (streams.size() >= 2) streams[streams.size() - 2].close();
      streams.push_back(producer.open(group + "/" + std::to_string(streams.size())));
      ++tally.opened;
    }
    const bool flushes = tally.is_asked_to_flush;
    const std::size_t chosen = streams.size() - 1 - random() % std::min<std::size_t>(2, streams.size());
    ++tally.begun.at(chosen);
    streams[chosen].write(std::string_view(noise).substr(
        0, 1 + random() % (chosen % 3 == 0 ? 20 : noise.size())));  // Some streams are quiet.
    ++tally.returned.at(chosen);
    if (flushes) {
      producer.flush();
      tally.is_asked_to_flush = false;
    }
    if (random() % 8 == 0) std::this_thread::sleep_for(1ms);
  }
  producer.close();
  _exit(0);
}

class Writing {
 public:
  explicit Writing(std::size_t number)
      : group_("writer" + std::to_string(number)),
        tally_(static_cast<Tally*>(
            mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
        pid_(fork()) {
    if (pid_ == 0) write_until_told(group_, *tally_, number);
  }
  Writing(const Writing&) = delete;
  Writing& operator=(const Writing&) = delete;
  ~Writing() {
    if (pid_ != 0) kill_now();
    munmap(tally_, sizeof(Tally));
  }

  const std::string& group() const { return group_; }
  const Tally& tally() const { return *tally_; }

  /// The present daemon then has its ring. A ring that no daemon has goes with its producer.
  bool reach_daemon() {
    tally_->is_asked_to_flush = true;
    return eventually([this] { return !tally_->is_asked_to_flush; });
  }
  void kill_now() {
    kill(pid_, SIGKILL);
    os::wait_for_exit(std::exchange(pid_, 0));
  }
  void exit_now() {
    tally_->is_asked_to_exit = true;
    EXPECT_EQ(os::wait_for_exit(std::exchange(pid_, 0)), 0);
  }

 private:
  std::string group_;
  Tally* tally_;
  pid_t pid_;
};

class AccountingStorm : public FaultyDisk {
 protected:
  static pid_t running_daemon() {
    output_of({"ls", "--json"});
    return daemon_pid();
  }

  /// A write that the kill cut short can count or not. If the daemon died too, with nobody left who has the ring, the
  /// streams that come short have to say so.
  void check(const Writing& writer, bool took_its_ring) {
    perdix({"wait", writer.group()});
    std::map<std::string, std::size_t> read;
    std::map<std::string, std::string> gap_lines;
    std::set<std::string> uncounted;
    for (const std::string& line : split_lines(output_of({"cat", "--json", writer.group()}))) {
      // Parsing each record's JSON would take most of the test's time.
      if (const std::size_t name = line.find(writer.group()); line.find(R"("gap":)") == std::string::npos) {
        ++read[line.substr(name, line.find('"', name) - name)];
        continue;
      }
      const Fields gap = parse_json_lines(line).at(0);
      gap_lines[gap.at("stream")] += '\n' + line;
      if (gap.at("gap/records") == "null") {
        // A gap of unknown size also stands where expiry on a full disk deleted only gaps. Their sum follows it.
        if (gap.at("gap/reason") != "damaged") uncounted.insert(gap.at("stream"));
        continue;
      }
      read[gap.at("stream")] += std::stoul(gap.at("gap/records"));
      ++gaps[gap.at("gap/reason")];
    }
    const std::vector<Fields> listed = parse_json_lines(output_of({"ls", "-a", "--json", writer.group()}));
    ASSERT_GE(listed.size(), took_its_ring ? 1 : writer.tally().opened.load()) << writer.group();
    for (const Fields& stream : listed) {
      const std::string& name = stream.at("name");
      const std::size_t number = std::stoul(name.substr(name.find('/') + 1));
      const std::size_t accounted = std::stoul(stream.at("records")) + std::stoul(stream.at("dropped"));
      SCOPED_TRACE(testing::PrintToString(stream) + gap_lines[name]);
      const bool says_so = stream.contains("reason") && stream.at("reason").ends_with("may be missing");
      ASSERT_TRUE(took_its_ring || !says_so) << name;
      ASSERT_TRUE(says_so || !uncounted.contains(name)) << name;
      ASSERT_GE(accounted, says_so ? 0 : writer.tally().returned.at(number).load()) << name;
      ASSERT_LE(accounted, writer.tally().begun.at(number)) << name;
      ASSERT_EQ(read[name], accounted);
    }
  }

  std::map<std::string, std::size_t> gaps;
};

TEST_F(AccountingStorm, StoredPlusCountedEqualsWrittenThroughStallsKillsAFullDiskRemovalAndRetention) {
  set_variable("PERDIX_RETAIN", "1m");
  const int faults = std::stoi(os::variable("PERDIX_TEST_FAULTS").value_or(PERDIX_SANITIZED ? "40" : "200"));
  std::mt19937_64 random(1);
  std::array<std::optional<Writing>, 3> writers;
  std::size_t started = 0;
  for (std::optional<Writing>& writer : writers) writer.emplace(started++);
  std::string ended = "none";
  const auto pause = [&random] { std::this_thread::sleep_for(random() % 20 * 1ms); };

  for (int fault = 0; fault < faults && !HasFatalFailure(); ++fault) {
    SCOPED_TRACE("fault " + std::to_string(fault));
    const auto kind = random() % 9;
    if (kind == 0) {
      const Frozen stalled(running_daemon());
      pause();
    } else if (kind == 1) {
      running_daemon();
      kill_daemon();
    } else if (kind == 2) {
      fail("write", ENOSPC);
    } else if (kind == 3) {
      mend("write");
    } else if (kind == 4) {
      perdix({"rm", ended});
    } else {
      std::optional<Writing>& writer = writers.at(random() % writers.size());
      ASSERT_TRUE(writer->reach_daemon());
      std::optional<Frozen> stalled;
      const pid_t daemon = running_daemon();
      if (kind == 5 || kind == 8) stalled.emplace(daemon);
      pause();
      kind == 7 ? writer->exit_now() : writer->kill_now();
      if (kind == 8) kill(daemon, SIGKILL);
      stalled.reset();
      check(*writer, kind == 8);
      ended = writer->group() + (random() % 2 == 0 ? "" : "/0");
      writer.emplace(started++);
    }
  }
  if (faults < 200) return;  // Too few to be sure of both kinds.
  EXPECT_GT(gaps["dropped"], 0);
  EXPECT_GT(gaps["expired"], 0);
}

}  // namespace
}  // namespace perdix::test
