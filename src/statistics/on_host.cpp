#include <vector>

#include "producer/host_ring.hpp"
#include "producer/launching.hpp"
#include "statistics/processor.hpp"
#include "statistics/scanner.hpp"

namespace perdix::statistics {
namespace {

Tally tally_on_host(const Scan& scan) {
  constexpr Share kAll{.thread = 0, .threads = 1, .block = 0, .blocks = 1};
  switch (scan.reading) {
    case Reading::float64: return Scanner<Float64>(scan, 0).run(kAll);
    case Reading::float32: return Scanner<Float32>(scan, 0).run(kAll);
    case Reading::bfloat16: return Scanner<Bfloat16>(scan, 0).run(kAll);
    default: return tally_generally(scan, 0, kAll);
  }
}

class Host final : public Processor {
 public:
  Reading fastest() const override { return Reading::bfloat16; }
  bool is_capturing(CUstream_st* /*cuda_stream*/) const override { return false; }

  std::shared_ptr<const format::Statistics> summarize(const Scan& scan, CUstream_st* /*cuda_stream*/) const override {
    return std::make_shared<format::Statistics>(tally_on_host(scan).statistics(static_cast<double>(scan.rows)));
  }

  format::Statistics fetch(const format::Statistics* result, CUstream_st* /*cuda_stream*/) const override {
    return *result;
  }

  std::shared_ptr<void> copy_of(std::span<const std::byte> bytes) const override {
    auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
    return {copy, copy->data()};
  }

  Writer writer_of(const Stream& stream) const override { return detail::StreamAccess::host_writer(stream); }

  void probe(const Scan& scan, const Probe& probe, CUstream_st* /*cuda_stream*/) const override {
    const Tally tally = tally_on_host(scan);
    probe.site->latest = tally.statistics(static_cast<double>(scan.rows));
    Report report{};
    const detail::WriterState& writer = probe.writer;
    if (!probe.note(tally, report.finding) || writer.host == nullptr) return;
    const u32 size = probe.complete(tally_on_host(probe.input), report);
    writer.host->ring->write(*writer.host, writer.stream, writer.traits(detail::FrameKind::finding),
                             {reinterpret_cast<const char*>(&report), size});
  }

  void advance(Clock* clock, std::int64_t to, CUstream_st* /*cuda_stream*/) const override { clock->advance(to); }
};

}  // namespace

const Processor& Processor::host() {
  static const Host kHost;
  return kHost;
}

}  // namespace perdix::statistics
