#include "producer/cuda_context.hpp"

#include <map>
#include <utility>

#include "kernels/setup.hpp"
#include "producer/device_reset.hpp"

namespace perdix::producer {

namespace driver = detail::driver;

namespace {

struct Contexts {
  std::mutex mutex;
  std::map<std::uint64_t, std::unique_ptr<CudaContext>> by_id;
  std::map<std::uint64_t, std::string> failures;  // Of those in which perdix could not start.
};

Contexts& contexts() {
  static auto* const all = new Contexts;  // Never destroyed: rings outlive static objects.
  return *all;
}

CudaContext* known_context(std::uint64_t id) {
  const std::scoped_lock held(contexts().mutex);
  const auto found = contexts().by_id.find(id);
  return found != contexts().by_id.end() ? found->second.get() : nullptr;
}

void throw_if_failed(std::uint64_t id) {
  const std::scoped_lock held(contexts().mutex);
  if (const auto found = contexts().failures.find(id); found != contexts().failures.end()) throw Error(found->second);
}

std::string current_architecture() {
  int major = 0;
  int minor = 0;
  detail::tolerate(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, current_device()));
  detail::tolerate(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, current_device()));
  return std::to_string((10 * major) + minor);
}

std::string with_remedy(const CudaError& error) {
  switch (error.code()) {
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
      return "this perdix has no machine code for sm_" + current_architecture() + " (" +
             cudaGetErrorName(error.code()) + "); build it from source with CUDAARCHS=" + current_architecture();
    case cudaErrorMemoryAllocation: return "the GPU's memory is full; leave perdix a few MiB, or use it earlier";
    default: return error.what();
  }
}

}  // namespace

class CudaContext::EventWork final : public QueuedWork {
 public:
  EventWork(CudaContext& context, cudaEvent_t event) : context_(context), event_(event) {}

  ~EventWork() override {
    const std::scoped_lock held(context_.mutex_);
    context_.spare_events_.push_back(event_);
  }

  bool is_done() override {
    if (is_done_) return true;
    const Use use(context_);
    const cudaError_t status = use ? cudaEventQuery(event_) : cudaSuccess;
    detail::tolerate(status);
    // Some drivers refuse the query while the CUDA stream that the event was recorded on is being captured.
    if (status == cudaErrorNotReady || status == cudaErrorCapturedEvent ||
        status == cudaErrorStreamCaptureUnsupported) {
      return false;
    }
    is_done_ = true;
    return true;
  }

 private:
  CudaContext& context_;
  cudaEvent_t event_;
  std::atomic<bool> is_done_ = false;
};

CudaContext::Use::Use(CudaContext& context) : held_(context.resetting_) {
  if (context.exists()) scope_.emplace(context.handle_);
}

CudaContext::CudaContext(void* handle, std::uint64_t id) : handle_(handle), id_(id) {}

CudaContext& CudaContext::current() {
  void* const handle = driver::require_context();
  const std::uint64_t id = driver::context_id(handle).value_or(0);
  if (CudaContext* known = known_context(id)) return *known;
  throw_if_failed(id);

  // Not under the mutex, since it waits for kernels. If two threads race, one of the two objects is left unused.
  const driver::ContextScope scope(handle);
  std::unique_ptr<CudaContext> made;
  try {
    kernels::load_ready_kernels();
    made.reset(new CudaContext(handle, id));
  } catch (const CudaError& error) {
    const std::string cause = with_remedy(error);
    const std::scoped_lock held(contexts().mutex);
    throw Error(contexts().failures[id] = cause);
  }
  watch_device_resets();
  const std::scoped_lock held(contexts().mutex);
  CudaContext& context = *contexts().by_id.try_emplace(id, std::move(made)).first->second;
  if (made) context.discard(std::move(made));  // NOLINT(bugprone-use-after-move): try_emplace leaves it.
  return context;
}

CudaContext* CudaContext::find(void* handle) {
  const std::optional<std::uint64_t> id = driver::context_id(handle);
  return id ? known_context(*id) : nullptr;
}

std::vector<CudaContext*> CudaContext::all() {
  std::vector<CudaContext*> existing;
  {
    const std::scoped_lock held(contexts().mutex);
    for (const auto& [id, context] : contexts().by_id) existing.push_back(context.get());
  }
  std::erase_if(existing, [](const CudaContext* context) { return !context->exists(); });
  return existing;
}

bool CudaContext::exists() const {
  const std::uint64_t found = driver::allocation_id(witness_.data());
  if (found != witness_id_ && found != driver::kUnknownAllocation) return false;
  if (!driver::is_being_destroyed(handle_)) return true;
  // Its kernels may still be running. They have finished once its memory has gone.
  poll_until([this] { return driver::allocation_id(witness_.data()) != witness_id_; });
  return false;
}

Work CudaContext::mark_stream(cudaStream_t cuda_stream) {
  cudaEvent_t event = nullptr;
  if (const std::scoped_lock held(mutex_); !spare_events_.empty()) {
    event = spare_events_.back();
    spare_events_.pop_back();
  }
  if (event == nullptr) {
    detail::check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  }
  auto work = std::make_shared<EventWork>(*this, event);
  detail::check(cudaEventRecord(event, cuda_stream), "cudaEventRecord");
  return work;
}

void CudaContext::discard(std::shared_ptr<void> owner) {
  const std::scoped_lock held(mutex_);
  discarded_.push_back(std::move(owner));
}

void CudaContext::tidy() noexcept try {
  if (const std::scoped_lock held(mutex_); discarded_.empty() && !marker_.is_running_low()) return;
  if (!marker_.is_idle()) return;
  const Use use(*this);
  if (!use) return;
  std::vector<std::shared_ptr<void>> owners;
  {
    const std::scoped_lock held(mutex_);
    owners.swap(discarded_);
  }
  owners.clear();
  marker_.refill();
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call tries again.
}

cudaError_t CudaContext::reset(cudaError_t (*device_reset)()) {
  const std::scoped_lock alone(resetting_);
  const cudaError_t status = device_reset();
  was_emptied_and_reset_ = !exists();
  return status;
}

}  // namespace perdix::producer
