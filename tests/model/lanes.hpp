// The `Lanes` that the model's writers are made of. They keep a time of their own, so that executions can be repeated.
#pragma once

#include <array>

#include "model/stand_ins.hpp"
#include "ring/host_lanes.hpp"

namespace perdix::model {

struct Time {
  static constexpr u64 kStart = 1'000'000;
  // Over half of a GPU's kRefreshInterval, so that some attempts come too soon for a refresh and some do not.
  static constexpr u64 kPause = 5'000;
  static inline u64 now = kStart;

  static u64 steady_time() { return ++now; }
  static void pause(u32 nanoseconds) {
    now += kPause;
    if (nanoseconds > detail::kFirstPause) yield();
  }
  static u64 time(u64 /*clock_offset*/) { return 0; }
  static u32 thread() { return current_thread(); }
};

/// The product's own, with its waking.
struct HostThread : ring::HostLanes, Time {
  using HostLanes::HostLanes;
  using Time::pause;
  using Time::steady_time;
  using Time::thread;
  using Time::time;
};

constexpr u32 kLanes = 4;

/// Where the lanes of one mask wait for each other. Lane `n` is thread `n + 1`.
class Meeting {
 public:
  using Values = std::array<u64, kLanes>;

  /// Each lane's value, once all have given theirs. As with a GPU's votes and shuffles, this orders no memory.
  Values exchange(u32 mask, u32 lane, u64 value) {
    Values& values = values_.at(round_ % 2);
    values.at(lane) = value;
    arrived_ |= 1U << lane;
    if (arrived_ != mask) {
      sleep();
      return values;
    }
    for (u32 others = mask & ~(1U << lane); others != 0; others &= others - 1) wake(detail::lowest_bit(others) + 1);
    arrived_ = 0;
    ++round_;
    return values;
  }

  /// What __syncwarp promises: what each lane did before comes before what any does after.
  void synchronize(u32 mask, u32 lane) {
    Word& word = words_.at(round_ % 2);
    Word zero = 0;
    model::exchange(&word, &zero, 0, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    exchange(mask, lane, 0);
    model::exchange(&word, &zero, 0, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
  }

 private:
  // Two of each, since one lane may get to the next round before another has woken.
  std::array<Values, 2> values_{};
  std::array<Word, 2> words_{};
  u32 arrived_ = 0;
  u32 round_ = 0;
};

using Meetings = std::array<Meeting, 1U << kLanes>;

/// In place of detail::Warp. It has no fence, and wakes nobody.
class WarpLane : public Time {
 public:
  static constexpr bool kOnDevice = true;
  static constexpr u64 kRefreshInterval = 8'000;
  static constexpr u32 kLongestPause = 64'000;

  WarpLane(Meetings& meetings, u32 mask, u32 lane)
      : meetings_(&meetings), meeting_(&meetings.at(mask)), mask_(mask), lane_(lane) {}

  WarpLane only(u32 mask) const { return {*meetings_, mask, lane_}; }
  u32 mask() const { return mask_; }
  static u32 true_lanes(u32 lanes) { return lanes; }
  static u32 own(u32 value) { return value; }
  u32 below() const { return (1U << lane_) - 1; }
  u64 broadcast(u64 value, u32 from) const { return meeting_->exchange(mask_, lane_, value).at(from); }

  u32 ballot(bool vote) const {
    u32 votes = 0;
    for (const u64 each : meeting_->exchange(mask_, lane_, vote ? 1U << lane_ : 0)) votes |= each;
    return votes;
  }

  void sync(const char* caller = __builtin_FUNCTION()) const {
    const std::string_view name = caller;  // GCC adds a template's arguments.
    if (mask_ == 1U << lane_ || is_weakened(Access::sync, name.substr(0, name.find('<')))) {
      meeting_->exchange(mask_, lane_, 0);
    } else {
      meeting_->synchronize(mask_, lane_);
    }
  }

  static bool is_private(const char* /*data*/) { return false; }
  static u32 launch() { return 0; }
  static u32 thread() { return 0; }
  static detail::Cell origin() { return {}; }
  static void after_commit(u64 /*position*/) {}
  static void after_first_drop() {}

 private:
  Meetings* meetings_;
  Meeting* meeting_;
  u32 mask_;
  u32 lane_;
};

}  // namespace perdix::model
