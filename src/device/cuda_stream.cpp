#include <perdix/device/cuda_stream.hpp>
#include <utility>

namespace perdix {

void CudaStreamView::synchronize() const {
  const detail::DeviceGuard guard(device_);
  detail::check(cudaStreamSynchronize(handle_), "cudaStreamSynchronize");
}

CudaStream::CudaStream() {
  view_.device_ = current_device();
  detail::check(cudaStreamCreateWithFlags(&view_.handle_, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
}

CudaStream::CudaStream(CudaStream&& other) noexcept : view_(std::exchange(other.view_, {})) {}

CudaStream& CudaStream::operator=(CudaStream&& other) noexcept {
  CudaStream taken(std::move(other));
  std::swap(view_, taken.view_);
  return *this;
}

CudaStream::~CudaStream() {
  if (get() == nullptr) return;
  const detail::DeviceGuard guard(device(), std::nothrow);
  detail::tolerate(cudaStreamDestroy(get()));
}

}  // namespace perdix
