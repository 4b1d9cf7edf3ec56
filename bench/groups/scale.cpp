// The same work at one size and at ten times that.
#include <perdix/producer.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "bench/groups/groups.hpp"
#include "bench/harness/board.hpp"
#include "bench/harness/command.hpp"
#include "bench/harness/crowd.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/feed.hpp"
#include "os/bytes.hpp"

namespace perdix::bench {
namespace {

constexpr u32 kBusyStreams = 16;
constexpr u32 kQuietLines = 1000;
constexpr u32 kTailLines = 10;
constexpr u64 kBytesForEachStream = u64{64} << 10;  // More than a phase of the crowd takes.
constexpr std::array kQuietStreams{std::pair{"quiet/alone", names::kTailAlone},
                                   std::pair{"quiet/beside", names::kTailBeside}};

/// Samples, until they become figures in the order in which they first came.
class SampleBook {
 public:
  void add(const char* name, const char* size, Unit unit, double value) {
    const Subject subject{name, size};
    auto found = std::ranges::find(series_, subject, &Series::subject);
    if (found == series_.end()) found = series_.insert(found, {subject, unit});
    found->values.push_back(value);
  }
  void add(const char* name, const char* size, Seconds time) { add(name, size, Unit::seconds, time.count()); }
  void add_peak(const char* name, const char* size, const Daemon& daemon) {
    if (const auto peak = daemon.peak_memory()) add(name, size, Unit::bytes, static_cast<double>(*peak));
  }

  void report_to(Report& report) const {
    for (const Series& each : series_) report.add(each.subject, each.unit, each.values);
  }

 private:
  struct Series {
    Subject subject;
    Unit unit;
    std::vector<double> values;
  };
  std::vector<Series> series_;
};

Seconds time_ls(const Run& run, u32 streams) {
  std::string table;
  const Seconds time = time_command(run, {"ls"}, table);
  const auto rows = std::ranges::count(table, '\n') - 1;
  if (std::cmp_not_equal(rows, streams)) {
    throw Mismatch("perdix ls shows " + std::to_string(rows) + " streams of " + std::to_string(streams));
  }
  return time;
}

Seconds time_status(const Run& run, u32 streams) {
  std::string metrics;
  const Seconds time = time_command(run, {"status", "--prometheus"}, metrics);
  if (metrics.find("{state=\"live\"} " + std::to_string(streams) + '\n') == std::string::npos) {
    throw Mismatch("perdix status does not count " + std::to_string(streams) + " live streams");
  }
  return time;
}

/// The median time from a write to its client, while all others are silent.
Seconds time_lone_record(const Run& run) {
  Producer producer;
  const Stream stream = producer.open(kStreamName);
  if (!producer.flush()) throw Error("perdixd did not store a stream's opening");
  const std::unique_ptr<Feed> feed = follow_stream(kStreamName);
  Checker checker(1, kSmallRecord);
  std::vector<double> times;
  for (u32 round = 0; round < run.effort.client_trips; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const Cell record = first_cell(record_key(0, round));
    const auto trip = [&] {
      stream.write(os::bytes_of(record));
      feed->next(checker);
    };
    times.push_back(time_of(trip).count());
  }
  checker.finish(run.effort.client_trips);
  return Seconds(percentile(times, 0.5));
}

/// Asks rarely, since the answers cost the daemon time too.
void await_sync() {
  const auto is_synced = [] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    const std::vector<protocol::Metric> metrics = Daemon::status().metrics;
    const auto lag = std::ranges::find(metrics, "perdix_sync_lag_seconds", &protocol::Metric::name);
    if (lag == metrics.end()) throw Error("perdixd does not say how far its syncs lag");
    return lag->samples.at("") == 0;
  };
  nap_until("perdixd to sync", is_synced);
}

void try_crowd(const Run& run, const char* size, u32 streams, SampleBook& samples) {
  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  std::optional<Crowd> crowd;
  Seconds total{};
  Seconds processor_time{};
  const auto phase = [&](const char* name, const auto& work) {
    warm_free_memory(streams * kBytesForEachStream);
    const Seconds before = daemon.processor_time();
    const Seconds time = time_of(work);
    processor_time += daemon.processor_time() - before;
    total += time;
    samples.add(name, size, time);
  };
  // A tenth is over before its first sync is due, and would otherwise never pay for any.
  const auto count_syncs = [&] {
    const Seconds before = daemon.processor_time();
    await_sync();
    processor_time += daemon.processor_time() - before;
  };
  phase(names::kCrowdOpen, [&] { crowd.emplace(run.program, streams); });
  phase(names::kCrowdTrickle, [&] {
    for (u32 round = 0; round < run.effort.crowd_rounds; ++round) crowd->play_round(Crowd::kTrickle);
  });
  count_syncs();
  samples.add(names::kCrowdLs, size, time_ls(run, streams));
  samples.add(names::kCrowdStatus, size, time_status(run, streams));
  samples.add(names::kCrowdTrip, size, time_lone_record(run));
  phase(names::kCrowdBurst, [&] { crowd->play_round(Crowd::kBurst); });
  phase(names::kCrowdClose, [&] { crowd->disperse(); });
  count_syncs();
  samples.add(names::kCrowdTime, size, total);
  samples.add(names::kCrowdCpu, size, processor_time);
  samples.add_peak(names::kCrowdMemory, size, daemon);
}

std::string quiet_lines(u32 first, u32 end) {
  std::string lines;
  for (u32 line = first; line < end; ++line) {
    lines += "line " + std::to_string(line) + " of a stream that says little, and is what one looks for\n";
  }
  return lines;
}

/// The quiet streams' lines are spread evenly over the flood, so that they lie in every segment.
void flood_history(u32 rounds_per_line) {
  Producer flooder({.patience = kTimeout});
  Producer other({.patience = kTimeout});
  const Stream alone = other.open(kQuietStreams[0].first);
  const Stream beside = flooder.open(kQuietStreams[1].first);
  std::vector<Stream> busy;
  busy.reserve(kBusyStreams);
  for (u32 i = 0; i < kBusyStreams; ++i) busy.push_back(flooder.open("busy/" + std::to_string(i)));

  std::array<Cell, kLargeRecord / kCellBytes> record{};
  for (u32 line = 0; line < kQuietLines; ++line) {
    for (const Stream* quiet : {&alone, &beside}) quiet->write(quiet_lines(line, line + 1));
    for (u32 round = line * rounds_per_line; round < (line + 1) * rounds_per_line; ++round) {
      for (u32 i = 0; i < kBusyStreams; ++i) {
        fill_record(record.data(), kLargeRecord, i, round);
        busy[i].write(os::bytes_of(record));
      }
    }
  }
  if (!flooder.close() || !other.close()) throw Error("perdixd did not store all that was written");
}

void check_flood(u32 rounds) {
  Checker checker(kBusyStreams, kLargeRecord);
  for (const std::unique_ptr<Feed> feed = follow_stream("busy"); feed->next(checker);) {
  }
  checker.finish(rounds);
}

Seconds time_tail(const Run& run, const std::string& name, u32 lines) {
  std::string text;
  const Seconds time = time_command(run, {"tail", "-n", std::to_string(lines), name}, text);
  if (text != quiet_lines(kQuietLines - lines, kQuietLines)) {
    throw Mismatch("perdix tail differs from what " + name + " was given");
  }
  return time;
}

void try_history(const Run& run, const char* size, u64 bytes, SampleBook& samples) {
  constexpr u64 kBytesPerRound = u64{kBusyStreams} * kLargeRecord;
  const auto rounds_per_line = static_cast<u32>((bytes - 1) / (kBytesPerRound * kQuietLines) + 1);
  Daemon daemon(run.beside_program("perdixd"), run.folder, {"PERDIX_RETAIN=64g"});
  samples.add(names::kRetainedWrite, size, time_of([&] { flood_history(rounds_per_line); }));
  samples.add(names::kRetainedRead, size, time_of([&] { check_flood(rounds_per_line * kQuietLines); }));
  for (const auto& [name, figure] : kQuietStreams) time_tail(run, name, kQuietLines);
  samples.add(names::kRetainedDisk, size, Unit::bytes, static_cast<double>(Daemon::status().history_bytes));
  if (const auto own = daemon.own_memory())
    samples.add(names::kRetainedMemory, size, Unit::bytes, static_cast<double>(*own));

  for (u32 trial = 0; trial < run.effort.trials; ++trial) {
    daemon.kill();
    samples.add(names::kStartUp, size, time_of([&] { daemon.start(); }));
    samples.add(names::kRetainedLs, size, time_ls(run, kBusyStreams + kQuietStreams.size()));
    for (const auto& [name, figure] : kQuietStreams) samples.add(figure, size, time_tail(run, name, kTailLines));
    samples.add_peak(names::kRestartedMemory, size, daemon);
  }
}

}  // namespace

void measure_crowd(Run& run) {
  SampleBook samples;
  for (u32 trial = 0; trial < run.effort.crowd_trials; ++trial) {
    try_crowd(run, sizes::kTenth, run.effort.crowd_streams / 10, samples);
    try_crowd(run, sizes::kWhole, run.effort.crowd_streams, samples);
  }
  samples.report_to(run.report);
}

void measure_retained(Run& run) {
  // Frames add an eighth, and the system wants some room too.
  const u64 needed = run.effort.retained_bytes / 10 * 13;
  if (const u64 free = std::filesystem::space(run.folder).available; free < needed) {
    run.report.left_out.push_back("a long history: it needs " + std::to_string(needed >> 20) +
                                  " MiB under TMPDIR, which has " + std::to_string(free >> 20));
    return;
  }
  SampleBook samples;
  try_history(run, sizes::kTenth, run.effort.retained_bytes / 10, samples);
  try_history(run, sizes::kWhole, run.effort.retained_bytes, samples);
  samples.report_to(run.report);
}

}  // namespace perdix::bench
