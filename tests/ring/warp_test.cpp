// The writer's logic for groups of lanes, with a thread for each lane. This shows nothing about a GPU's memory order,
// which the GPU tests are for; it lets a machine with no GPU check layouts, turns and counts.
#include <gmock/gmock.h>

#include <perdix/detail/groups.hpp>

#include <atomic>
#include <barrier>
#include <map>
#include <mutex>
#include <random>
#include <thread>

#include "ring/test_ring.hpp"

namespace perdix::test {
namespace {

constexpr u32 kLanes = 6;
constexpr u32 kAll = (1U << kLanes) - 1;

class Meetings {
 public:
  /// Each lane's value, once all the lanes of `mask` have given theirs.
  std::array<u64, kLanes> exchange(u32 mask, u32 lane, u64 value) {
    std::unique_lock held(mutex_);
    Place& place = places_.try_emplace(mask, detail::count_bits(mask)).first->second;
    held.unlock();
    place.values.at(lane) = value;
    place.barrier.arrive_and_wait();
    const std::array<u64, kLanes> values = place.values;
    place.barrier.arrive_and_wait();
    return values;
  }

 private:
  struct Place {
    explicit Place(u32 lanes) : barrier(lanes) {}
    std::barrier<> barrier;
    std::array<u64, kLanes> values{};
  };
  std::mutex mutex_;
  std::map<u32, Place> places_;
};

struct ThreadLanes {
  static constexpr bool kOnDevice = true;
  static constexpr u64 kRefreshInterval = 8000;
  static constexpr u32 kLongestPause = 64'000;

  u32 mask() const { return members; }
  u32 below() const { return (1U << lane) - 1; }
  ThreadLanes only(u32 mask) const { return {meetings, mask, lane}; }
  void sync() const { meetings->exchange(members, lane, 0); }
  u64 broadcast(u64 value, u32 from) const { return meetings->exchange(members, lane, value).at(from); }
  u32 ballot(bool vote) const {
    u32 votes = 0;
    for (const u64 each : meetings->exchange(members, lane, vote ? 1U << lane : 0)) votes |= each;
    return votes;
  }

  static u32 true_lanes(u32 lanes) { return lanes; }
  static u32 own(u32 value) { return value; }
  static u64 steady_time() { return ring::HostLanes::steady_time(); }
  static void pause(u32 nanoseconds) { ring::HostLanes::pause(nanoseconds); }
  static bool is_private(const char* /*data*/) { return has_private_text; }
  static u64 time(u64 /*clock_offset*/) { return 0; }
  static u32 launch() { return 0; }
  static u32 thread() { return kLanes - 1; }
  static detail::Cell origin() { return {}; }
  static void after_commit(u64 /*position*/) {}
  static void after_first_drop() {}

  static inline thread_local bool has_private_text = false;
  Meetings* meetings;
  u32 members;
  u32 lane;
};

using Texts = std::array<std::string, kLanes>;
using Groups = std::array<u32, kLanes>;
constexpr Groups kOneGroup{kAll, kAll, kAll, kAll, kAll, kAll};

struct Result {
  std::vector<std::pair<u32, std::string>> records;  // By lane, as they arrived.
  u32 accepted = 0;                                  // A bit for each lane.
};

Result write_together(TestRing& ring, const Texts& texts, const Groups& groups = kOneGroup, bool drain = true) {
  Meetings meetings;
  std::atomic<u32> accepted = 0;
  std::atomic<u32> running = kLanes;
  std::vector<std::jthread> lanes;
  lanes.reserve(kLanes);
  for (u32 lane = 0; lane < kLanes; ++lane) {
    lanes.emplace_back([&, lane] {
      const u32 group = groups.at(lane);
      const std::string& text = texts.at(lane);
      ThreadLanes::has_private_text = text.starts_with('p');
      const auto key = [&] { return detail::GroupKey{group, 0}; };
      const auto write = [&](const ThreadLanes& together) {
        return detail::write_records(together, ring.route(1 + (detail::lowest_bit(group) % 3)),
                                     {detail::FrameKind::text}, group, detail::Bytes{text.data(), text.size()});
      };
      if (detail::in_turns(ThreadLanes{&meetings, kAll, lane}, key, detail::kWarpLanes, write)) accepted |= 1U << lane;
      --running;
    });
  }
  Result result;
  const auto keep = [&](const records::Record& record) {
    result.records.emplace_back(record.place->thread[0], record.text);
  };
  while (drain && running != 0) {
    if (!ring.drain(keep)) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  lanes.clear();
  if (drain) ring.drain(keep);
  result.accepted = accepted;
  return result;
}

Texts random_texts(std::mt19937& random, std::size_t longest) {
  Texts texts;
  for (std::string& text : texts) {
    text.resize(random() % (longest + 1));
    for (char& c : text) c = static_cast<char>('m' + random() % 6);
  }
  return texts;
}

std::vector<std::pair<u32, std::string>> by_lane(const Texts& texts) {
  std::vector<std::pair<u32, std::string>> records;
  records.reserve(kLanes);
  for (u32 lane = 0; lane < kLanes; ++lane) records.emplace_back(lane, texts.at(lane));
  return records;
}

TEST(Lanes, AGroupTakesOneTicket) {
  TestRing ring(65536);
  for (const Texts& texts :
       {Texts{"a", "b", "c", "d", "e", "f"}, Texts{"", std::string(40, 'b'), "c", "", "e", "ff"}, Texts{}}) {
    ring.frames = 0;
    EXPECT_EQ(write_together(ring, texts).records, by_lane(texts));
    EXPECT_EQ(ring.frames, 1);
  }
}

TEST(Lanes, RecordsOfRandomLengthsKeepTheOrderOfTheirLanes) {
  std::mt19937 random(1);
  TestRing ring(4096);
  for (const std::size_t longest : {5, 20, 60, 90, 500, 5000}) {
    for (int round = 0; round < 5; ++round) {
      const Texts texts = random_texts(random, longest);
      const Result result = write_together(ring, texts);
      ASSERT_EQ(result.records, by_lane(texts));
      ASSERT_EQ(result.accepted, kAll);
    }
  }
}

TEST(Lanes, GroupsOfOneWarpShareAFullRingWithoutBlockingEachOther) {
  std::mt19937 random(2);
  TestRing ring(4096);
  for (int round = 0; round < 10; ++round) {
    const Texts texts = random_texts(random, round % 2 == 0 ? 3000 : 100);
    Result result = write_together(ring, texts, {0b001001, 0b110010, 0b000100, 0b001001, 0b110010, 0b110010});
    std::ranges::sort(result.records);
    ASSERT_EQ(result.records, by_lane(texts));
  }
}

TEST(Lanes, AGroupThatIsDroppedCountsEachRecordAndByte) {
  TestRing ring(4096, 0);
  while (ring.write("x")) {
  }
  ring.slots[1].dropped = {};
  EXPECT_EQ(write_together(ring, {"a", "bb", "", std::string(33, 'd'), "e", "f"}, kOneGroup, false).accepted, 0);
  EXPECT_EQ(ring.slots[1].dropped, (ring::Count{6, 38}));
  EXPECT_EQ(write_together(ring, {std::string(9000, 'a'), "b"}, kOneGroup, false).accepted, 0);
  EXPECT_EQ(ring.slots[1].dropped, (ring::Count{12, 9039}));
}

}  // namespace
}  // namespace perdix::test
