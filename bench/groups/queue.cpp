// A Queue with many shards, whose consumer checks every value.
#include <perdix/device.hpp>
#include <perdix/queue.hpp>

#include <algorithm>

#include "bench/groups/groups.hpp"
#include "bench/harness/baselines.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/kernels.hpp"
#include "os/process.hpp"

namespace perdix::bench {
namespace {

constexpr u32 kMaxQueueShards = 12;
// Keeps the rounds of a whole measurement within 32 bits.
constexpr u64 kMaxQueuedBytes = u64{8} << 30;

template <u32 Bytes>
void measure_queue_rate(Run& run, const char* name, u32 shards, u32 threads_per_writer) {
  const u32 writers = run.gpu->writers() / threads_per_writer;
  std::vector<Checker> checkers(shards, Checker(writers, Bytes));
  using Value = kernels::Value<Bytes>;
  Queue<Value> queue(
      [&](std::span<const Value> values, unsigned shard) {
        checkers[shard].check_values({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
      },
      {.shards = shards, .ring_bytes = kRingBytes, .patience = kTimeout});
  const auto trial = [&](Rounds rounds) {
    return time_of([&] {
      kernels::push(run.gpu->writers() / kernels::kBlockThreads, threads_per_writer, queue.writer(), rounds);
      queue.flush();
      if (queue.dropped() != 0) throw Mismatch("a queue dropped values");
    });
  };
  const u32 rounds = measure_rate(run, {name, kKernel, Bytes}, writers, kMaxQueuedBytes / threads_per_writer, trial);
  for (u32 shard = 1; shard < shards; ++shard) checkers[0].add(checkers[shard]);
  checkers[0].finish(rounds);
}

}  // namespace

void measure_queue(Run& run) {
  if (run.gpu == nullptr) return;
  measure_copy_engine(run);
  const u32 shards = std::clamp(os::usable_cores() * 3 / 4, 1U, kMaxQueueShards);
  run.report.add({names::kShards}, Unit::count, {static_cast<double>(shards)});
  measure_queue_rate<kSmallRecord>(run, names::kSharded, shards, 1);
  measure_queue_rate<kLargeRecord>(run, names::kSharded, shards, 1);
  measure_queue_rate<kSmallRecord>(run, names::kLoneLanesSharded, shards, records::kMaxLanes);
  measure_queue_rate<kSmallRecord>(run, names::kLoneLanes, 1, records::kMaxLanes);
}

}  // namespace perdix::bench
