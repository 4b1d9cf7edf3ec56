#include "bench/harness/run.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace perdix::bench {

u32 measure_rate(Run& run, const Subject& subject, u32 writers, u64 max_bytes, const Trial& trial) {
  const u32 record_bytes = subject.record_bytes;
  constexpr double kFastestGrowth = 8;
  const u64 round_bytes = u64{writers} * record_bytes;
  const auto max_rounds = static_cast<double>(std::max<u64>(1, max_bytes / round_bytes));

  u32 written = 0;
  const auto write = [&](u32 count) {
    written += count;
    return trial({written - count, written});
  };
  // The first lap of a ring meets page faults, and a daemon that is asleep.
  auto count = static_cast<u32>(std::max<u64>(1, kRingBytes / writers / std::max(record_bytes, kLargeRecord / 2)));
  write(count);
  for (double growth = kFastestGrowth; growth == kFastestGrowth && count < max_rounds;) {
    growth = std::clamp(run.effort.trial_time / write(count), 1.0, kFastestGrowth);
    count = static_cast<u32>(std::min(count * growth, max_rounds));
  }

  std::vector<double> rates;
  while (rates.size() < run.effort.trials) rates.push_back(1.0 * count * writers / write(count).count());
  run.report.add(subject, Unit::records_per_second, rates);
  return written;
}

void warm_free_memory(u64 bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (pages == MAP_FAILED) os::fail("cannot map memory");
  munmap(pages, bytes);
}

void add_trip_times(Run& run, Subject subject, std::span<const TripTimes> times) {
  for (const auto& [rank, member] : {std::pair{50, &TripTimes::p50}, {99, &TripTimes::p99}}) {
    std::vector<double> samples;
    for (const TripTimes& each : times.first(run.effort.trials)) samples.push_back(each.*member);
    subject.percentile = rank;
    run.report.add(subject, Unit::seconds, samples);
  }
}

}  // namespace perdix::bench
