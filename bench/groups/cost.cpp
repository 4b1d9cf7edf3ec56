// What perdix costs a program: a kernel that logs, and a producer that does not.
#include <fmt/format.h>
#include <perdix/device.hpp>
#include <perdix/producer.hpp>

#include <array>
#include <ctime>
#include <set>

#include "bench/groups/groups.hpp"
#include "bench/harness/daemon.hpp"
#include "bench/harness/feed.hpp"
#include "bench/harness/kernels.hpp"
#include "bench/harness/lone_ring.hpp"
#include "records/decoder.hpp"
#include "ring/polling.hpp"

namespace perdix::bench {
namespace {

constexpr u32 kMatrixSide = 4096;

/// Small whole numbers, so that every order of summing gives the same.
std::vector<float> make_matrix(u32 seed) {
  std::vector<float> values(std::size_t{kMatrixSide} * kMatrixSide);
  for (u32 i = 0; i < values.size(); ++i) values[i] = static_cast<float>(((i + seed) * 2654435761U) >> 29);
  return values;
}

/// Each block's record names its tile, and the first element of that.
std::multiset<std::string> expected_tiles(const std::vector<float>& left, const std::vector<float>& right) {
  std::multiset<std::string> lines;
  for (std::size_t row = 0; row < kMatrixSide; row += kernels::kTileSide) {
    for (std::size_t column = 0; column < kMatrixSide; column += kernels::kTileSide) {
      float sum = 0;
      for (std::size_t k = 0; k < kMatrixSide; ++k)
        sum += left[(row * kMatrixSide) + k] * right[(k * kMatrixSide) + column];
      lines.insert(fmt::format("tile {} {} begins with {:.1f}\n", row, column, sum));
    }
  }
  return lines;
}

Seconds own_processor_time() { return Seconds(static_cast<double>(std::clock()) / CLOCKS_PER_SEC); }

/// What this process takes, in percent of a core, while one thread wakes as often as the drain and does nothing.
double share_of_bare_polling(Seconds duration) {
  const Seconds before = own_processor_time();
  const Seconds time = time_of([&] {
    for (Seconds slept{0}; slept < duration; slept += ring::kLongestPoll)
      std::this_thread::sleep_for(ring::kLongestPoll);
  });
  return 100 * (own_processor_time() - before) / time;
}

}  // namespace

void measure_product(Run& run) {
  if (run.gpu == nullptr) return;
  const std::vector<float> left = make_matrix(1);
  const std::vector<float> right = make_matrix(2);
  const std::multiset<std::string> all_tiles = expected_tiles(left, right);
  const auto device_left = DeviceBuffer<float>::from_host(left);
  const auto device_right = DeviceBuffer<float>::from_host(right);
  auto product = DeviceBuffer<float>::uninitialized(left.size());

  LoneRing ring(kRingBytes);
  detail::WriterState disabled = detail::WriterAccess::state(ring.writer());
  disabled.lowest = Level::error;
  struct Way {
    const char* name;
    std::optional<Writer> out;
    std::vector<double> times;
  };
  std::array ways{Way{"none"}, Way{"off", detail::WriterAccess::make(disabled)}, Way{"on", ring.writer()}};

  const CudaStream stream;
  CudaTimer timer(stream);
  records::Decoder decoder(detail::kLargestFrame);
  std::vector<float> first_product;
  // The first trial is not counted.
  for (u32 trial = 0; trial <= run.effort.trials; ++trial) {
    for (Way& way : ways) {
      product.span().fill(0.0F, stream);
      timer.start();
      kernels::multiply({device_left.data(), device_right.data(), product.data(), kMatrixSide}, way.out, stream);
      const Seconds time = timer.stop();
      if (trial != 0) way.times.push_back(time.count());

      std::multiset<std::string> tiles;
      ring.read([&](const records::Frame& frame) {
        decoder.feed(frame.bytes(), [&](const records::Record& record) { tiles.emplace(record.text); });
      });
      if (way.out && way.out->enabled() ? tiles != all_tiles : !tiles.empty()) {
        throw Mismatch("a matrix product's records are not those of its tiles");
      }
      if (trial != 0) continue;
      if (first_product.empty()) first_product = product.span().to_vector();
      if (product.span().to_vector() != first_product) throw Mismatch("logging changed a matrix product");
    }
  }
  for (const Way& way : ways) {
    run.report.add({names::kProduct, way.name}, Unit::seconds, way.times);
    run.report.add({names::kProductRegisters, way.name}, Unit::count,
                   {static_cast<double>(kernels::multiplying_registers(way.out.has_value()))});
  }
}

void measure_silence(Run& run) {
  if (run.gpu == nullptr) return;
  std::vector<double> bare_shares((run.effort.silences + 1) / 2);
  for (double& share : bare_shares) share = share_of_bare_polling(run.effort.idle_time);
  run.report.add({names::kBarePolling}, Unit::count, bare_shares);

  const Daemon daemon(run.beside_program("perdixd"), run.folder);
  Producer producer;
  const Stream stream = producer.open(kStreamName);
  const Writer out = stream.writer();
  if (!producer.flush()) throw Error("perdixd did not store a stream's opening");
  const std::unique_ptr<Feed> feed = follow_stream(kStreamName);
  Checker checker(1, kSmallRecord);
  auto failed = MappedBuffer<u32>::zeros(1);

  std::vector<double> shares;
  std::vector<double> waits;
  // The first loads the kernel, and is not counted.
  for (u32 round = 0; round <= run.effort.silences; ++round) {
    if (round != 0) {
      // By then the polling is at its slowest.
      std::this_thread::sleep_for(run.report.quick ? run.effort.idle_time
                                                   : Seconds(ring::kIdleTimePerPoll * ring::kLongestPoll));
      const Seconds before = daemon.processor_time() + own_processor_time();
      const Seconds silence = time_of([&] { std::this_thread::sleep_for(run.effort.idle_time); });
      shares.push_back(100 * (daemon.processor_time() + own_processor_time() - before) / silence);
      // So that the records fall evenly between two polls.
      std::this_thread::sleep_for(ring::kLongestPoll * round / run.effort.silences);
    }
    const Seconds wait = time_of([&] {
      kernels::write({1, 1}, out, kSmallRecord, {round, round + 1}, failed.device_span().data(), {});
      feed->next(checker);
    });
    if (round != 0) waits.push_back(wait.count());
  }
  checker.finish(run.effort.silences + 1);
  run.report.add({names::kSilentCpu, kKernel}, Unit::count, shares);
  run.report.add({names::kFirstRecord, kKernel}, Unit::seconds, waits);
}

}  // namespace perdix::bench
