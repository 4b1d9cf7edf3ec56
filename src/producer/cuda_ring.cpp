#include "producer/cuda_ring.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "ring/control.hpp"
#include "setup.hpp"

namespace perdix::producer {

using detail::RingControl;
using detail::StreamSlot;
using detail::u64;

namespace {

constexpr std::size_t kSlabSlots = 1024;
constexpr int kClockSamples = 5;
constexpr int kSpinsBeforeBlocking = 1 << 20;

}  // namespace

template <class T>
void CudaRing::upload(DeviceSpan<T> to, std::span<const T> from) {
  to.copy_from_host(from, stream_);
  stream_.synchronize();
}

template <class T>
std::vector<T> CudaRing::download(DeviceSpan<T> from) {
  std::vector<T> values(from.size());
  from.copy_to_host(values, stream_);
  stream_.synchronize();
  return values;
}

template <class Calls>
void CudaRing::while_alive(Calls calls) {
  if (fault_) return;
  try {
    const detail::DeviceGuard guard(stream_.device());
    const CaptureIgnored ignored;
    // After cudaDeviceReset our CUDA stream's handle dangles, and only this query is safe to make.
    cudaPointerAttributes attributes{};
    detail::check(cudaPointerGetAttributes(&attributes, pages_.view().pages), "cudaPointerGetAttributes");
    if (attributes.type == cudaMemoryTypeUnregistered) {
      fault_.emplace();
      return;
    }
    calls();
  } catch (const CudaError& error) {
    if (error.code() == cudaErrorMemoryAllocation) throw;
    const bool ended = error.code() == cudaErrorCudartUnloading || error.code() == cudaErrorContextIsDestroyed;
    fault_ = ended ? "" : "GPU " + std::to_string(stream_.device()) + " failed: " + cudaGetErrorString(error.code());
  }
}

CudaRing::CudaRing(ring::Pages pages, u64 patience)
    : pages_(std::move(pages)),
      registration_(pages_.memory()),
      control_(DeviceBuffer<RingControl>::uninitialized(1)),
      waiter_(stream_.device()) {
  kernels::load_ready_kernels();
  const RingControl initial{.clock_offset = measure_clock_offset(), .patience = patience};
  upload(control_.span(), std::span(&initial, 1));
}

u64 CudaRing::measure_clock_offset() {
  u64& reported = pages_.view().header().clock_probe;
  const detail::RingView on_device{reinterpret_cast<char*>(registration_.device_span().data()), pages_.view().capacity};
  // Each sample is late by the way over the bus, so the least is the best.
  std::int64_t offset = std::numeric_limits<std::int64_t>::max();
  for (int sample = 0; sample < kClockSamples; ++sample) {
    detail::store_relaxed(reported, 0);
    kernels::report_clock(&on_device.header().clock_probe, stream_);
    for (int spin = 0; spin < kSpinsBeforeBlocking && detail::load_relaxed(reported) == 0; ++spin) {
    }
    if (detail::load_relaxed(reported) == 0) stream_.synchronize();
    offset = std::min(offset, static_cast<std::int64_t>(os::wall_time() - detail::load_relaxed(reported)));
  }
  return offset;
}

void CudaRing::route(detail::WriterState& writer, std::size_t slot) {
  while_alive([&] {
    const std::size_t slab = slot / kSlabSlots;
    if (!slabs_.contains(slab)) {
      auto slots = DeviceBuffer<StreamSlot>::uninitialized(kSlabSlots);
      const std::vector<StreamSlot> zeros(kSlabSlots);
      upload(slots.span(), std::span(zeros));
      slabs_.emplace(slab, std::move(slots));
    }
    writer.pages = reinterpret_cast<char*>(registration_.device_span().data());
    writer.capacity_bits = std::countr_zero(pages_.view().capacity);
    writer.control = control_.data();
    writer.slot = slabs_.at(slab).data() + slot % kSlabSlots;
  });
  if (fault_) throw Error(fault_->empty() ? "its CUDA context has been reset" : *fault_);
}

ring::Count CudaRing::close_slot(std::size_t slot, detail::u32 stream) {
  ring::Count dropped{};
  while_alive([&] {
    const DeviceSpan<StreamSlot> place = slabs_.at(slot / kSlabSlots).span().subspan(slot % kSlabSlots, 1);
    dropped = download(place).front().dropped;
    const StreamSlot closed{.closed_below = u64{stream} + 1};
    upload(place, std::span(&closed, 1));
  });
  return dropped;
}

std::vector<ring::Count> CudaRing::drops() {
  std::vector<ring::Count> counts;
  while_alive([&] {
    for (auto& [slab, slots] : slabs_) {
      counts.resize(slab * kSlabSlots);
      for (const StreamSlot& slot : download(slots.span())) counts.push_back(slot.dropped);
    }
  });
  return counts;
}

u64 CudaRing::head() {
  u64 position = ring::kAllThatIsLeft;
  while_alive([&] { position = download(control_.span()).front().head; });
  return position;
}

void CudaRing::bind_thread() {
  int current = kNoDevice;
  if (!fault_ && detail::tolerate(cudaGetDevice(&current)) && current != stream_.device()) {
    detail::tolerate(cudaSetDevice(stream_.device()));
  }
}

std::optional<std::string> CudaRing::fault() {
  // A dead context fails even a query of an idle CUDA stream.
  while_alive([&] { detail::check(cudaStreamQuery(stream_.get()), "cudaStreamQuery"); });
  return fault_;
}

u64 CudaRing::mark_work() { return fault() ? 0 : waiter_.mark(); }

bool CudaRing::await_work(u64 mark, os::Clock::time_point deadline) { return waiter_.await(mark, deadline); }

void CudaRing::retire() {
  // The control words and the slots stay: a Writer that outlives its producer reads them to learn that it is closed.
  if (fault() == "") registration_.release();
  registration_ = HostRegistration();
  pages_.retire();
  if (!fault_) fault_.emplace();
}

}  // namespace perdix::producer
