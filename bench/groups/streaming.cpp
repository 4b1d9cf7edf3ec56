// What a check that never fires costs a kernel that is bound by memory, and so by how many of its warps fit the GPU.
#include <fmt/format.h>
#include <perdix/device.hpp>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "bench/groups/groups.hpp"
#include "bench/harness/checker.hpp"
#include "bench/harness/kernels.hpp"
#include "bench/harness/lone_ring.hpp"
#include "records/decoder.hpp"

namespace perdix::bench {
namespace {

using kernels::Check;

constexpr u32 kFloatsForAThread = 4;
constexpr u32 kLaunchesInATrial = 10;

class Streaming {
 public:
  explicit Streaming(u32 threads)
      : threads_(threads),
        from_(DeviceBuffer<float>::uninitialized(std::size_t{threads} * kFloatsForAThread)),
        to_(DeviceBuffer<float>::uninitialized(from_.size())) {
    from_.span().fill(1.0F, stream_);
  }

  /// Of one launch.
  Seconds time(Check check) {
    to_.span().fill(0.0F, stream_);
    timer_.start();
    for (u32 launch = 0; launch < kLaunchesInATrial; ++launch) queue(check);
    const Seconds time = timer_.stop() / kLaunchesInATrial;
    if (!lines().empty()) throw Mismatch("a streaming kernel's check fired on clean values");
    return time;
  }

  void check_result() const {
    if (!std::ranges::all_of(to_.span().to_vector(), [](float value) { return value == 2; })) {
      throw Mismatch("a streaming kernel's result is wrong");
    }
  }

  /// Shows that the check which was timed is there.
  void check_that_it_fires() {
    std::multiset<std::string> expected;
    for (const u32 thread : {0U, threads_ / 2, threads_ - 1}) {
      from_.span()
          .subspan(std::size_t{thread} * kFloatsForAThread, 1)
          .fill(std::numeric_limits<float>::quiet_NaN(), stream_);
      expected.insert(fmt::format("NaN at {}\n", thread));
    }
    queue(Check::perdix);
    stream_.synchronize();
    if (lines() != expected) throw Mismatch("a streaming kernel's records are not those of its NaNs");
  }

 private:
  void queue(Check check) { kernels::double_all(check, from_.data(), to_.data(), threads_, ring_.writer(), stream_); }

  std::multiset<std::string> lines() {
    std::multiset<std::string> found;
    ring_.read([&](const records::Frame& frame) {
      decoder_.feed(frame.bytes(), [&](const records::Record& record) { found.emplace(record.text); });
    });
    return found;
  }

  u32 threads_;
  CudaStream stream_;
  CudaTimer timer_{stream_};
  DeviceBuffer<float> from_;
  DeviceBuffer<float> to_;
  LoneRing ring_{kRingBytes};
  records::Decoder decoder_{detail::kLargestFrame};
};

}  // namespace

void measure_streaming(Run& run) {
  if (run.gpu == nullptr) return;
  struct Way {
    const char* name;
    Check check;
    std::vector<double> times;
  };
  std::array ways{Way{checks::kNone, Check::none}, Way{checks::kPrintf, Check::printf},
                  Way{checks::kPerdix, Check::perdix}};
  Streaming streaming(run.effort.streaming_threads);
  // The first trial is not counted.
  for (u32 trial = 0; trial <= run.effort.trials; ++trial) {
    for (u32 turn = 0; turn < ways.size(); ++turn) {
      Way& way = ways.at((trial + turn) % ways.size());
      const Seconds time = streaming.time(way.check);
      if (trial == 0) streaming.check_result();
      if (trial != 0) way.times.push_back(time.count());
    }
  }
  streaming.check_that_it_fires();
  for (const Way& way : ways) {
    run.report.add({names::kStreaming, way.name}, Unit::seconds, way.times);
    run.report.add({names::kStreamingRegisters, way.name}, Unit::count,
                   {static_cast<double>(kernels::doubling_registers(way.check))});
  }
}

}  // namespace perdix::bench
