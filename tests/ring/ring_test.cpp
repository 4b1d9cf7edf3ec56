#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <atomic>
#include <thread>

#include "os/files.hpp"
#include "ring/ring_set.hpp"
#include "ring/test_ring.hpp"

namespace perdix::test {
namespace {

using namespace std::chrono_literals;
using records::Corrupt;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr u64 kTiny = 4096;
constexpr int kThreads = 4;

/// Says whose it is and which, and is filled with a letter that follows from both.
std::string record_of(int thread, int number, std::size_t filling) {
  return std::to_string(thread) + " " + std::to_string(number) + " " +
         std::string(filling, static_cast<char>('a' + (thread * 7 + number) % 26));
}

std::size_t filling_of(int number) { return number % 97 == 0 ? 3 * kTiny : number * 37 % 300; }

template <class Work>
void drain_beside_threads(TestRing& ring, const records::Decoder::Sink& sink, Work work) {
  std::atomic<int> running = kThreads;
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      work(thread);
      --running;
    });
  }
  while (running != 0) {
    if (!ring.drain(sink)) std::this_thread::yield();
  }
  ring.drain(sink);
}

TEST(Ring, ADamagedTailGivesNoRoomAndHoldsNoWriterForEver) {
  TestRing ring(kTiny, 0);
  ring.pages.view().header().tail = u64{3} << 62;
  u64 written = 0;
  while (written < kTiny && ring.write("x")) ++written;
  EXPECT_LE(written * detail::kBlockBytes, kTiny);
  EXPECT_EQ(ring.slots[1].dropped.records, 1);
}

TEST(Places, AreWhereTheReaderLooksInRingsOfEverySizeAndOnEveryLap) {
  for (u64 capacity = kTiny; capacity <= u64{64} << 30; capacity *= 2) {
    const detail::RingView ring{reinterpret_cast<char*>(u64{1} << 40), capacity};  // Nothing is read there.
    const detail::Places places = detail::places_of(ring);
    EXPECT_EQ(places.capacity(), capacity);
    EXPECT_EQ(places.max_frame(), ring.max_frame());
    EXPECT_EQ(&places.header(), &ring.header());
    for (const u64 position : {u64{0}, capacity / 2, capacity - detail::kBlockBytes, (77 * capacity) + 384}) {
      const auto place = static_cast<u32>(position / detail::kCellBytes);
      EXPECT_EQ(static_cast<void*>(places.at(place)), ring.at(position));
      EXPECT_EQ(&places.commit_word(place), &ring.commit_word(position));
    }
  }
}

TEST(Ring, RecordsOfEveryLengthSurviveTheWrap) {
  TestRing ring(kTiny);
  for (std::size_t length = 0; length < 1500; ++length) {
    std::string text(length, '\0');
    for (std::size_t i = 0; i < length; ++i) text[i] = static_cast<char>(i * 31 + length);
    ASSERT_TRUE(ring.write(text));
    ASSERT_THAT(ring.drain(), ElementsAre(text));
  }
}

TEST(Ring, ManyThreadsRecordsArriveWholeAndInEachThreadsOrder) {
  constexpr int kEach = 1000;
  TestRing ring(kTiny);
  std::vector<int> next(kThreads);
  const auto check = [&](const records::Record& record) {
    const int thread = record.text.at(0) - '0';
    const int number = next.at(thread)++;
    ASSERT_TRUE(record.text == record_of(thread, number, filling_of(number))) << record.text.substr(0, 20);
  };
  drain_beside_threads(ring, check, [&](int thread) {
    for (int number = 0; number < kEach; ++number) ring.write(record_of(thread, number, filling_of(number)));
  });
  EXPECT_THAT(next, testing::Each(kEach));
}

TEST(Ring, DeliveredPlusDroppedEqualsAttempted) {
  constexpr int kEach = 20'000;
  TestRing ring(kTiny, 0);
  std::atomic<u64> accepted = 0;
  u64 delivered = 0;
  drain_beside_threads(
      ring, [&](const records::Record& record) { delivered += record.text.size() == 10 ? 1 : 0; },
      [&](int) {
        for (int number = 0; number < kEach; ++number) accepted += ring.write("0123456789") ? 1 : 0;
      });
  const ring::Count dropped = ring.slots[1].dropped;
  EXPECT_EQ(delivered, accepted);
  EXPECT_EQ(delivered + dropped.records, kThreads * kEach);
  EXPECT_EQ(dropped.bytes, 10 * dropped.records);
  EXPECT_EQ(ring.control.head + ring.control.room + ring.pages.view().max_frame(), ring.control.limit);
}

TEST(Ring, TheNextFrameCarriesTheCountOfDrops) {
  TestRing ring(kTiny, 0);
  while (ring.write("full")) {
  }
  EXPECT_FALSE(ring.write("twelve bytes"));
  EXPECT_TRUE(os::wait_for(ring.drop_event.get(), POLLIN, 0s));
  ring.drain();
  EXPECT_EQ(ring.last_dropped.records, 0);
  EXPECT_TRUE(ring.write("room again"));
  ring.drain();
  EXPECT_EQ(ring.last_dropped, (ring::Count{2, 16}));
}

TEST(Ring, ALongRecordThatLosesAPieceCountsAsDroppedWithItsMissingBytes) {
  TestRing ring(kTiny, 0);
  EXPECT_FALSE(ring.write(std::string(10'000, 'x')));
  EXPECT_THAT(ring.drain(), IsEmpty());
  ring.write("next");
  const std::vector<std::string> texts = ring.drain();
  ASSERT_EQ(texts.size(), 2);
  EXPECT_EQ(ring.slots[1].dropped, (ring::Count{1, 10'000 - texts[0].size()}));
  EXPECT_EQ(texts[1], "next");
}

TEST(Ring, SmallRecordsLeaveRoomForTheLargestFrame) {
  TestRing ring(kTiny, 0);
  while (ring.write("x")) {
  }
  EXPECT_EQ(ring.control.head, kTiny - kTiny / 8 + detail::kBlockBytes);
}

TEST(Ring, WaitGivesUpOnceAndWaitsAgainWhenTheReaderHasMoved) {
  TestRing ring(kTiny, 1'000'000);
  while (ring.write("x")) {
  }
  ring.control.patience = kForEver;
  EXPECT_FALSE(ring.write("would wait for ever"));

  ring.drain();
  std::atomic<bool> written = false;
  const std::jthread writer([&] { written = ring.write(std::string(4 * kTiny, 'y')); });
  std::vector<std::string> texts;
  while (texts.empty()) texts = ring.drain();
  EXPECT_EQ(texts[0].size(), 4 * kTiny);
}

TEST(Ring, AClosedStreamTurnsItsWritersAway) {
  TestRing ring(kTiny);
  ring.slots[1].closed_below = 2;
  EXPECT_FALSE(ring.write("late"));
  EXPECT_THAT(ring.drain(), IsEmpty());
}

TEST(Ring, OnlyTheCommitThatTheReaderSleepsAtWakesIt) {
  TestRing ring(kTiny);
  ring.write("one");
  EXPECT_FALSE(ring.reader.prepare_to_sleep());
  ring.drain();
  os::clear_event(ring.event.get());
  ring.write("the reader is awake");
  EXPECT_FALSE(os::wait_for(ring.event.get(), POLLIN, 0s));
  ring.drain();
  EXPECT_TRUE(ring.reader.prepare_to_sleep());
  ring.write("the reader sleeps");
  EXPECT_TRUE(os::wait_for(ring.event.get(), POLLIN, 0s));
}

TEST(Ring, AHoleHoldsBackLaterFramesUntilItIsSkipped) {
  TestRing ring(kTiny);
  for (int i = 0; i < 100; ++i) {  // Earlier laps leave commit words in the hole.
    ring.write("old");
    ring.drain();
  }
  ring.make_hole();
  ring.write("behind");
  EXPECT_THAT(ring.drain(), IsEmpty());
  EXPECT_TRUE(ring.reader.skip_hole());
  EXPECT_THAT(ring.drain(), ElementsAre("behind"));
  EXPECT_FALSE(ring.reader.skip_hole());
}

TEST(Ring, ANewReaderStartsAtTheLaterOfTheTailAndWhatWasStored) {
  TestRing ring(kTiny);
  ring.write("a");
  ring.drain();
  ring.write("b");
  EXPECT_EQ(ring.new_reader(0).position(), 128);
  EXPECT_EQ(ring.new_reader(256).position(), 256);
}

TEST(Ring, AScribbledCommitWordOrTailIsRefused) {
  TestRing ring(kTiny);
  ring.write("a");
  for (const u64 end : {u64{100}, u64{256}, kTiny, ~u64{0}}) {
    ring.pages.view().commit_word(0) = end;
    EXPECT_THROW(ring.drain(), Corrupt) << end;
  }
  ring.pages.view().header().tail = 5;
  EXPECT_THROW(ring.new_reader(), Corrupt);
}

TEST(Ring, FramesReadAheadAreTheOnesGivenAndThenTheRingGoesOn) {
  TestRing ring(kTiny);
  for (const char* text : {"a", "b", "c"}) ring.write(text);
  ring::CopiedFrames ahead;
  ring.reader.read_ahead(sizeof(detail::FrameHeader) * 2, ahead);
  ASSERT_EQ(ahead.entries.size(), 2);
  EXPECT_EQ(ring.reader.position(), 0);
  ring.reader.take_from(ahead.entries);
  for (const u64 frame : {0, 1, 2})
    ring.pages.view().at(frame * detail::kBlockBytes)[sizeof(detail::FrameHeader)] = 'X';
  EXPECT_THAT(ring.drain(), ElementsAre("a", "b", "X"));
}

TEST(Ring, ReadingAheadStopsAtAHoleAndBeforeACorruptFrame) {
  TestRing ring(kTiny);
  for (const char* text : {"a", "b"}) ring.write(text);
  ring.make_hole();
  ring.write("c");
  ring::CopiedFrames ahead;
  ring.reader.read_ahead(kTiny, ahead);
  EXPECT_EQ(ahead.entries.size(), 2);
  ring.pages.view().commit_word(detail::kBlockBytes) = kTiny;
  ring.reader.read_ahead(kTiny, ahead);
  EXPECT_EQ(ahead.entries.size(), 1);
  ring.reader.take_from(ahead.entries);
  EXPECT_THROW(ring.drain(), Corrupt);
  EXPECT_EQ(ring.frames, 1);
}

TEST(Ring, AFileThatCouldShrinkOrIsShortIsRefused) {
  const auto adopting = [](detail::RingIdentity identity, off_t size, int seals) {
    return [=] {
      const os::Fd file(memfd_create("test", MFD_ALLOW_SEALING));
      os::write_at(file, 0, os::bytes_of(identity), "test");
      ASSERT_EQ(ftruncate(file.get(), size), 0);
      fcntl(file.get(), F_ADD_SEALS, seals);
      ring::Pages::adopt(file);
    };
  };
  const auto refused = [](const char* why) { return ThrowsMessage<Corrupt>(HasSubstr(why)); };
  const detail::RingIdentity good{detail::kRingMagic, detail::kRingVersion, 0, 1, kTiny};
  EXPECT_NO_THROW(adopting(good, 12288, F_SEAL_SHRINK)());
  EXPECT_THAT(adopting(good, 12288, F_SEAL_GROW), refused("not sealed"));
  EXPECT_THAT(adopting(good, 8192, F_SEAL_SHRINK), refused("shorter"));
  EXPECT_THAT(adopting(good, 8, F_SEAL_SHRINK), refused("shorter"));
  EXPECT_THAT(adopting({0, 1, 0, 1, kTiny}, 12288, F_SEAL_SHRINK), refused("not a ring"));
  EXPECT_THAT(adopting({good.magic, 99, 0, 1, kTiny}, 12288, F_SEAL_SHRINK), refused("version 99"));
  EXPECT_THAT(adopting({good.magic, 1, 0, 1, 5000}, 12288, F_SEAL_SHRINK), refused("power of two"));
}

class RingSet : public testing::Test {
 protected:
  void SetUp() override { set.add(host.new_reader()); }

  void barrier(u64 position) { host.write(os::bytes_of(ring::Barrier{1, position}), detail::FrameKind::barrier); }

  std::string read_all() {
    std::string text;
    while (const auto taken = set.next(host.buffer.data())) text += taken->frame.only_record();
    return text;
  }

  TestRing host{kTiny};
  TestRing device{kTiny, kForEver, 1};
  ring::RingSet set;
};

TEST_F(RingSet, HostFramesComeFirstUnlessABarrierSaysOtherwise) {
  set.add(device.new_reader());
  device.write("2");
  host.write("1");
  barrier(device.control.head);
  host.write("3");
  device.write("4");
  EXPECT_EQ(read_all(), "1234");
}

TEST_F(RingSet, ReadingAheadChangesNoOrder) {
  set.add(device.new_reader());
  for (const u32 index : {0, 1}) {
    device.write("2");
    host.write("1");
    barrier(device.control.head);
    device.write("5");
    host.write("3");
    ring::CopiedFrames ahead;
    set.read_ahead(index, kTiny, ahead);
    ASSERT_EQ(ahead.entries.size(), index == 0 ? 3 : 2);
    set.take_from(index, ahead.entries);
    host.write("4");
    EXPECT_EQ(read_all(), "12345");
  }
}

TEST_F(RingSet, ABarrierWaitsForItsRingAndIsNotPassedMeanwhile) {
  device.write("1");
  barrier(device.control.head);
  host.write("2");
  EXPECT_EQ(read_all(), "");
  EXPECT_EQ(set.positions().at(0), 0);
  set.add(device.new_reader());
  EXPECT_EQ(read_all(), "12");
}

TEST_F(RingSet, HolesAreSkippedOnlyForADeadContextOrProducer) {
  set.add(device.new_reader());
  device.make_hole();
  device.write("1");
  EXPECT_EQ(read_all(), "");
  barrier(ring::kAllThatIsLeft);
  host.write("2");
  host.make_hole();
  host.write("3");
  EXPECT_EQ(read_all(), "12");
  set.abandon();
  EXPECT_EQ(read_all(), "3");
}

}  // namespace
}  // namespace perdix::test
