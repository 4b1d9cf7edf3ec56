#include <perdix/global.hpp>

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "producer/warn.hpp"

#if PERDIX_HAS_CUDA
#include <perdix/device/runtime.hpp>
#endif

namespace perdix {
namespace {

struct Global {
  std::mutex mutex;
  std::map<const detail::GlobalUser*, detail::InstallWriter> users;
  std::deque<Writer> writers;     // All that there have been: a thread may still be reading one.
  std::vector<Writer> installed;  // On GPUs.
  std::atomic<const Writer*> writer = nullptr;
};

Global& global() {
  static auto* const state = new Global;  // Never destroyed: threads may print while the process exits.
  return *state;
}

ProducerOptions if_first(const ProducerOptions& options) {
  if (global().writer != nullptr) throw Error("there is a GlobalStream already");
  return options;
}

#if PERDIX_HAS_CUDA
/// So that later kernels on its GPU say that they have no stream. A context that has been reset is left alone.
void uninstall(const Writer& writer) noexcept try {
  cudaPointerAttributes place{};
  detail::tolerate(cudaPointerGetAttributes(&place, detail::WriterAccess::state(writer).control));
  if (place.type != cudaMemoryTypeDevice) return;
  const detail::DeviceGuard guard(place.device);
  for (const auto& [user, install] : global().users) install({});
} catch (const CudaError& error) {
  producer::warn(std::string("cannot take the GlobalStream from its GPU: ") + error.what());
}
#else
void uninstall(const Writer& /*writer*/) noexcept {}
#endif

}  // namespace

detail::GlobalUser::GlobalUser(InstallWriter install) noexcept {
  const std::scoped_lock held(global().mutex);
  global().users[this] = install;
}

detail::GlobalUser::~GlobalUser() {
  const std::scoped_lock held(global().mutex);
  global().users.erase(this);
}

Writer detail::global_writer_on_host() noexcept {
  if (const Writer* writer = global().writer.load(std::memory_order_acquire)) return *writer;
  static std::atomic_flag said;
  if (!said.test_and_set()) producer::warn("there is no perdix::GlobalStream, so what perdix_printf gets is dropped");
  return {};
}

GlobalStream::GlobalStream(std::string_view name, const Labels& labels, const ProducerOptions& options)
    : producer_(if_first(options)), stream_(producer_.open(name, labels)) {
  add_current_device();
}

GlobalStream::~GlobalStream() {
  const bool kernels_have_finished = producer_.close();
  const std::scoped_lock held(global().mutex);
  global().writer = nullptr;
  for (const Writer& writer : std::exchange(global().installed, {})) {
    if (kernels_have_finished) uninstall(writer);
  }
}

void GlobalStream::add_current_device() {
  const Writer writer = stream_.writer();
  const std::scoped_lock held(global().mutex);
  if (detail::WriterAccess::state(writer).slot != nullptr) {
    for (const auto& [user, install] : global().users) install(writer);
    global().installed.push_back(writer);
  }
  global().writer = &global().writers.emplace_back(writer);
}

}  // namespace perdix
