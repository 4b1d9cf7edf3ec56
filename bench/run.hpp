#pragma once

#include <functional>
#include <span>
#include <vector>

#include "board.hpp"
#include "gpu.hpp"
#include "os/files.hpp"
#include "report.hpp"

namespace perdix::bench {

/// How much a run does.
struct Effort {
  u32 trials;
  Seconds trial_time;  // What a trial of a rate aims to last.
  u64 disk_bytes;      // The most payload that one trial sends to disk.
  u32 ring_trips;      // In each trial.
  u32 client_trips;
  u64 pipe_bytes;
  u32 pipe_trials;
  u32 terminal_trials;
  u64 flood_bytes;
  u32 echo_keys;  // In each trial.
  u64 attach_bytes;
  u32 idle_jobs;
  Seconds idle_time;
};

constexpr Effort kFullEffort{7,         Seconds(0.1), u64{192} << 20, 20'000, 300,          u64{1} << 30,
                             3,         11,           u64{64} << 20,  50,     u64{1} << 30, 100,
                             Seconds(1)};
constexpr Effort kQuickEffort{
    3, Seconds(0.02), u64{32} << 20, 2'000, 40, u64{128} << 20, 1, 1, u64{2} << 20, 10, u64{4} << 20, 5, Seconds(0.2)};
static_assert(kFullEffort.trials <= kMostTrials);

/// What the groups work with, and where they put their figures.
struct Run {
  Effort effort;
  os::Path program;  // perdix-bench.
  os::Path folder;
  Gpu* gpu = nullptr;
  std::vector<Source*> sources;
  Report report;

  os::Path beside_program(const char* name) const { return program.parent_path() / name; }
};

/// Writes some rounds, which follow on from the last, and says how long they took.
using Trial = std::function<Seconds(Rounds)>;

/// Adds the figure `name` in records per second, and returns how many rounds were written in all. Trials that are not
/// counted come first: they warm up, and grow until one lasts long enough or holds `most_bytes`.
u32 measure_rate(Run& run, const char* name, const Source& source, u32 record_bytes, u64 most_bytes,
                 const Trial& trial);

/// Adds the 50th and the 99th percentile.
void add_trip_times(Run& run, Subject subject, std::span<const TripTimes> times);

}  // namespace perdix::bench
