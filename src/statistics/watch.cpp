#include "statistics/watch.hpp"

#include <algorithm>
#include <new>
#include <tuple>
#include <utility>

namespace perdix::statistics {

Watch::~Watch() {
  // Nobody tells us when a graph has been replayed for the last time, so what it uses is never freed.
  std::erase_if(devices_, [](const auto& device) { return !device.second.is_in_graph; });
  if (!devices_.empty()) std::ignore = new (std::nothrow) auto(std::move(devices_));
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)

Watch::Device& Watch::device_of(int number) {
  if (const auto found = devices_.find(number); found != devices_.end()) return found->second;
  const Clock clock{step_};
  return devices_[number] = {Processor::of(number).copy_of(std::as_bytes(std::span(&clock, 1)))};
}

Site* Watch::site_of(int device, u32 site) {
  std::shared_ptr<void>& page = device_of(device).pages[site / kSitesInPage];
  if (!page) page = Processor::of(device).copy_of(std::vector<std::byte>(kSitesInPage * sizeof(Site)));
  return static_cast<Site*>(page.get()) + (site % kSitesInPage);
}

const Processor& Watch::processor_for(int device, CUstream_st* cuda_stream) {
  const Processor& processor = Processor::of(device);
  bool& is_in_graph = device_of(device).is_in_graph;
  is_in_graph = is_in_graph || processor.is_capturing(cuda_stream);
  return processor;
}

void Watch::probe(const Stream& stream, const Sighting& sighting) {
  const Array& array = sighting.subject.array;
  const Processor& processor = Processor::of(array.device);
  if (sighting.label.size() > Report::kLabelBytes) throw Error("a watched tensor's label is too long");
  const Scan scan = plan_scan(sighting.subject, processor.fastest());
  Probe probe{.writer = detail::WriterAccess::state(processor.writer_of(stream)),
              .is_scaled = sighting.is_scaled,
              .label_bytes = static_cast<u32>(sighting.label.size())};
  std::ranges::copy(sighting.label, probe.label);
  for (std::size_t i = 0; i < std::min<std::size_t>(sighting.inputs.size(), Probe::kMaxInputs); ++i) {
    probe.inputs[i] = plan_scan({sighting.inputs[i], sighting.subject.rows}, Reading::general);
  }

  const std::scoped_lock held(mutex_);
  probe.clock = static_cast<Clock*>(device_of(array.device).clock.get());
  probe.site = site_of(array.device, sighting.site);
  processor_for(array.device, array.cuda_stream).probe(scan, probe, array.cuda_stream);
}

void Watch::advance(int device, std::int64_t to, CUstream_st* cuda_stream) {
  const std::scoped_lock held(mutex_);
  const Processor& processor = processor_for(device, cuda_stream);
  site_of(device, 0);  // The clock goes with the first page.
  auto* clock = static_cast<Clock*>(device_of(device).clock.get());
  for (const auto& [number, page] : device_of(device).pages) {
    processor.end_step({static_cast<Site*>(page.get()), kSitesInPage}, std::exchange(clock, nullptr), to, cuda_stream);
  }
}

void Watch::start_others_at(std::int64_t step) {
  const std::scoped_lock held(mutex_);
  step_ = step;
}

const format::Statistics* Watch::latest(int device, u32 number, CUstream_st* cuda_stream) {
  const std::scoped_lock held(mutex_);
  Site* const site = site_of(device, number);
  processor_for(device, cuda_stream).sum_up(site, cuda_stream);
  return &site->latest;
}

}  // namespace perdix::statistics
