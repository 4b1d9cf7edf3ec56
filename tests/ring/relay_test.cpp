// Host threads write the far ring here. The GPU tests run the same relay over the copy engine.
#include "ring/relay.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cstring>
#include <random>
#include <thread>

#include "ring/test_ring.hpp"

namespace perdix::test {
namespace {

/// Like a copy engine, it has copied nothing until it is waited for.
class LateBus final : public ring::Relay::Bus {
 public:
  void copy(void* to, const void* from, u64 bytes) override {
    queued_.push_back({static_cast<u64*>(to), static_cast<const u64*>(from), bytes / sizeof(u64)});
  }

  void wait() override {
    if (fails) throw Error("the bus has failed");
    for (const Copy& each : std::exchange(queued_, {})) {
      for (u64 i = 0; i < each.words; ++i) detail::store_release(each.to[i], detail::load_acquire(each.from[i]));
    }
  }

  bool fails = false;

 private:
  struct Copy {
    u64* to;
    const u64* from;
    u64 words;
  };
  std::vector<Copy> queued_;
};

struct Relayed {
  Relayed(u64 far_bytes, u64 near_bytes, u64 patience = kForEver) : far(far_bytes, patience), near(near_bytes) {}

  void pass_all() {
    while (relay.pass()) {
    }
  }

  TestRing far;
  TestRing near;
  std::vector<u64> scratch = std::vector<u64>(ring::Relay::kScratchWords);
  LateBus bus;
  ring::Relay relay{far.pages.view(), near.pages.view(), scratch, bus};
};

TEST(Relay, RecordsOfAnyLengthComeWholeAndInOrderAcrossTheWrapsOfBothRings) {
  for (const auto& [far_bytes, near_bytes] : {std::pair{4096, 4096}, {8 << 20, 2 << 20}}) {
    const auto record = [longest = near_bytes / 6](unsigned number) {
      std::mt19937 random(number);
      return std::to_string(number) + std::string(random() % (number % 8 == 0 ? longest : 200), 'x');
    };
    constexpr unsigned kRecords = 1200;
    Relayed rings(far_bytes, near_bytes);
    const std::jthread writer([&] {
      for (unsigned number = 0; number < kRecords; ++number) rings.far.write(record(number));
    });
    for (unsigned number = 0; number < kRecords;) {
      if (!rings.relay.pass()) std::this_thread::yield();
      for (const std::string& text : rings.near.drain()) EXPECT_TRUE(text == record(number++));
    }
  }
}

TEST(Relay, WhatTheNearRingHasNoRoomForWaitsInTheFarOne) {
  Relayed rings(8 << 20, 2 << 20, 0);
  const std::string record(1000, 'x');
  std::size_t written = 0;
  while (rings.far.write(record)) ++written;
  rings.pass_all();
  const std::size_t first = rings.near.drain().size();
  EXPECT_EQ(first, (2 << 20) / 1152);

  std::size_t read = first;
  for (int lap = 0; lap < 3; ++lap) {
    rings.pass_all();
    read += rings.near.drain().size();
  }
  EXPECT_EQ(read, written);
}

TEST(Relay, ItStopsAtAHole) {
  Relayed rings(4096, 4096);
  rings.far.write("before");
  rings.far.make_hole();
  rings.far.write("behind");
  rings.pass_all();
  EXPECT_THAT(rings.near.drain(), testing::ElementsAre("before"));
}

TEST(Relay, AFrameWhoseCopyFailsIsNeverPublished) {
  Relayed rings(4096, 4096);
  rings.far.write("first");
  ASSERT_TRUE(rings.relay.pass());
  rings.far.write("second");
  ASSERT_TRUE(rings.relay.pass());
  rings.bus.fails = true;
  EXPECT_THROW(rings.relay.pass(), Error);
  rings.relay.publish();
  EXPECT_THAT(rings.near.drain(), testing::ElementsAre("first"));
}

TEST(Relay, AnOverwrittenCommitWordIsRefusedAfterTheFramesBeforeIt) {
  Relayed rings(4096, 4096);
  rings.far.write("before");
  rings.far.pages.view().commit_word(detail::kBlockBytes) = u64{1} << 40;
  EXPECT_THROW(rings.pass_all(), records::Corrupt);
  rings.relay.publish();
  EXPECT_THAT(rings.near.drain(), testing::ElementsAre("before"));
}

}  // namespace
}  // namespace perdix::test
