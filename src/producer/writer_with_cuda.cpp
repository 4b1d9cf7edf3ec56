#include <perdix/producer.hpp>

#include "kernels/arrays.hpp"
#include "os/nvidia.hpp"
#include "producer/batch.hpp"
#include "producer/core.hpp"
#include "producer/cuda_exit.hpp"
#include "producer/cuda_ring.hpp"
#include "producer/exit.hpp"
#include "producer/global_kernels.hpp"
#include "producer/launching.hpp"

namespace perdix {
namespace {

using Handle = detail::ProducerCore::Handle;

class CudaRingSource final : public producer::RingSource {
 public:
  detail::u64 current_context() const override { return producer::CudaContext::current().id(); }

  std::unique_ptr<producer::DeviceRing> make_ring(ring::Pages pages,
                                                  const producer::DeviceRing::Settings& settings) const override {
    producer::CudaContext& context = producer::CudaContext::current();
    context.tidy();  // An earlier producer may have left the memory that this ring needs.
    const producer::CudaContext::Use use(context);
    auto ring = std::make_unique<producer::CudaRing>(std::move(pages), settings);
    producer::watch_exit();
    return ring;
  }
};

/// With no driver at all no kernel can run, and there is nothing to say.
std::optional<std::string> unfit_driver() {
  return os::nvidia::version() != 0 ? detail::driver::obstacle() : std::nullopt;
}

}  // namespace

void producer::watch_exit() {
  finish_kernels_at_exit([](bool have_finished) {
    ResidentRing::stop_all();
    if (have_finished) report_unserved_kernels_at_exit();
  });
}

Writer Stream::writer() const {
  detail::WriterState state = state_;
  if (core_ == nullptr) return detail::WriterAccess::make(state);
  if (const std::optional<std::string> cause = unfit_driver()) {
    core_->report_unreachable(0, *cause);  // The stream does not fail, since host threads may be all that use this.
  } else if (device_count() > 0) {
    core_->route(state, CudaRingSource(), Handle::shared);
  }
  return detail::WriterAccess::make(state);
}

TokenWriter TokenBatch::writer() {
  if (!core_) return {};
  const std::optional<std::string> cause = unfit_driver();
  if (cause) core_->report_unreachable(*cause);
  if (cause || device_count() == 0) return {};
  return detail::TokenWriterAccess::make(core_->on_device(CudaRingSource(), Handle::shared).writer);
}

void detail::StreamAccess::start_gpu(ProducerCore* producer) {
  producer::CudaContext::current();
  if (producer != nullptr) producer->start_gpu(CudaRingSource());
}

bool detail::StreamAccess::launch(const Stream& stream, Level level, Role role, std::span<const Cell> layout,
                                  u32 record_bytes, CUstream_st* cuda_stream) {
  WriterState state = stream.state_;
  const auto access = stream.core_ != nullptr ? stream.core_->route(state, CudaRingSource(), Handle::own) : nullptr;
  if (!access) return true;  // It has closed, or `route` has said why not.
  const Writer out = WriterAccess::make(state).with(level).with(role);
  const auto queue = [&](const kernels::Turn& turn) {
    kernels::write_arrays(out, layout, record_bytes, turn, cuda_stream);
  };
  return stream.core_->launch_in_turn(*access, state.stream, record_bytes, cuda_stream, std::cref(queue));
}

void detail::StreamAccess::follow_graphs(const Stream& stream, CUstream_st* cuda_stream,
                                         const std::function<void()>& write) {
  // A thread that has no context replays no graph, and must not get stuck behind one.
  const std::optional<u64> context = driver::context_id(driver::current_context());
  WriterState state = stream.state_;
  const auto access = context && stream.core_ != nullptr
                          ? stream.core_->graphs_to_follow(state.stream, *context, cuda_stream)
                          : nullptr;
  if (!access || !stream.core_->route(state, CudaRingSource(), Handle::own)) return write();
  bool is_written = false;
  try {
    stream.core_->launch_in_turn(*access, state.stream, 0, cuda_stream, [&](const kernels::Turn& turn) {
      is_written = true;
      write();  // First, since a launch can block.
      kernels::write_arrays(WriterAccess::make(state), {}, 0, turn, cuda_stream);
    });
  } catch (const CudaError&) {
    if (!is_written) write();
  }
}

void detail::StreamAccess::launch(TokenBatch& batch, CUstream_st* cuda_stream,
                                  const std::function<void(const TokenWriter&)>& queue) {
  const auto rows = batch.core_ ? batch.core_->on_device(CudaRingSource(), Handle::own) : ProducerCore::DeviceRows{};
  queue(TokenWriterAccess::make(rows.writer));
  if (rows.access) batch.core_->producer().note_launch(*rows.access, cuda_stream);
}

}  // namespace perdix
