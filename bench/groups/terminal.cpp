// Jobs on terminals, beside a bare terminal, tmux and dtach. The ways take turns within each round of trials.
#include <map>

#include "bench/groups/groups.hpp"
#include "bench/harness/job.hpp"
#include "bench/harness/stage.hpp"
#include "bench/harness/viewer.hpp"
#include "bench/harness/waiting.hpp"

namespace perdix::bench {
namespace {

using namespace std::chrono_literals;
using Samples = std::map<std::string, std::vector<double>>;  // By way.

constexpr auto kTimeToSettle = 50ms;
constexpr auto kTimeBetweenKeys = 5ms;
constexpr u64 kIdleJobBytes = u64{512} << 10;    // Twice a holder's ring.
constexpr u64 kTmuxHistoryBytes = u64{1} << 20;  // More than the 2,000 lines that it keeps.

std::vector<std::string> all_ways(Run& run) {
  return available(run, {ways::kBare, ways::kRun, ways::kAttach, ways::kTmux, ways::kDtach});
}

void add_all(Run& run, const char* name, Unit unit, const std::vector<std::string>& ways, const Samples& samples) {
  for (const std::string& way : ways) {
    if (samples.contains(way)) run.report.add({name, way}, unit, samples.at(way));
  }
}

/// Waits until `jobs` have each added a byte to the file, and perdix has stored `bytes`.
void await_floods(const os::Path& reports, u64 jobs, u64 bytes) {
  u64 progress = 0;
  const auto is_done = [&](u64& stored) {
    stored = Daemon::status().stored.bytes;
    std::error_code missing;
    return stored >= bytes && std::filesystem::file_size(reports, missing) == jobs;
  };
  auto deadline = Clock::now() + kTimeout;
  for (u64 stored = 0; !is_done(stored); std::this_thread::sleep_for(10ms)) {
    if (std::exchange(progress, stored) != stored) deadline = Clock::now() + kTimeout;
    if (Clock::now() > deadline) time_out("jobs to write their output");
  }
}

}  // namespace

void measure_flood(Run& run) {
  const std::vector<std::string> ways = all_ways(run);
  const auto bytes = static_cast<double>(run.effort.flood_bytes);
  Samples rates;
  Samples times;
  Samples shown;
  for (u32 trial = 0; trial < run.effort.flood_trials; ++trial) {
    for (const std::string& way : ways) {
      const Stage stage(run);
      Viewer viewer(stage.show(way, job_command(run.program, run.effort.flood_bytes)));
      viewer.await(kReady);
      viewer.rest(kTimeToSettle);
      const double cpu_before = Stage::cpu_seconds(way);
      const Seconds time = time_of([&] {
        viewer.type('f');
        viewer.await(kFloodIsOver);
      });
      if (way != ways::kBare) times[way].push_back(Stage::cpu_seconds(way) - cpu_before);
      rates[way].push_back(bytes / time.count());
      shown[way].push_back(static_cast<double>(viewer.bytes_read()));
      if (way == ways::kRun || way == ways::kAttach) stage.check_history(run.effort.flood_bytes);
    }
  }
  add_all(run, names::kFlood, Unit::bytes_per_second, ways, rates);
  add_all(run, names::kFloodCpu, Unit::seconds, ways, times);
  add_all(run, names::kFloodShown, Unit::bytes, ways, shown);
}

void measure_echo(Run& run) {
  const std::vector<std::string> ways = all_ways(run);
  Samples medians;
  for (u32 trial = 0; trial < run.effort.terminal_trials; ++trial) {
    for (const std::string& way : ways) {
      const Stage stage(run);
      Viewer viewer(stage.show(way, job_command(run.program, 0)));
      viewer.await(kReady);
      viewer.rest(kTimeToSettle);
      std::vector<double> times;
      while (times.size() < run.effort.echo_keys) {
        const char key = kEchoKeys[times.size() % kEchoKeys.size()];
        times.push_back(time_of([&] {
                          viewer.type(key);
                          viewer.await({&key, 1});
                        }).count());
        viewer.rest(kTimeBetweenKeys);
      }
      medians[way].push_back(percentile(times, 0.5));
    }
  }
  add_all(run, names::kEcho, Unit::seconds, ways, medians);
}

void measure_attach(Run& run) {
  const std::vector<std::string> ways = available(run, {ways::kAttach, ways::kTmux});
  const Stage stage(run);
  const os::Path reports = run.folder / "stage" / "reports";
  for (const std::string& way : ways) {
    stage.start(way, "old",
                job_command(run.program, way == ways::kTmux ? kTmuxHistoryBytes : run.effort.attach_bytes, reports));
  }
  await_floods(reports, ways.size(), run.effort.attach_bytes);
  std::this_thread::sleep_for(kTimeToSettle);
  Samples times;
  for (u32 trial = 0; trial < run.effort.terminal_trials; ++trial) {
    for (const std::string& way : ways) {
      std::optional<Viewer> viewer;
      times[way].push_back(time_of([&] { viewer.emplace(stage.attach(way, "old")).await(kFloodIsOver); }).count());
      viewer->rest(kTimeToSettle);
    }
  }
  add_all(run, names::kAttach, Unit::seconds, ways, times);
}

void measure_idle(Run& run) {
  const std::vector<std::string> ways = available(run, {ways::kRun, ways::kTmux, ways::kDtach});
  const u32 jobs = run.effort.idle_jobs;
  const Stage stage(run);
  const os::Path reports = run.folder / "stage" / "reports";
  for (const std::string& way : ways) {
    for (u32 job = 0; job < jobs; ++job)
      stage.start(way, "job" + std::to_string(job), job_command(run.program, kIdleJobBytes, reports));
  }
  await_floods(reports, ways.size() * jobs, jobs * kIdleJobBytes);
  std::this_thread::sleep_for(run.effort.idle_time);

  Samples wake_ups;
  Samples memory;
  for (u32 trial = 0; trial < run.effort.terminal_trials; ++trial) {
    std::map<std::string, Usage> before;
    for (const std::string& way : ways) before[way] = Stage::usage(way);
    std::this_thread::sleep_for(run.effort.idle_time);
    for (const std::string& way : ways) {
      const Usage after = Stage::usage(way);
      if (after.wake_ups) wake_ups[way].push_back(*after.wake_ups - before[way].wake_ups.value_or(0));
      if (after.proportional_bytes) memory[way].push_back(*after.proportional_bytes / jobs);
    }
  }
  if (wake_ups.empty() || memory.empty())
    run.report.left_out.emplace_back("idle jobs: this system's /proc lacks their counts");
  add_all(run, names::kIdleWakeUps, Unit::count, ways, wake_ups);
  add_all(run, names::kIdleMemory, Unit::bytes, ways, memory);
}

}  // namespace perdix::bench
