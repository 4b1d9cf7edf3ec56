#include "producer/cuda_ring.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <limits>
#include <utility>

#include "kernels/setup.hpp"
#include "kernels/tokens.hpp"
#include "producer/console.hpp"
#include "ring/control.hpp"
#include "ring/ledger.hpp"

namespace perdix::producer {

using detail::RingControl;
using detail::StreamSlot;
using detail::u64;

namespace {

constexpr std::size_t kSlabSlots = 1024;
constexpr int kClockSamples = 5;
constexpr std::chrono::seconds kClockInterval{2};
constexpr std::int64_t kClockTolerance = 20'000;  // Nanoseconds. Less may be the noise of the measurement.
constexpr int kSpinsBeforeBlocking = 1 << 20;

}  // namespace

class CudaRing::ReceiptWork final : public QueuedWork {
 public:
  ReceiptWork(CudaRing& ring, Receipts::Receipt receipt) : ring_(ring), receipt_(receipt) {}

  bool is_done() override {
    if (ring_.is_retired_ ||
        detail::load_relaxed(ring_.pages_.view().header().receipts[receipt_.index]) >= receipt_.count) {
      return true;
    }
    const CudaContext::Use use(ring_.context_);
    try {
      if (use) detail::driver::check_context_of(ring_.stream_.get());
      return !use;
    } catch (const CudaError&) {
      return true;
    }
  }

 private:
  CudaRing& ring_;
  Receipts::Receipt receipt_;
};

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
    const CudaContext::Use use(context_);
    if (!use) throw CudaError(use.status(), "cuCtxPushCurrent");
    if (resident_) resident_->check();
    calls();
  } catch (const CudaError& error) {
    if (error.code() == cudaErrorMemoryAllocation) throw;
    if (!context_.exists()) return note_end();
    error_ = error;
    const bool is_gone = error.code() == cudaErrorCudartUnloading || error.code() == cudaErrorContextIsDestroyed ||
                         error.code() == cudaErrorDeviceUninitialized;
    note_fault(is_gone ? "" : gpu_name() + " failed: " + cudaGetErrorString(error.code()));
  } catch (const records::Corrupt& error) {
    note_fault(gpu_name() + " failed: " + error.what());
  }
}

void CudaRing::note_end() {
  // The exit stops relays, once it has emptied them.
  const bool was_emptied = !resident_ || resident_->is_stopped() || context_.was_emptied_and_reset();
  note_fault(was_emptied ? "" : "its CUDA context was reset");
}

void CudaRing::note_fault(std::string fault) {
  if (resident_) {
    resident_->stop();  // Nothing may follow the barrier that takes all that is left.
    if (fault.empty() && resident_->relayed() < last_head_) fault = "the program ended before its relay had finished";
    if (!fault.empty()) fault += "; its last records may be missing";
  }
  tell_reader(fault);
  fault_ = std::move(fault);
}

void CudaRing::tell_reader(const std::string& words) {
  const std::span place(pages_.view().header().fault);
  std::ranges::fill(place.subspan(words.copy(place.data(), place.size())), '\0');
}

CudaRing::CudaRing(ring::Pages pages, const Settings& settings, ClockDrift::HostClock host_clock)
    : pages_(std::move(pages)), registration_(pages_.memory()), drift_(host_clock) {
  const u64 offset = measure_clock_offset(host_clock);
  applied_drift_ = drift_.measure();
  first_clock_offset_ = offset - applied_drift_;
  last_head_ = detail::load_acquire_shared(pages_.view().header().tail);
  if (settings.resident_bytes != 0) make_resident(settings.resident_bytes);
  RingControl initial{.clock_offset = offset};
  initial.prepare(written(), settings.patience, last_head_);
  upload(control_, std::span<const RingControl>(&initial, 1));
}

void CudaRing::make_resident(u64 bytes) try {
  resident_ = std::make_unique<ResidentRing>(context_, bytes, pages_.view());
  tell_reader("records that were still in the memory of " + gpu_name() + " may be missing");
} catch (const CudaError& error) {
  if (error.code() != cudaErrorMemoryAllocation) throw;
  warn(gpu_name() + " has no room for a ring of " + std::to_string(bytes >> 20) +
       " MiB, so it uses one in host memory");
}

DeviceSpan<u64> CudaRing::word_at(std::size_t offset) {
  return DeviceSpan<u64>(
      detail::Region{reinterpret_cast<char*>(control_.data()) + offset, 1, sizeof(u64), stream_.device()});
}

u64 CudaRing::measure_clock_offset(ClockDrift::HostClock host_clock) {
  u64& reported = pages_.view().header().clock_probe;
  const detail::RingView on_device{device_pages(), pages_.view().capacity};
  // Each sample is late by the way over the bus, so the least is the best.
  std::int64_t offset = std::numeric_limits<std::int64_t>::max();
  for (int sample = 0; sample < kClockSamples; ++sample) {
    detail::store_relaxed(reported, 0);
    kernels::report_clock(&on_device.header().clock_probe, stream_);
    for (int spin = 0; spin < kSpinsBeforeBlocking && detail::load_relaxed(reported) == 0; ++spin) {
    }
    if (detail::load_relaxed(reported) == 0) stream_.synchronize();
    offset = std::min(offset, static_cast<std::int64_t>(host_clock() - detail::load_relaxed(reported)));
  }
  return offset;
}

void CudaRing::follow_clock() {
  if (os::Clock::now() < next_clock_check_) return;
  next_clock_check_ = os::Clock::now() + kClockInterval;
  while_alive([&] {
    const std::int64_t drift = drift_.measure();
    if (std::abs(drift - applied_drift_) <= kClockTolerance) return;
    const u64 offset = first_clock_offset_ + drift;
    upload(word_at(offsetof(RingControl, clock_offset)), std::span(&offset, 1));
    applied_drift_ = drift;
  });
}

ring::Count* CudaRing::noted_on_device(std::size_t slot) {
  ring::LedgerSlot* noted = ring::device_slot(pages_, slot);
  if (noted == nullptr) return nullptr;
  return reinterpret_cast<ring::Count*>(device_pages() +
                                        (reinterpret_cast<char*>(&noted->dropped) - pages_.view().pages));
}

void CudaRing::route(detail::WriterState& writer, std::size_t slot) {
  const std::size_t slab = slot / kSlabSlots;
  if (!slabs_.contains(slab) || resident_) {
    while_alive([&] {
      if (slabs_.contains(slab)) return;
      const auto slots = context_.allocate<StreamSlot>(kSlabSlots);
      std::vector<StreamSlot> fresh(kSlabSlots);
      for (std::size_t i = 0; i < kSlabSlots; ++i) fresh[i].noted = noted_on_device(slab * kSlabSlots + i);
      upload(slots, std::span<const StreamSlot>(fresh));
      slabs_.emplace(slab, slots);
    });
  }
  require_context();
  const detail::Places places = detail::places_of(written(), resident_ != nullptr);
  writer.payload = places.payload;
  writer.shape = places.shape;
  writer.control = control_.data();
  writer.slot = slabs_.at(slab).data() + slot % kSlabSlots;
}

void CudaRing::require_context() const {
  if (fault_) throw Error(fault_->empty() ? "its CUDA context has been reset" : *fault_);
}

detail::TokenWriterState CudaRing::make_rows(std::span<const detail::TokenRow> rows) {
  while_alive([&] { upload(row_tables_.emplace_back(context_.allocate<detail::TokenRow>(rows.size())), rows); });
  require_context();
  const detail::Places places = detail::places_of(written(), resident_ != nullptr);
  return {places.payload, control_.data(), row_tables_.back().data(), static_cast<detail::u32>(rows.size()),
          places.shape};
}

void CudaRing::hand_over(const detail::TokenWriterState& batch, std::size_t row, detail::TokenRow next,
                         CUstream_st* cuda_stream) {
  while_alive([] {});
  require_context();
  // Not among the calls above: the program's CUDA stream may be a wrong one, and that is no fault of the context.
  if (const CudaContext::Use use(context_); use) kernels::hand_over(batch, row, next, cuda_stream);
}

void CudaRing::clear_rows(const detail::TokenWriterState& batch) {
  const std::vector<detail::TokenRow> empty(batch.row_count);
  for (auto& table : row_tables_) {
    if (table.data() == batch.rows) while_alive([&] { upload(table, std::span(empty)); });
  }
}

bool CudaRing::is_capturing(CUstream_st* cuda_stream) {
  bool capturing = false;
  while_alive([&] {
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    const cudaError_t status = cudaStreamIsCapturing(cuda_stream, &capture);
    capturing =
        detail::tolerate(status) ? capture != cudaStreamCaptureStatusNone : status == cudaErrorStreamCaptureImplicit;
  });
  return capturing;
}

ring::Count CudaRing::close_slot(std::size_t slot, detail::u32 stream) {
  // It is all that is left of a context that has died.
  const ring::LedgerSlot* noted = ring::device_slot(pages_, slot);
  ring::Count dropped = noted != nullptr ? noted->dropped : ring::Count{};
  while_alive([&] {
    const DeviceSpan<StreamSlot> place = slabs_.at(slot / kSlabSlots).subspan(slot % kSlabSlots, 1);
    dropped = download(place).front().dropped;
    const StreamSlot closed{.closed_below = u64{stream} + 1, .noted = noted_on_device(slot)};
    upload(place, std::span(&closed, 1));
  });
  return dropped;
}

bool CudaRing::has_dropped() {
  u64& flag = pages_.view().header().has_dropped;
  if (resident_ && detail::load_relaxed(flag) == 0) {
    const detail::Region theirs{&written().header().has_dropped, 1, sizeof(u64), stream_.device()};
    while_alive([&] { detail::store_relaxed(flag, download(DeviceSpan<u64>(theirs)).front()); });
  }
  return detail::load_acquire_shared(flag) != 0;
}

std::vector<ring::Count> CudaRing::drops() {
  std::vector<ring::Count> counts;
  while_alive([&] {
    for (auto& [slab, slots] : slabs_) {
      counts.resize(slab * kSlabSlots);
      for (const StreamSlot& slot : download(slots)) counts.push_back(slot.dropped);
    }
  });
  return counts;
}

u64 CudaRing::head() {
  u64 position = ring::kAllThatIsLeft;
  while_alive([&] { position = last_head_ = download(word_at(offsetof(RingControl, head))).front(); });
  if (resident_) resident_->hurry();
  return position;
}

u64 CudaRing::relayed() {
  if (resident_) while_alive([&] { resident_->stand_in(); });
  return resident_ && !fault_ ? resident_->relayed() : ring::kAllThatIsLeft;
}

std::optional<std::string> CudaRing::fault() {
  // A dead context fails even a query of an idle CUDA stream.
  while_alive([&] { detail::driver::check_context_of(stream_.get()); });
  return fault_;
}

std::optional<DeviceRing::StreamWork> CudaRing::mark_stream(CUstream_st* cuda_stream) try {
  // Each context has default CUDA streams of its own.
  const bool is_default =
      cuda_stream == nullptr || cuda_stream == cudaStreamLegacy || cuda_stream == cudaStreamPerThread;
  const void* const current = detail::driver::current_context();
  if (is_default && current != nullptr && current != context_.handle()) return std::nullopt;
  const CudaContext::Use use(context_);
  if (!use) return std::nullopt;
  const std::optional<u64> id = id_of(cuda_stream);
  return id ? std::optional(StreamWork{*id, context_.mark_stream(cuda_stream)}) : std::nullopt;
} catch (const CudaError&) {
  return std::nullopt;
}

std::optional<u64> CudaRing::id_of(CUstream_st* cuda_stream) { return detail::driver::stream_id(cuda_stream); }

u64* CudaRing::receipt_on_device(detail::u32 index) {
  return &detail::RingView{device_pages(), pages_.view().capacity}.header().receipts[index];
}

Work CudaRing::mark_receipt(Receipts::Receipt receipt) { return std::make_shared<ReceiptWork>(*this, receipt); }

void CudaRing::retire() {
  // The control words and the slots stay: a Writer that outlives its producer reads them to learn that it is closed.
  while_alive([&] {
    const u64 closed = 1;
    upload(word_at(offsetof(RingControl, gate.closed_below)), std::span(&closed, 1));
  });
  if (resident_) resident_->stop();
  if (!fault()) context_.discard(std::move(resident_));  // Or there is no telling whether kernels still write to it.
  context_.discard(std::make_shared<HostRegistration>(std::move(registration_)));
  is_retired_ = true;
  pages_.retire();
  if (!fault_) fault_.emplace();
}

}  // namespace perdix::producer
