#include <bit>
#include <vector>

#include "producer/host_ring.hpp"
#include "producer/launching.hpp"
#include "statistics/processor.hpp"
#include "statistics/scanner.hpp"

namespace perdix::statistics {
namespace {

struct Bfloat16 {
  using Bits = detail::u16;
  using Real = float;
  using Range = PlainRange<float>;

  static void unpack(const Words& words, Real* values, Range& range) {
    for (const u32 word : words.at) {
      range.add(*values++ = std::bit_cast<float>(word << 16));
      range.add(*values++ = std::bit_cast<float>(word & 0xffff0000));
    }
  }
};

Tally tally_on_host(const Scan& scan) {
  constexpr Share kAll{.first = 0, .apart = 1};
  switch (scan.reading) {
    case Reading::float64: return Scanner<Float64>(scan).run(0, kAll, [] {});
    case Reading::float32: return Scanner<Float32>(scan).run(0, kAll, [] {});
    case Reading::bfloat16: return Scanner<Bfloat16>(scan).run(0, kAll, [] {});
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
    probe.site->take(tally, scan.rows);
    Report report{};
    const detail::WriterState& writer = probe.writer;
    if (tally.is_finite() || !probe.find(tally, report.finding) || writer.host == nullptr) return;
    for (u32 index = 0; index < Probe::kMaxInputs; ++index) {
      Probe::add_input(index, tally_on_host(probe.inputs[index]), report.finding);
    }
    probe.publish(report, [&](detail::FrameTraits traits, const char* record, u32 bytes) {
      writer.host->ring->write(*writer.host, writer.stream, traits, {record, bytes});
    });
  }

  void sum_up(Site* site, CUstream_st* /*cuda_stream*/) const override { site->sum_up(); }

  void end_step(std::span<Site> sites, Clock* clock, std::int64_t to, CUstream_st* /*cuda_stream*/) const override {
    for (Site& site : sites) site.end_step();
    if (clock != nullptr) clock->advance(to);
  }
};

}  // namespace

const Processor& Processor::host() {
  static const Host kHost;
  return kHost;
}

}  // namespace perdix::statistics
