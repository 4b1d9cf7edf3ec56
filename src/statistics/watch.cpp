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

Watch::Device& Watch::device_of(Place place) {
  if (const auto found = devices_.find(place); found != devices_.end()) return found->second;
  const Clock clock{step_};
  return devices_[place] = {Processor::of(place.worker()).copy_of(std::as_bytes(std::span(&clock, 1)))};
}

Site* Watch::site_of(Place place, u32 site) {
  std::shared_ptr<void>& page = device_of(place).pages[site / kSitesInPage];
  if (!page) page = Processor::of(place.worker()).copy_of(std::vector<std::byte>(kSitesInPage * sizeof(Site)));
  return static_cast<Site*>(page.get()) + (site % kSitesInPage);
}

const Processor& Watch::processor_for(Place place, CUstream_st* cuda_stream) {
  const Processor& processor = Processor::of(place.worker());
  bool& is_in_graph = device_of(place).is_in_graph;
  is_in_graph = is_in_graph || processor.is_capturing(cuda_stream);
  return processor;
}

void Watch::probe(Place place, const Stream& stream, const Sighting& sighting) {
  const Array& array = sighting.subject.array;
  const Processor& processor = Processor::of(place.worker());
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
  probe.clock = static_cast<Clock*>(device_of(place).clock.get());
  probe.site = site_of(place, sighting.site);
  processor_for(place, array.cuda_stream).probe(scan, probe, array.cuda_stream);
}

void Watch::advance(Place place, std::int64_t to, CUstream_st* cuda_stream) {
  const std::scoped_lock held(mutex_);
  const Processor& processor = processor_for(place, cuda_stream);
  site_of(place, 0);  // The clock goes with the first page.
  auto* clock = static_cast<Clock*>(device_of(place).clock.get());
  for (const auto& [number, page] : device_of(place).pages) {
    processor.end_step({static_cast<Site*>(page.get()), kSitesInPage}, std::exchange(clock, nullptr), to, cuda_stream);
  }
}

void Watch::start_others_at(std::int64_t step) {
  const std::scoped_lock held(mutex_);
  step_ = step;
}

const format::Statistics* Watch::prepare(Place place, u32 number) {
  const std::scoped_lock held(mutex_);
  return &site_of(place, number)->latest;
}

const format::Statistics* Watch::latest(Place place, u32 number, CUstream_st* cuda_stream) {
  const std::scoped_lock held(mutex_);
  Site* const site = site_of(place, number);
  processor_for(place, cuda_stream).sum_up(site, cuda_stream);
  return &site->latest;
}

}  // namespace perdix::statistics
