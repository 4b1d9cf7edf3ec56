#include "producer/device_reset.hpp"

#include "os/nvidia.hpp"
#include "producer/console.hpp"
#include "producer/core.hpp"
#include "producer/cuda_context.hpp"
#include "producer/global_kernels.hpp"
#include "producer/options.hpp"

namespace perdix::producer {
namespace {

/// Returns the context that is about to be reset, if perdix has rings there.
CudaContext* prepare_for_reset() try {
  if (!os::nvidia::has_started()) return nullptr;
  void* const primary = detail::driver::primary_context(current_device());
  if (primary == nullptr) return nullptr;
  CudaContext* const context = CudaContext::find(primary);
  // The reset would wait as long.
  if (context != nullptr) {
    await_work(*context->mark_all(), kForEver);
    for (detail::ProducerCore* core : all_cores()) core->collect_from_gpus();
  } else {
    const detail::driver::ContextScope scope(primary);
    detail::driver::synchronize_context();
  }
  report_unserved_kernels(primary);
  return context;
} catch (const std::exception& error) {
  warn(std::string("cannot prepare for cudaDeviceReset: ") + error.what());
  return nullptr;
}

cudaError_t reset_with_care(DeviceReset device_reset) {
  CudaContext* const context = prepare_for_reset();
  if (context == nullptr) return device_reset();
  const cudaError_t status = context->reset(device_reset);
  if (context->was_emptied_and_reset()) serve_successor_of(*context);
  return status;
}

}  // namespace

void watch_device_resets() { around_device_reset = reset_with_care; }

}  // namespace perdix::producer
