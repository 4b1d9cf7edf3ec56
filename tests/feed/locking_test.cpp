// Readers hold the store's lock in slices, and what they give is right whatever the writer does in between.
#include <pthread.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "feed/fixture.hpp"
#include "history/sliced_lock.hpp"

namespace perdix::history {
namespace {

class Locking : public Requests {
 protected:
  /// Whether another thread gets the lock in the middle of the work, and never waits for a quarter of it. That is
  /// counted in the worker's CPU time, and an attempt in which the other thread did not get to run is made again.
  bool lets_others_in(const std::function<void()>& work) {
    return test::eventually([&] {
      clockid_t clock{};
      pthread_getcpuclockid(pthread_self(), &clock);
      const auto worked = [clock] {
        timespec used{};
        clock_gettime(clock, &used);
        return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
      };
      std::atomic<bool> is_ready = false;
      std::atomic<bool> is_done = false;
      std::chrono::nanoseconds longest{};
      std::vector<std::chrono::nanoseconds> turns;
      std::thread other([&] {
        for (is_ready = true; !is_done; std::this_thread::sleep_for(std::chrono::microseconds(10))) {
          const auto asked = worked();
          const auto held = store->lock();
          turns.push_back(worked());
          longest = std::max(longest, turns.back() - asked);
        }
      });
      while (!is_ready) std::this_thread::yield();
      const auto start = worked();
      work();
      const auto total = worked() - start;
      is_done = true;
      other.join();
      const auto is_in_middle = [&](auto turn) { return 4 * (turn - start) > total && 4 * (turn - start) < 3 * total; };
      return 4 * longest < total && std::ranges::any_of(turns, is_in_middle);
    });
  }

  /// Runs `read` while another thread calls `write` again and again.
  static void beside(const std::function<void()>& write, const std::function<void()>& read) {
    const std::jthread writing([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) write();
    });
    read();
  }
};

TEST_F(Locking, NoReaderKeepsTheLockForAllItsStreams) {
  serve(4000);
  const Selector all(*store, {"req"});
  EXPECT_TRUE(lets_others_in([&] { EXPECT_EQ(all.choose(true, std::nullopt).size(), served); }));
  EXPECT_TRUE(lets_others_in([&] { EXPECT_EQ(all.opened_since(0).size(), served); }));
  const Selector slip(*store, {"rqe/1234"});
  EXPECT_TRUE(lets_others_in([&] {
    EXPECT_THAT([&] { slip.require_matches(); }, testing::ThrowsMessage<Error>(HasSubstr("did you mean 'req/1234'")));
  }));
  const protocol::Read request{.patterns = {"req"}, .follow = protocol::Follow::forever};
  std::optional<feed::Feed> feed;
  EXPECT_TRUE(lets_others_in([&] { feed.emplace(*store, request); }));
  EXPECT_TRUE(lets_others_in([&] { EXPECT_GT(feed->lag(), served); }));
}

TEST_F(Locking, AWalkVisitsEachLastingEntryOnceWhileOthersComeAndGo) {
  std::map<int, int> entries;
  for (int key = 0; key < 1000; ++key) entries[key] = 0;
  std::vector<int> visited;
  SlicedLock held(*store);
  held.walk(entries, [&](int key, int /*value*/) {
    visited.push_back(key);
    while (!held.step()) {
    }
    entries.erase(key);
    entries.erase(key + 1);
    return true;
  });
  ASSERT_EQ(visited.size(), 500U);
  for (int i = 0; i < 500; ++i) EXPECT_EQ(visited[i], 2 * i);
}

TEST_F(Locking, AListingHasAllStreamsUpToOneMomentAndNoLaterOne) {
  serve(1000);
  const auto open_one = [&] {
    if (served < 3000) serve(1);
  };
  beside(open_one, [&] {
    for (int round = 0; round < 5; ++round) {
      const std::vector<Key> keys = Selector(*store, {"req"}).choose(false, std::nullopt);
      ASSERT_GE(keys.size(), 1000U);
      for (u32 i = 0; i < keys.size(); ++i) ASSERT_EQ(keys[i].stream, i + 1);
    }
  });
}

TEST_F(Locking, WhatIsWrittenBetweenSlicesIsNotTakenForDamage) {
  constexpr u32 kStreams = 1000;
  constexpr u32 kMoreRecords = 1000;
  segment_bytes = 64 << 10;
  serve(kStreams, false);
  u32 written = 0;
  std::atomic<bool> is_all_written = false;
  const auto write_one = [&] {
    if (written < kMoreRecords) store_one({1, kStreams - (written++ % 100)}, "more");
    is_all_written = written == kMoreRecords;
  };
  beside(write_one, [&] {
    for (bool is_last = false; !is_last;) {
      is_last = is_all_written;
      Cursor cursor(*store);
      for (u32 stream = 1; stream <= kStreams; ++stream) cursor.add({1, stream}, {});
      const Lines lines = drain(cursor);
      ASSERT_THAT(lines, testing::Each(testing::AnyOf("more", testing::StartsWith("reply"))));
      ASSERT_GE(lines.size(), kStreams + (is_last ? kMoreRecords : 0));
    }
  });
}

}  // namespace
}  // namespace perdix::history
