#include "producer/cuda_context.hpp"
#include "statistics/kernel.hpp"
#include "statistics/processor.hpp"
#include "statistics/workspaces.hpp"

namespace perdix::statistics {
namespace {

class Gpu final : public Processor {
 public:
  Reading fastest() const override { return Reading::float8_e5m2; }
  bool is_capturing(CUstream_st* cuda_stream) const override { return !detail::driver::stream_id(cuda_stream); }

  std::shared_ptr<const format::Statistics> summarize(const Scan& scan, CUstream_st* cuda_stream) const override {
    const std::shared_ptr<Workspace> workspace = borrow_workspace(cuda_stream);
    queue_scan(scan, nullptr, workspace.get(), cuda_stream);
    return {workspace, &workspace->result};
  }

  format::Statistics fetch(const format::Statistics* result, CUstream_st* cuda_stream) const override {
    format::Statistics copy{};
    detail::check(cudaMemcpyAsync(&copy, result, sizeof copy, cudaMemcpyDeviceToHost, cuda_stream), "cudaMemcpyAsync");
    CudaStreamView(cuda_stream).synchronize();
    return copy;
  }

  std::shared_ptr<void> copy_of(std::span<const std::byte> bytes) const override {
    producer::CudaContext& context = producer::CudaContext::current();
    const producer::CudaContext::Use use(context);
    const CudaStream own;
    auto buffer = std::make_shared<DeviceBuffer<std::byte>>(DeviceBuffer<std::byte>::from_host(bytes, own));
    own.synchronize();
    return {buffer->data(), [&context, buffer](void* /*data*/) {
              context.tidy();  // That frees the earlier ones, if it can without waiting.
              context.discard(buffer);
            }};
  }

  Writer writer_of(const Stream& stream) const override { return stream.writer(); }

  void probe(const Scan& scan, const Probe& probe, CUstream_st* cuda_stream) const override {
    const std::shared_ptr<Workspace> workspace = needs_workspace(scan) ? borrow_workspace(cuda_stream) : nullptr;
    queue_scan(scan, &probe, workspace.get(), cuda_stream);
  }

  void sum_up(Site* site, CUstream_st* cuda_stream) const override { queue_sum_up(site, cuda_stream); }

  void end_step(std::span<Site> sites, Clock* clock, std::int64_t to, CUstream_st* cuda_stream) const override {
    queue_end_of_step(sites, clock, to, cuda_stream);
  }
};

}  // namespace

const Processor& Processor::gpu() {
  static const Gpu kGpu;
  return kGpu;
}

}  // namespace perdix::statistics
