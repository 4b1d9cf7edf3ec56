// A Source and its ReadAhead, a pass at a time.
#include <gmock/gmock.h>

#include <semaphore>

#include "daemon/common/log.hpp"
#include "daemon/drain/source.hpp"
#include "history/cursor.hpp"
#include "ring/test_ring.hpp"
#include "support/sandbox.hpp"

namespace perdix::test {
namespace {

using Pass = daemon::Source::Pass;

constexpr unsigned kEnoughCores = 4;

TEST(ReadAhead, EachThreadWritesWhatItHasCopied) {
  daemon::ReadAhead tandem(kEnoughCores);
  const daemon::ReadAhead::Loan loan = tandem.borrow();
  EXPECT_FALSE(tandem.borrow());
  std::thread::id copier = std::this_thread::get_id();
  const ring::CopiedFrames* batch = nullptr;
  for (int round = 0; round < 4; ++round) {
    const std::thread::id last_copier = copier;
    std::binary_semaphore writing(0);
    std::binary_semaphore copying(0);
    const auto write = [&] {
      writing.release();
      EXPECT_TRUE(copying.try_acquire_for(kDeadline));
      EXPECT_EQ(std::this_thread::get_id(), last_copier);
    };
    const auto copy = [&](ring::CopiedFrames& next) {
      copying.release();
      EXPECT_TRUE(writing.try_acquire_for(kDeadline));
      EXPECT_NE(&next, batch);
      copier = std::this_thread::get_id();
    };
    batch = &loan->overlap(write, copy);
  }
}

class SourceInTandem : public testing::Test {
 protected:
  static constexpr u64 kRing = 16 << 20;
  static constexpr int kRecordsInABatch = 16;

  SourceInTandem() {
    [[maybe_unused]] static const bool kIsQuiet = (daemon::log::start(std::nullopt, "off"), true);
    source.add(ring::Pages::adopt(host.pages.file()));
    source.add(ring::Pages::adopt(device.pages.file()));
    host.write(ring::encode(ring::Opening{"flood"}), records::FrameKind::open);
    pass();
  }

  Pass pass() {
    return source.pass(buffer_, tandem, [] {});
  }
  void pass_all() {
    while (pass() != Pass::idle) {
    }
  }

  /// Returns what it wrote.
  std::string flood(TestRing& ring, int records) {
    std::string written;
    for (int i = 0; i < records; ++i) {
      const std::string record = random_bytes(daemon::Source::kLargestBatch / kRecordsInABatch, ++seed_);
      EXPECT_TRUE(ring.write(record));
      written += record;
    }
    return written;
  }

  void barrier() { host.write(os::bytes_of(ring::Barrier{1, device.control.head}), records::FrameKind::barrier); }

  std::string stored() const {
    history::Cursor cursor(store_);
    cursor.add({1, 1}, {});
    std::string text;
    records::Decoder decoder(0);
    while (const auto event = cursor.next()) {
      decoder.feed(std::get<streams::Frames>(event->what).bytes,
                   [&](const records::Record& record) { text += record.text; });
    }
    return text;
  }

 private:
  TemporaryFolder folder_;
  history::Store store_{folder_.path(), [](u64) { return true; }};
  std::atomic<u64> failed_writes_ = 0;
  std::vector<char> buffer_ = std::vector<char>(daemon::Source::kBufferBytes);
  u64 seed_ = 0;

 protected:
  TestRing host{kRing};
  TestRing device{kRing, kForEver, 1};
  daemon::ReadAhead tandem{kEnoughCores};
  daemon::Source source{store_, 1, failed_writes_};
};

TEST_F(SourceInTandem, TheNextBatchIsCopiedButKeepsItsRoomUntilItIsStored) {
  std::string written = flood(device, kRecordsInABatch);
  const u64 second = device.control.head;
  written += flood(device, kRecordsInABatch);
  ASSERT_EQ(pass(), Pass::more);
  EXPECT_EQ(device.pages.view().header().tail, second);
  EXPECT_FALSE(tandem.borrow());
  std::memset(device.pages.view().at(second), 0, device.control.head - second);
  pass_all();
  EXPECT_TRUE(stored() == written);
}

TEST_F(SourceInTandem, TheLoanEndsWithTheFloodHoweverThatEnds) {
  for (const int records : {kRecordsInABatch, kRecordsInABatch + 1}) {
    flood(host, records);
    while (!source.rings().prepare_to_sleep()) pass();
    EXPECT_TRUE(tandem.borrow()) << records;
  }
  flood(host, 2 * kRecordsInABatch);
  pass();
  ASSERT_FALSE(tandem.borrow());
  source.lose("its producer vanished");
  EXPECT_TRUE(tandem.borrow());
}

TEST_F(SourceInTandem, FloodsInTwoRingsKeepToTheirBarriers) {
  std::string written;
  for (const int records : {21, 5, 40, 16, 1, 33}) {
    written += flood(device, records);
    barrier();
    written += flood(host, records + 7);
  }
  pass_all();
  EXPECT_TRUE(stored() == written);
}

TEST_F(SourceInTandem, WhatLiesBehindAHoleComesOnceTheProducerHasGone) {
  const std::string before = flood(device, (2 * kRecordsInABatch) + 3);
  device.make_hole();
  const std::string behind = flood(device, 3 * kRecordsInABatch);
  pass_all();
  EXPECT_TRUE(stored() == before);
  source.rings().abandon();
  pass_all();
  EXPECT_TRUE(stored() == before + behind);
}

}  // namespace
}  // namespace perdix::test
