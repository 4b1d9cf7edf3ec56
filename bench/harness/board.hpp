// The memory that the benchmark shares with its peer, the process that reads and checks.
#pragma once

#include <array>

#include "bench/harness/source.hpp"
#include "bench/harness/waiting.hpp"

namespace perdix::bench {

/// The only argument of this program when it is its own peer. The board is then its input, and any ring its output.
constexpr std::string_view kPeerArgument = "--as-peer";
/// What a peer that is a client follows.
constexpr const char* kStreamName = "bench";
constexpr u32 kMaxTrials = 15;

/// How a peer times round trips. In each trial it goes through `rounds` echoes if `with_echoes`, then as many records.
struct TripPlan {
  u32 trials = 0;
  u32 rounds = 0;
  bool with_echoes = false;
  std::chrono::microseconds pause{};  // Before each flag.

  Rounds of_trial(u32 trial) const { return {trial * rounds, (trial + 1) * rounds}; }
};

struct Task {
  bool through_daemon = false;
  u32 writers = 1;
  u32 record_bytes = kSmallRecord;
  TripPlan trips;
};

/// In seconds.
struct TripTimes {
  double p50;
  double p99;
};

struct Board {
  // A pair for each kind of round trip, so that a flag's number is always that of the round.
  Flags echo_flags;
  Flags record_flags;

  // Written by the benchmark only: `task` before the peer starts, `goal` before the records that reach it.
  alignas(detail::kCacheLine) Task task;
  u64 goal;
  u64 ended;  // 1 + the rounds that were written in all. Released once there will be no more.

  // Written by the peer only. The benchmark reads the times and `failure` after the peer has exited.
  alignas(detail::kCacheLine) u64 ready;
  u64 reached;  // The last goal that it has checked up to. Released after `reached_at`.
  Clock::time_point reached_at;
  std::array<TripTimes, kMaxTrials> echo_times;
  std::array<TripTimes, kMaxTrials> record_times;
  std::array<char, 512> failure;
};

/// The peer's `main`.
int run_peer();

}  // namespace perdix::bench
