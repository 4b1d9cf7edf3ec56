#include "producer/device_waiter.hpp"

#include <perdix/device/runtime.hpp>

#include "os/process.hpp"

namespace perdix::producer {

namespace {

/// Any other failure means that the context has died, which ends its work too.
void synchronize_once(int device) {
  if (!detail::tolerate(cudaSetDevice(device))) return;
  for (;;) {
    const cudaError_t status = cudaDeviceSynchronize();
    if (detail::tolerate(status) || status != cudaErrorStreamCaptureUnsupported) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

DeviceWaiter::DeviceWaiter(int device) : device_(device), shared_(std::make_shared<Shared>()) {}

void DeviceWaiter::synchronize(int device, Shared& shared) {
  std::unique_lock held(shared.mutex);
  while (shared.finished < shared.marked) {
    const std::uint64_t mark = shared.marked;
    held.unlock();
    synchronize_once(device);
    held.lock();
    shared.finished = mark;
    shared.overdue = false;
    shared.progressed.notify_all();
  }
  shared.running = false;
}

std::uint64_t DeviceWaiter::mark() {
  const std::scoped_lock held(shared_->mutex);
  if (!shared_->running) {
    os::background_thread("perdix-wait", [device = device_, shared = shared_] {
      synchronize(device, *shared);
    }).detach();
    shared_->running = true;
  }
  return ++shared_->marked;
}

bool DeviceWaiter::await(std::uint64_t mark, os::Clock::time_point deadline) {
  std::unique_lock held(shared_->mutex);
  const auto is_finished = [&] { return shared_->finished >= mark; };
  if (shared_->overdue || deadline <= os::Clock::now()) return is_finished();
  shared_->overdue = !shared_->progressed.wait_until(held, deadline, is_finished);
  return is_finished();
}

}  // namespace perdix::producer
