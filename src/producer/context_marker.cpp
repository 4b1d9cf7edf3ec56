#include "producer/context_marker.hpp"

#include <atomic>
#include <utility>

#include "kernels/setup.hpp"
#include "os/process.hpp"
#include "producer/cuda_context.hpp"

namespace perdix::producer {

using namespace std::chrono_literals;
namespace driver = detail::driver;

namespace {

constexpr std::size_t kModuleStock = 16;
constexpr unsigned kMaxMarkThreads = 6;
constexpr auto kIdleTimeout = 5ms;
// For a thread that is about to call the driver to get there. What is launched after that is not part of its mark.
constexpr auto kEntryTime = 1ms;

/// CUDA does not document that loading and unloading wait, so it is tried in each context.
bool modules_wait_for_kernels() {
  constexpr detail::u64 kKernelNanoseconds = 500'000;
  const CudaStream stream;
  const auto outlasts_a_kernel = [&](const auto& call) {
    kernels::pause(kKernelNanoseconds, stream);
    call();
    return detail::tolerate(cudaStreamQuery(stream.get()));
  };
  void* module = nullptr;
  try {
    module = driver::load_empty_module();
  } catch (const CudaError&) {
    return false;  // As where the driver's PTX compiler is turned off.
  }
  const bool wait = outlasts_a_kernel([&] { driver::unload_module(module); }) &&
                    outlasts_a_kernel([&] { module = driver::load_empty_module(); });
  if (wait) driver::unload_module(module);
  return wait;
}

}  // namespace

class ContextMarker::Mark final : public QueuedWork {
 public:
  bool is_done() override { return has_passed; }

  std::atomic<bool> has_begun = false;
  std::atomic<bool> has_passed = false;
};

ContextMarker::ContextMarker(CudaContext& context) : context_(context), uses_modules_(modules_wait_for_kernels()) {
  refill();
}

/// A failure means that the context has died, which ends its work too.
void ContextMarker::await_queued_work(Mark& mark) {
  const CudaContext::Use use(context_);
  if (!use) return;
  std::unique_lock held(mutex_);
  void* module = modules_.empty() ? nullptr : modules_.back();
  if (module != nullptr) modules_.pop_back();
  held.unlock();
  mark.has_begun = true;
  if (module != nullptr) return driver::unload_module(module);
  try {
    if (uses_modules_) module = driver::load_empty_module();
  } catch (const CudaError&) {  // NOLINT(bugprone-empty-catch): it may have failed before it waited.
  }
  if (module == nullptr) return driver::synchronize_context();
  held.lock();
  modules_.push_back(module);
}

void ContextMarker::run(std::shared_ptr<Mark> mark) {
  while (mark) {
    await_queued_work(*mark);
    const std::scoped_lock held(mutex_);
    mark->has_passed = true;
    wake_pollers();
    mark = std::exchange(next_, nullptr);
    if (!mark) --threads_;
  }
}

Work ContextMarker::mark() {
  auto mark = std::make_shared<Mark>();
  {
    const std::scoped_lock held(mutex_);
    // With no stock, waiting for a thread that is under way is better than holding launches up.
    if (threads_ == kMaxMarkThreads || (threads_ != 0 && modules_.empty())) return next_ ? next_ : next_ = mark;
    os::background_thread("perdix-wait", [this, mark] { run(mark); }).detach();
    ++threads_;
  }
  poll_until([&] { return mark->has_begun || mark->has_passed; });
  await_work(*mark, kEntryTime);
  return mark;
}

bool ContextMarker::is_running_low() {
  const std::scoped_lock held(mutex_);
  return uses_modules_ && modules_.size() < kModuleStock / 2;
}

bool ContextMarker::is_idle() {
  if (const std::scoped_lock held(mutex_); threads_ != 0 || (uses_modules_ && modules_.empty())) return false;
  return await_work(*mark(), kIdleTimeout);
}

void ContextMarker::refill() {
  if (!is_running_low()) return;
  for (;;) {
    void* const module = driver::load_empty_module();
    const std::scoped_lock held(mutex_);
    modules_.push_back(module);
    if (modules_.size() >= kModuleStock) return;
  }
}

}  // namespace perdix::producer
