// What the bridge makes of a link's speed and pauses, on a made-up clock.
#include "bridge/pace.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>

namespace perdix::bridge {
namespace {

using namespace std::chrono_literals;

TEST(Pace, AWindowFollowsTheLinkUpAndDownWhateverItsLatency) {
  for (const os::Clock::duration round_trip : {1ms, 3000ms}) {
    Window window(4096, round_trip);
    for (const std::size_t rate : {100'000, 5'000'000, 10'000}) {
      for (int round = 0; round < 30; ++round) {
        window.note_round(window.bytes(), round_trip + std::chrono::microseconds(window.bytes() * 1'000'000 / rate));
      }
      window.note_round(100, round_trip);
      EXPECT_NEAR(static_cast<double>(window.bytes()) / static_cast<double>(rate), 2, 0.1) << rate;
    }
  }
}

TEST(Pace, ALinkThatKeepsPausingIsSilentOnlyAtFirstAndASteadyOneIsSoonWatchedCloselyAgain) {
  SilenceLimit limit;
  os::Clock::time_point now{1h};
  int silences = 0;
  for (int pause = 0; pause < 100; ++pause) {
    now += 15s;
    if (limit.get() > 15s) {
      limit.note_pause(15s, now);
    } else {
      limit.note_silence(now);
      ++silences;
    }
  }
  EXPECT_EQ(silences, 2);
  for (int heartbeat = 0; heartbeat < 90; ++heartbeat) limit.note_pause(2s, now += 2s);
  EXPECT_EQ(limit.get(), 5s);
}

}  // namespace
}  // namespace perdix::bridge
