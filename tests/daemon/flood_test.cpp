// Floods on a host with cores to spare, where the drain copies one batch while it writes another.
#include <perdix/perdix.hpp>

#include <csignal>
#include <deque>
#include <fstream>

#include "daemon/disk_fixture.hpp"
#include "daemon/peers.hpp"
#include "support/daemon_killer.hpp"

namespace perdix::test {
namespace {

using testing::HasSubstr;

constexpr std::size_t kFloodRing = std::size_t{8} << 20;
constexpr std::size_t kFloodBytes = std::size_t{6} << 20;  // Six batches, which that ring holds at once.
constexpr std::size_t kFloodRecord = 5000;
constexpr ProducerOptions kFloodOptions{.ring_bytes = kFloodRing, .patience = kDeadline};

template <class Write>
void in_records(std::string_view bytes, Write write) {
  for (std::size_t at = 0; at < bytes.size(); at += kFloodRecord) ASSERT_TRUE(write(bytes.substr(at, kFloodRecord)));
}

class Flood : public FaultyDisk {
 protected:
  Flood() {
    set_variable("LD_PRELOAD", *os::variable("LD_PRELOAD") + ":" PERDIX_PRETEND_CORES);
    set_variable("PRETEND_CORES", "4");
  }

  /// The daemon stands still meanwhile, so that its batches are full however slow the writer is.
  static void pour(const Stream& stream, std::string_view bytes) {
    const Frozen held(daemon_pid());
    in_records(bytes, [&](std::string_view record) { return stream.write(record); });
  }

  std::uintmax_t stored_bytes() const {
    std::uintmax_t bytes = 0;
    for (const std::string& segment : in_history(".log")) bytes += std::filesystem::file_size(segment);
    return bytes;
  }

  static int partners() {
    int count = 0;
    for (const auto& thread : std::filesystem::directory_iterator("/proc/" + std::to_string(daemon_pid()) + "/task")) {
      std::string name;
      std::ifstream(thread.path() / "comm") >> name;
      count += name == "drain-worker" ? 1 : 0;
    }
    return count;
  }
  static bool has_partner() {
    return eventually([] { return partners() == 1; });
  }
};

TEST_F(Flood, ATrickleTakesNoSecondThreadAndAFloodDoes) {
  Producer producer(kFloodOptions);
  const Stream stream = producer.open("flood");
  stream.write("first\n");
  ASSERT_TRUE(producer.flush());
  EXPECT_EQ(partners(), 0);
  const std::string bytes = random_bytes(kFloodBytes, 1);
  pour(stream, bytes);
  EXPECT_TRUE(raw("flood") == "first\n" + bytes);
  EXPECT_TRUE(has_partner());
}

TEST_F(Flood, ASmallHostKeepsToOneThread) {
  set_variable("PRETEND_CORES", "3");
  Producer producer(kFloodOptions);
  const Stream stream = producer.open("flood");
  const std::string bytes = random_bytes(kFloodBytes, 1);
  pour(stream, bytes);
  EXPECT_TRUE(raw("flood") == bytes);
  EXPECT_EQ(partners(), 0);
}

TEST_F(Flood, SeveralAtOnceArriveWholeAmongOpeningsEndsAndFormats) {
  constexpr int kProducers = 3;
  constexpr int kStreams = 4;
  std::deque<Producer> producers;
  for (int i = 0; i < kProducers; ++i) ASSERT_TRUE(producers.emplace_back(kFloodOptions).flush());
  std::map<std::string, std::string> written;
  {
    const Frozen held(daemon_pid());
    for (int i = 0; i < kProducers * kStreams; ++i) {
      const std::string name = "s" + std::to_string(i);
      const Stream stream = producers.at(i % kProducers).open(name);
      const Writer out = stream.writer();
      std::string& expected = written[name];
      in_records(random_bytes(kFloodBytes / kStreams - (kFloodRecord * 10 * i), i), [&](std::string_view record) {
        expected.append(record).append(std::to_string(i) + "\n");
        return stream.write(record) && PERDIX_PRINTF(out, "%d\n", i);
      });
    }
  }
  for (Producer& producer : producers) ASSERT_TRUE(producer.close());
  for (const auto& [name, expected] : written) EXPECT_TRUE(raw(name) == expected) << name;
  EXPECT_TRUE(has_partner());
}

TEST_F(Flood, AllBeforeACorruptFrameIsKeptAndNothingAfter) {
  const std::string bytes = random_bytes(kFloodBytes / 2 + 300'000, 1);
  for (const detail::u64 producer : {1, 2}) {
    Forger forger(producer, kFloodRing);
    const auto write = [&](std::string_view record) { return forger.write(1, record); };
    forger.open(1, "forged");
    in_records(bytes, write);
    const detail::u64 bad = forger.ring.head();
    in_records(bytes, write);
    // The first is refused as it is copied, and the second only as it is stored.
    auto* header = reinterpret_cast<detail::FrameHeader*>(forger.ring.pages().view().at(bad));
    (producer == 1 ? header->lanes : header->stream) = 0;
    forger.connect();
    EXPECT_THAT(last_words(*forger.channel), HasSubstr(producer == 1 ? "no lanes" : "names no stream"));
    EXPECT_TRUE(perdix({"cat", "--raw", "forged"}).out == bytes);
  }
  EXPECT_TRUE(has_partner());
}

TEST_F(Flood, WhatAFullDiskRefusesIsCounted) {
  Producer producer(kFloodOptions);
  const Stream stream = producer.open("flood");
  ASSERT_TRUE(producer.flush());
  fail("write", ENOSPC);
  pour(stream, std::string(1000 * kFloodRecord, 'x'));
  EXPECT_FALSE(producer.flush());
  EXPECT_TRUE(has_partner());
  mend("write");
  const std::string bytes = random_bytes(kFloodBytes, 1);
  pour(stream, bytes);
  const Outcome read = perdix({"cat", "--raw", "flood"});
  EXPECT_TRUE(read.out == bytes);
  EXPECT_EQ(read.err, "perdix: flood: 1000 records (5000000 bytes) dropped\n");
}

TEST_F(Flood, ADaemonKilledInTheMiddleLosesAndRepeatsNothing) {
  for (int round = 0; round < 5; ++round) {
    Producer producer(kFloodOptions);
    const Stream stream = producer.open("flood");
    const std::string bytes = random_bytes(kFloodBytes, round);
    ASSERT_TRUE(producer.flush());
    const pid_t daemon = daemon_pid();
    const std::uintmax_t goal = stored_bytes() + (round * kFloodBytes / 6) + 1;
    pour(stream, bytes);
    // With no nap, in which the flood would end.
    for (const auto end = os::Clock::now() + kDeadline; stored_bytes() < goal;) ASSERT_LT(os::Clock::now(), end);
    kill(daemon, SIGKILL);
    await_daemon(instance_folder(), daemon);
    ASSERT_TRUE(producer.close());
    EXPECT_TRUE(raw("flood") == bytes);
    output_of({"rm", "flood"});
    ASSERT_TRUE(eventually([this] { return in_history(".log").empty(); }));
  }
}

}  // namespace
}  // namespace perdix::test
