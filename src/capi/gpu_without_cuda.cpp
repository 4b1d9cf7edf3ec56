#include <perdix/perdix.h>

#include "capi/gpu.hpp"
#include "producer/launching.hpp"

namespace perdix::capi {
namespace {

[[noreturn]] void refuse_gpu() { throw Error(producer::kBuiltWithoutCuda); }

}  // namespace

OnDevice::OnDevice(int device) : device_(device) {
  if (device != PERDIX_CURRENT_DEVICE) refuse_gpu();
}

OnDevice::~OnDevice() = default;

std::optional<std::string> start_gpu(int /*device*/, detail::ProducerCore* /*producer*/) {
  return producer::kBuiltWithoutCuda;
}

void follow_graphs(const Stream& /*stream*/, CUstream_st* /*cuda_stream*/, const std::function<void()>& write) {
  write();
}

void queue_tokens(TokenBatch& /*batch*/, const TokenMatrix& /*tokens*/, CUstream_st* /*cuda_stream*/) { refuse_gpu(); }

}  // namespace perdix::capi
