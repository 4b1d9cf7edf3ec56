#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bench/harness/board.hpp"
#include "bench/harness/gpu.hpp"
#include "bench/harness/report.hpp"
#include "os/files.hpp"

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
  u32 plotted_steps;
  u32 printed_lines;      // In whole blocks.
  u32 streaming_threads;  // The same.
  u32 decode_trials;
  u32 print_trials;
  u32 watch_trials;
  u32 training_turns;
  std::chrono::seconds capture_time;  // For the whole group. It limits how often PyTorch is started.
  u32 silences;
  u32 crowd_streams;  // A multiple of 1,000, so that a tenth of them has whole producers and clients.
  u32 crowd_rounds;
  u32 crowd_trials;
  u64 retained_bytes;
  u32 ended_streams;
  u32 ended_trials;
  Seconds ended_rest;
  u32 followed_streams;
  u32 terminal_trials;
  u32 flood_trials;  // More, since a flood's rate varies by half with how its processes fall on the cores.
  u64 flood_bytes;
  u32 echo_keys;  // In each trial.
  u64 attach_bytes;
  u32 idle_jobs;
  Seconds idle_time;
};

constexpr Effort kFullEffort{.trials = 7,
                             .trial_time = Seconds(0.1),
                             .disk_bytes = u64{192} << 20,
                             .ring_trips = 20'000,
                             .client_trips = 300,
                             .pipe_bytes = u64{1} << 30,
                             .pipe_trials = 3,
                             .plotted_steps = 1'000'000,
                             .printed_lines = kMaxPrintedLines,
                             .streaming_threads = 64 << 20,
                             .decode_trials = 192,
                             .print_trials = 72,
                             .watch_trials = 12,
                             .training_turns = 20,
                             .capture_time = std::chrono::seconds(88),
                             .silences = 7,
                             .crowd_streams = 10'000,
                             .crowd_rounds = 10,
                             .crowd_trials = 3,
                             .retained_bytes = u64{10} << 30,
                             .ended_streams = 100'000,
                             .ended_trials = 3,
                             .ended_rest = Seconds(1),
                             .followed_streams = 1'000'000,
                             .terminal_trials = 11,
                             .flood_trials = 21,
                             .flood_bytes = u64{64} << 20,
                             .echo_keys = 50,
                             .attach_bytes = u64{1} << 30,
                             .idle_jobs = 100,
                             .idle_time = Seconds(1)};
constexpr Effort kQuickEffort{.trials = 3,
                              .trial_time = Seconds(0.02),
                              .disk_bytes = u64{8} << 20,
                              .ring_trips = 2'000,
                              .client_trips = 40,
                              .pipe_bytes = u64{32} << 20,
                              .pipe_trials = 1,
                              .plotted_steps = 10'000,
                              .printed_lines = 1 << 16,
                              .streaming_threads = 4 << 20,
                              .decode_trials = 12,
                              .print_trials = 3,
                              .watch_trials = 2,
                              .training_turns = 4,
                              .capture_time = std::chrono::seconds(24),
                              .silences = 1,
                              .crowd_streams = 1'000,
                              .crowd_rounds = 2,
                              .crowd_trials = 1,
                              .retained_bytes = u64{40} << 20,
                              .ended_streams = 300,
                              .ended_trials = 1,
                              .ended_rest = Seconds(0.01),
                              .followed_streams = 300,
                              .terminal_trials = 1,
                              .flood_trials = 1,
                              .flood_bytes = u64{2} << 20,
                              .echo_keys = 10,
                              .attach_bytes = u64{4} << 20,
                              .idle_jobs = 5,
                              .idle_time = Seconds(0.2)};
static_assert(kFullEffort.trials <= kMaxTrials);

/// What the groups work with, and where they put their figures.
struct Run {
  Effort effort;
  os::Path program;  // perdix-bench.
  os::Path folder;
  Gpu* gpu = nullptr;
  std::vector<Source*> sources;
  std::string model;
  Report report;

  os::Path beside_program(const char* name) const { return program.parent_path() / name; }
};

/// Writes some rounds, which follow on from the last, and says how long they took.
using Trial = std::function<Seconds(Rounds)>;

/// Adds a figure in records per second, and returns how many rounds were written in all. Trials that are not
/// counted come first: they warm up, and grow until one lasts long enough or holds `max_bytes`.
u32 measure_rate(Run& run, const Subject& subject, u32 writers, u64 max_bytes, const Trial& trial);
inline u32 measure_rate(Run& run, const char* name, const Source& source, u32 record_bytes, u64 max_bytes,
                        const Trial& trial) {
  return measure_rate(run, {name, source.name(), record_bytes}, source.writers(), max_bytes, trial);
}

/// Touches memory and frees it, so that the next trial's files get pages that a virtual machine's host has backed.
/// Otherwise a write may take ten times as long, for whichever side of a comparison happens to meet fresh ones.
void warm_free_memory(u64 bytes);

/// Adds the 50th and the 99th percentile.
void add_trip_times(Run& run, Subject subject, std::span<const TripTimes> times);

}  // namespace perdix::bench
