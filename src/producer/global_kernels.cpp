#include "producer/global_kernels.hpp"

#include <unistd.h>

#include <perdix/global.hpp>

#include <future>
#include <map>
#include <mutex>
#include <set>

#include "os/nvidia.hpp"
#include "os/process.hpp"
#include "producer/console.hpp"
#include "producer/cuda_context.hpp"
#include "producer/cuda_exit.hpp"
#include "producer/device_reset.hpp"

namespace perdix::producer {

namespace driver = detail::driver;

namespace {

// Finding a source file's variables may load its code, which waits for the context. So the exit looks only in idle
// ones.
constexpr std::chrono::seconds kExitIdleTimeout{1};

struct GlobalKernels {
  std::mutex mutex;
  pid_t process = getpid();
  std::map<const detail::GlobalUser*, detail::FindGlobals> files;
  const Stream* stream = nullptr;
  // In each context that is served, the files that have the writer.
  std::map<CudaContext*, std::set<const detail::GlobalUser*>> served;
  bool has_reported = false;
};

GlobalKernels& global_kernels() {
  static auto* const state = new GlobalKernels;  // Never destroyed: it is used while the process exits.
  return *state;
}

/// A program with no stream never calls perdix, and its static destructors run after CUDA has shut down. The
/// destructors of the exiting thread's own objects run before that.
struct ExitWatch {
  ~ExitWatch() {
    if (os::nvidia::has_started()) watch_exit();
  }
};

/// Not on the default CUDA stream, which would wait for other work and spoil captures.
void copy_now(void* to, const void* from, std::size_t bytes, const CudaStream& cuda_stream) {
  detail::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cuda_stream.get()), "cudaMemcpyAsync");
  cuda_stream.synchronize();
}

void report_if_set(GlobalKernels& state, const detail::DeviceGlobals& globals, const CudaStream& cuda_stream) {
  if (state.has_reported) return;
  unsigned is_set = 0;
  copy_now(&is_set, globals.unserved, sizeof is_set, cuda_stream);
  if (is_set == 0) return;
  state.has_reported = true;
  warn("kernels called perdix_printf where no perdix::GlobalStream served them, and those lines were dropped");
}

Writer serve_current_context(GlobalKernels& state) {
  const Writer writer = state.stream->writer();
  if (detail::WriterAccess::state(writer).slot == nullptr) return writer;
  try {
    CudaContext& context = CudaContext::current();
    const CudaContext::Use use(context);
    const CudaStream cuda_stream;
    std::set<const detail::GlobalUser*>& served = state.served[&context];
    for (const auto& [file, find_globals] : state.files) {
      const detail::DeviceGlobals globals = find_globals();
      if (globals.writer == nullptr) continue;
      report_if_set(state, globals, cuda_stream);
      copy_now(globals.writer, &writer, sizeof writer, cuda_stream);
      served.insert(file);
    }
  } catch (const CudaError& error) {
    warn(std::string("cannot give the GlobalStream to its GPU: ") + error.what());
  }
  return writer;
}

bool becomes_idle(void* handle) {
  if (CudaContext* context = CudaContext::find(handle)) return await_work(*context->mark_all(), kExitIdleTimeout);
  const auto idle = std::make_shared<std::promise<void>>();
  const std::future<void> answer = idle->get_future();
  os::background_thread("perdix-wait", [handle, idle] {
    const driver::ContextScope scope(handle);
    driver::synchronize_context();
    idle->set_value();
  }).detach();
  return answer.wait_for(kExitIdleTimeout) == std::future_status::ready;
}

}  // namespace

Writer serve_kernels(const Stream& stream) {
  GlobalKernels& state = global_kernels();
  const std::scoped_lock held(state.mutex);
  state.stream = &stream;
  return serve_current_context(state);
}

void serve_successor_of(const CudaContext& context) try {
  GlobalKernels& state = global_kernels();
  const std::scoped_lock held(state.mutex);
  const auto is_it = [&](const auto& entry) { return entry.first == &context; };
  if (std::erase_if(state.served, is_it) == 0 || state.stream == nullptr) return;
  void* const previous = driver::current_context();
  detail::check(cudaSetDevice(current_device()), "cudaSetDevice");
  serve_current_context(state);
  if (previous != nullptr && previous != context.handle()) driver::restore_context(previous);
} catch (const std::exception& error) {
  warn(std::string("cannot serve kernels after cudaDeviceReset: ") + error.what());
}

void stop_following_resets() {
  const std::scoped_lock held(global_kernels().mutex);
  global_kernels().stream = nullptr;
}

void withdraw_from_kernels() noexcept {
  GlobalKernels& state = global_kernels();
  const std::scoped_lock held(state.mutex);
  for (const auto& [context, served] : std::exchange(state.served, {})) {
    try {
      const CudaContext::Use use(*context);
      if (!use) continue;
      const CudaStream cuda_stream;
      // One word, so that a running kernel cannot read half of each writer. The rest leads it to a closed stream.
      const detail::HostSlot* const none = nullptr;
      for (const detail::GlobalUser* file : served) {
        detail::WriterState* const writer = state.files.at(file)().writer;
        if (writer != nullptr)
          copy_now(static_cast<void*>(&writer->host), static_cast<const void*>(&none), sizeof(void*), cuda_stream);
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): no kernel runs in a context that has failed.
    }
  }
}

void report_unserved_kernels(void* context) try {
  GlobalKernels& state = global_kernels();
  const std::scoped_lock held(state.mutex);
  if (state.files.empty()) return;
  const driver::ContextScope scope(context);
  const CudaStream cuda_stream;
  for (const auto& [file, find_globals] : state.files) {
    const detail::DeviceGlobals globals = find_globals();
    if (globals.writer != nullptr) report_if_set(state, globals, cuda_stream);
  }
} catch (const CudaError&) {  // NOLINT(bugprone-empty-catch): a context that has failed has lost its memory.
}

void report_unserved_kernels_at_exit() {
  GlobalKernels& state = global_kernels();
  if (state.process != getpid()) return;
  if (const std::scoped_lock held(state.mutex); state.files.empty() || state.has_reported) return;
  std::set<void*> contexts{driver::current_context()};
  for (int device = 0; device < device_count(); ++device) contexts.insert(driver::primary_context(device));
  for (const CudaContext* context : CudaContext::all()) contexts.insert(context->handle());
  for (void* context : contexts) {
    if (driver::context_id(context) && becomes_idle(context)) report_unserved_kernels(context);
  }
}

}  // namespace perdix::producer

namespace perdix::detail {

GlobalUser::GlobalUser(FindGlobals find_globals) noexcept {
  if (os::is_main_thread()) {
    [[maybe_unused]] static thread_local const producer::ExitWatch watch;
  }
  producer::watch_device_resets();
  const std::scoped_lock held(producer::global_kernels().mutex);
  producer::global_kernels().files[this] = find_globals;
}

GlobalUser::~GlobalUser() {
  producer::GlobalKernels& state = producer::global_kernels();
  if (state.process != getpid()) return;  // One of the parent's threads may have held the mutex.
  const std::scoped_lock held(state.mutex);
  state.files.erase(this);
  for (auto& [context, served] : state.served) served.erase(this);
}

}  // namespace perdix::detail
