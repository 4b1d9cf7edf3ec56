#include <perdix/device/timer.hpp>

namespace perdix {

CudaTimer::CudaTimer(CudaStreamView stream)
    : stream_(stream),
      device_(stream.device() == kNoDevice ? current_device() : stream.device()),
      begin_(create_event()),
      end_(create_event()) {}

void CudaTimer::start() {
  const detail::DeviceGuard guard(device_);
  detail::check(cudaEventRecord(begin_.get(), stream_.get()), "cudaEventRecord");
  started_ = true;
}

std::chrono::duration<double> CudaTimer::stop() {
  if (!started_) throw Error("a CudaTimer was stopped before it was started");
  const detail::DeviceGuard guard(device_);
  detail::check(cudaEventRecord(end_.get(), stream_.get()), "cudaEventRecord");
  detail::check(cudaEventSynchronize(end_.get()), "cudaEventSynchronize");
  float milliseconds = 0;
  detail::check(cudaEventElapsedTime(&milliseconds, begin_.get(), end_.get()), "cudaEventElapsedTime");
  return std::chrono::duration<double, std::milli>(milliseconds);
}

CudaTimer::Event CudaTimer::create_event() const {
  const detail::DeviceGuard guard(device_);
  cudaEvent_t event = nullptr;
  detail::check(cudaEventCreate(&event), "cudaEventCreate");
  return Event(event);
}

void CudaTimer::DestroyEvent::operator()(cudaEvent_t event) const noexcept {
  detail::tolerate(cudaEventDestroy(event));
}

}  // namespace perdix
