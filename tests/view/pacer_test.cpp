#include "views/pacer.hpp"

#include <gtest/gtest.h>

namespace perdix::views {
namespace {

using namespace std::chrono_literals;

// How many pieces a reader with an endless supply gets through in ten seconds.
int pieces_read(std::chrono::nanoseconds work, std::uint64_t bytes) {
  const os::Clock::time_point start(1h);
  Pacer pacer;
  int pieces = 0;
  for (auto now = start; now < start + 10s; now = std::max(now + work, pacer.ready_at()), ++pieces) {
    pacer.charge(now, work, bytes);
  }
  return pieces;
}

TEST(Pacer, AFloodTakesJustUnderATenthOfTheTime) {
  EXPECT_LT(pieces_read(1ms, 1000), 1000);
  EXPECT_GT(pieces_read(1ms, 1000), 800);
}

TEST(Pacer, CheapBytesAreLimitedToo) { EXPECT_NEAR(pieces_read(1us, 100'000), 800, 30); }

TEST(Pacer, AttachingAndTypingNeverWait) {
  os::Clock::time_point now(1h);
  Pacer pacer;
  pacer.charge(now, 10ms, 200'000);
  for (int key = 0; key < 1000; ++key, now += 5ms) {
    ASSERT_LE(pacer.ready_at(), now);
    pacer.charge(now, 100us, 1);
  }
}

}  // namespace
}  // namespace perdix::views
