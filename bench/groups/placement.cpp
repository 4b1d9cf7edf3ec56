// What writing costs a kernel in either placement, and how fast the relay is. All is checked after the timing.
#include <perdix/device.hpp>

#include "bench/groups/groups.hpp"
#include "bench/harness/baselines.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/kernels.hpp"
#include "bench/harness/lone_ring.hpp"

namespace perdix::bench {
namespace {

constexpr u64 kBurstRingBytes = u64{512} << 20;
constexpr u32 kBurstBlocksPerMultiprocessor = 8;

/// Bursts into one ring, which takes each whole.
class Bursts {
 public:
  Bursts(LoneRing& ring, kernels::Shape shape, u32 record_bytes, u32 rounds)
      : ring_(ring), shape_(shape), record_bytes_(record_bytes), rounds_(rounds) {}

  struct Times {
    Seconds kernel;
    Seconds delivery;  // Until the last frame is in host memory.
  };

  /// The first trial is not counted.
  std::vector<Times> run(u32 trials) {
    burst();
    std::vector<Times> times;
    while (times.size() < trials) times.push_back(burst());
    return times;
  }

  double records() const { return 1.0 * writers() * rounds_; }

 private:
  u32 writers() const { return shape_.blocks * shape_.threads; }

  Times burst() {
    Times times{};
    const u64 frames = u64{writers()} / records::kMaxLanes * rounds_;
    const u64 start = ring_.read_so_far();
    times.delivery = time_of([&] {
      timer_.start();
      kernels::write(shape_, ring_.writer(), record_bytes_, {written_, written_ + rounds_},
                     failed_.device_span().data(), stream_);
      times.kernel = timer_.stop();
      const u64 end = ring_.head();
      spin_until("the relay", [&] { return ring_.has_frame_at(end - ((end - start) / frames)); });
    });
    written_ += rounds_;
    ring_.read([&](const records::Frame& frame) { checker_.check(frame); });
    checker_.finish(written_);
    return times;
  }

  LoneRing& ring_;
  kernels::Shape shape_;
  u32 record_bytes_;
  u32 rounds_;
  u32 written_ = 0;
  Checker checker_{writers(), record_bytes_};
  CudaStream stream_;
  CudaTimer timer_{stream_};
  MappedBuffer<u32> failed_ = MappedBuffer<u32>::zeros(1);
};

void measure_one_call(Run& run, LoneRing& ring, const char* name) {
  constexpr u32 kCalls = 2000;
  std::vector<double> times;
  for (const auto& each : Bursts(ring, {1, records::kMaxLanes}, kSmallRecord, kCalls).run(run.effort.trials)) {
    times.push_back(each.kernel.count() / kCalls);
  }
  run.report.add({name, kKernel, kSmallRecord}, Unit::seconds, times);
}

void measure_burst(Run& run, LoneRing& ring, const char* name, u32 record_bytes, Seconds Bursts::Times::* timed) {
  const kernels::Shape shape{run.gpu->writers() / kernels::kBlockThreads * kBurstBlocksPerMultiprocessor};
  // Payload for two fifths of the ring, which leaves room for the frames' headers.
  const u64 rounds = kBurstRingBytes * 2 / 5 / record_bytes / shape.blocks / shape.threads;
  Bursts bursts(ring, shape, record_bytes, std::max<u64>(1, rounds));
  std::vector<double> rates;
  for (const auto& each : bursts.run(run.effort.trials)) rates.push_back(bursts.records() / (each.*timed).count());
  run.report.add({name, kKernel, record_bytes}, Unit::records_per_second, rates);
}

}  // namespace

void measure_placement(Run& run) {
  if (run.gpu == nullptr) return;
  measure_copy_engine(run);
  {
    LoneRing mapped(kBurstRingBytes, Placement::mapped);
    measure_one_call(run, mapped, names::kCallMapped);
    measure_burst(run, mapped, names::kBurstMapped, kSmallRecord, &Bursts::Times::kernel);
  }
  LoneRing resident(kBurstRingBytes, Placement::device);
  measure_one_call(run, resident, names::kCallDevice);
  measure_burst(run, resident, names::kBurstDevice, kSmallRecord, &Bursts::Times::kernel);
  measure_burst(run, resident, names::kRelay, kLargeRecord, &Bursts::Times::delivery);
}

}  // namespace perdix::bench
