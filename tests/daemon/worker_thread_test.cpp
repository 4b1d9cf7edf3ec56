#include "daemon/drain/worker_thread.hpp"

#include <gmock/gmock.h>

#include <semaphore>
#include <stdexcept>

#include "support/process.hpp"

namespace perdix::test {
namespace {

using testing::StrEq;
using testing::ThrowsMessage;

constexpr std::chrono::milliseconds kLongerThanASpin{5};

TEST(WorkerThread, EachHalfRunsOnceWhoeverTakesIt) {
  daemon::WorkerThread worker("worker");
  int mine = 0;
  int theirs = 0;
  for (int round = 1; round <= 20'000; ++round) {
    std::thread::id taker;
    const bool is_shared = worker.share(
        [&] {
          ++mine;
          if (round % 3 == 0) std::this_thread::yield();
        },
        [&] {
          ++theirs;
          taker = std::this_thread::get_id();
        });
    ASSERT_EQ(mine, round);
    ASSERT_EQ(theirs, round);
    ASSERT_EQ(is_shared, taker != std::this_thread::get_id());
  }
}

TEST(WorkerThread, BothSidesWakeFromSleep) {
  daemon::WorkerThread worker("worker");
  for (int round = 0; round < 3; ++round) {
    std::this_thread::sleep_for(kLongerThanASpin);
    std::binary_semaphore begun(0);
    bool has_finished = false;
    EXPECT_TRUE(worker.share([&] { EXPECT_TRUE(begun.try_acquire_for(kDeadline)); },
                             [&] {
                               begun.release();
                               std::this_thread::sleep_for(kLongerThanASpin);
                               has_finished = true;
                             }));
    EXPECT_TRUE(has_finished);
  }
}

TEST(WorkerThread, AFailureIsThrownOnceAfterBothHalves) {
  daemon::WorkerThread worker("worker");
  for (const bool is_mine : {true, false}) {
    std::binary_semaphore begun(0);
    std::atomic<int> finished = 0;
    const auto mine = [&] {
      EXPECT_TRUE(begun.try_acquire_for(kDeadline));
      if (is_mine) throw std::runtime_error("failed");
      ++finished;
    };
    const auto theirs = [&] {
      begun.release();
      if (!is_mine) throw std::runtime_error("failed");
      std::this_thread::sleep_for(kLongerThanASpin);
      ++finished;
    };
    EXPECT_THAT([&] { worker.share(mine, theirs); }, ThrowsMessage<std::runtime_error>(StrEq("failed")));
    EXPECT_EQ(finished, 1);
    EXPECT_NO_THROW(worker.share([] {}, [] {}));
  }
}

}  // namespace
}  // namespace perdix::test
