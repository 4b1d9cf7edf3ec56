#include <perdix/perdix.h>

#include <perdix/device/runtime.hpp>

#include "capi/gpu.hpp"
#include "device/driver.hpp"
#include "kernels/tokens.hpp"
#include "producer/launching.hpp"

namespace perdix::capi {

OnDevice::OnDevice(int device) : device_(device) {
  if (device == PERDIX_CURRENT_DEVICE && device_count() == 0) return;
  // The program has a runtime of its own, and shares only the driver's current context with ours.
  previous_ = detail::driver::current_context();
  const int current = previous_ != nullptr ? current_device() : 0;
  if (device == PERDIX_CURRENT_DEVICE) device_ = current;
  if (previous_ != nullptr && device_ == current) return;
  detail::check(cudaSetDevice(device_), "cudaSetDevice");
  switched_ = true;
}

OnDevice::~OnDevice() {
  if (switched_) detail::driver::restore_context(previous_);
}

std::optional<std::string> start_gpu(int device, detail::ProducerCore* producer) try {
  if (std::optional<std::string> cause = detail::driver::obstacle()) return cause;
  const OnDevice gpu(device);
  detail::StreamAccess::start_gpu(producer);
  return std::nullopt;
} catch (const CudaError& error) {
  if (error.code() == cudaErrorInvalidDevice) throw;
  if (error.code() == cudaErrorNoDevice && device == PERDIX_CURRENT_DEVICE) return std::nullopt;  // Nor any kernels.
  return error.what();
} catch (const Error& error) {
  return error.what();
}

void follow_graphs(const Stream& stream, CUstream_st* cuda_stream, const std::function<void()>& write) {
  detail::StreamAccess::follow_graphs(stream, cuda_stream, write);
}

void queue_tokens(TokenBatch& batch, const TokenMatrix& tokens, CUstream_st* cuda_stream) {
  detail::StreamAccess::launch(batch, cuda_stream, [&](const TokenWriter& writer) {
    kernels::emit_tokens(writer, tokens.data, tokens.element_bytes, tokens.is_signed, tokens.row_stride, tokens.columns,
                         tokens.column_stride, cuda_stream);
  });
}

}  // namespace perdix::capi
