#include "client/pulse.hpp"

#include <gtest/gtest.h>

namespace perdix::client {
namespace {

using namespace std::chrono_literals;
using detail::u64;

class Pulses : public testing::Test {
 protected:
  static u64 at(std::chrono::seconds time) { return std::chrono::nanoseconds(1000h + time).count(); }

  /// Every two seconds.
  void listen_for(std::chrono::seconds time, std::optional<u64> beat, u64 written = 0) {
    for (const std::chrono::seconds end = now + time; now < end; now += 2s) {
      pulse.listen(beat, written, os::Clock::time_point(now), at(now));
    }
  }

  Pulse pulse;
  std::chrono::seconds now{};
};

TEST_F(Pulses, AHostIsSilentAfterTwentySecondsGoneAfterSixtyAndBackWithABeat) {
  listen_for(20s, at(0s));
  EXPECT_FALSE(pulse.silent_since());
  listen_for(40s, at(0s));
  EXPECT_EQ(pulse.silent_since(), at(0s));
  EXPECT_FALSE(pulse.is_gone());
  listen_for(2s, at(0s));
  EXPECT_TRUE(pulse.is_gone());
  listen_for(2s, at(now));
  EXPECT_FALSE(pulse.silent_since() || pulse.is_gone());
}

TEST_F(Pulses, AClockThatIsBehindMisleadsOnlyUntilTheFirstBeatAndEndsNothing) {
  listen_for(6s, at(-1h));
  EXPECT_TRUE(pulse.silent_since());
  EXPECT_FALSE(pulse.is_gone());
  listen_for(18s, at(now - 1h));
  EXPECT_FALSE(pulse.silent_since());
}

TEST_F(Pulses, AClockThatIsAheadHidesNoSilence) {
  listen_for(22s, at(1h));
  EXPECT_EQ(pulse.silent_since(), at(1h));
}

TEST_F(Pulses, AHostThatFellSilentLongAgoIsSoonGone) {
  listen_for(12s, at(-1h));
  EXPECT_TRUE(pulse.is_gone());
}

TEST_F(Pulses, TimeInWhichTheListenerStoodStillDoesNotCount) {
  listen_for(2s, at(0s));
  listen_for(2s, at(2s));
  now += 5min;
  listen_for(4s, at(2s));
  EXPECT_FALSE(pulse.silent_since());
}

TEST_F(Pulses, WithoutATokenTheStreamsTimesCountAndAMissedTokenIsNoSilence) {
  listen_for(2s, std::nullopt, at(-30s));
  EXPECT_EQ(pulse.silent_since(), at(-30s));
  listen_for(2s, at(now), at(-30s));
  listen_for(2s, std::nullopt, at(-30s));
  EXPECT_FALSE(pulse.silent_since());
}

}  // namespace
}  // namespace perdix::client
