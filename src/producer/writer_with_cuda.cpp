#include <perdix/producer.hpp>

#include <cstdlib>
#include <mutex>

#include "producer/batch.hpp"
#include "producer/core.hpp"
#include "producer/cuda_ring.hpp"
#include "producer/registry.hpp"

namespace perdix {
namespace {

void before_cuda_unloads() {
  producer::flush_all();
  producer::ResidentRing::stop_all();
}

std::unique_ptr<producer::DeviceRing> make_ring(ring::Pages pages, const producer::DeviceRing::Settings& settings) {
  const producer::CaptureIgnored ignored;
  auto ring = std::make_unique<producer::CudaRing>(std::move(pages), settings);
  // Registered after CUDA's own handler, and so run before it, while queued kernels can still be waited for.
  static std::once_flag once;
  std::call_once(once, [] { std::atexit(before_cuda_unloads); });
  return ring;
}

}  // namespace

Writer Stream::writer() const {
  detail::WriterState state = state_;
  if (core_ != nullptr && device_count() > 0) core_->route(state, current_device, make_ring);
  return detail::WriterAccess::make(state);
}

TokenWriter TokenBatch::writer() {
  if (!core_ || device_count() == 0) return {};
  return detail::TokenWriterAccess::make(core_->on_device(current_device, make_ring));
}

}  // namespace perdix
