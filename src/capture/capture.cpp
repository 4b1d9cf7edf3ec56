// What libperdix-preload.so calls.
#include <pthread.h>

#include <cstdio>

#include "capture/module_server.hpp"
#include "capture/own_output.hpp"
#include "device/driver.hpp"
#include "producer/console.hpp"

namespace perdix::capture {
namespace {

// perdix's own calls to the driver come back through the preloaded library, and are passed on.
constinit thread_local bool is_inside = false;
// CUDA cannot be used in the child of a process that has used it, and another thread can have held a mutex.
constinit bool is_forked = false;

ModuleServer& server() {
  static auto* const only = [] {
    pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
    return new ModuleServer;  // Never destroyed: modules are unloaded while the process exits.
  }();
  return *only;
}

/// Does the work unless the call is perdix's own.
template <class Work>
void for_the_program(const Work& work) noexcept {
  if (is_inside || is_forked) return;
  const int error = errno;
  is_inside = true;
  try {
    work();
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "perdix: kernels print the usual way: %s\n", failure.what());
  }
  is_inside = false;
  errno = error;
}

bool suits_the_driver() {
  static const bool suits = [] {
    const std::optional<std::string> cause = detail::driver::obstacle();
    if (cause) producer::warn("kernels print the usual way: " + *cause);
    return !cause;
  }();
  return suits;
}

bool load(const preload::Load& request) {
  bool is_loaded = false;
  for_the_program([&] {
    if (!suits_the_driver()) return;
    ModuleServer& all = server();
    std::optional<Changed> changed = load_changed(request);
    if (!changed) return;
    void* const handle = changed->module.handle();
    all.add(std::move(*changed));
    if (request.library != nullptr) *request.library = static_cast<CUlibrary>(handle);
    if (request.module != nullptr) *request.module = static_cast<CUmodule>(handle);
    is_loaded = true;
  });
  return is_loaded;
}

void before_launch() {
  for_the_program([] {
    server().serve_current_context();
    if (server().expects_lines()) await_own_output();
  });
}

CUresult unload(void* handle, CUresult (*real)(void*)) {
  std::unique_ptr<const std::string> image;
  for_the_program([&] { image = server().remove(handle); });
  const CUresult result = real(handle);
  if (result != CUDA_SUCCESS)
    std::ignore = image.release();  // NOLINT(bugprone-unused-return-value): it is still loaded.
  return result;
}

int added_stack(CUfunction kernel) {
  int bytes = 0;
  for_the_program([&] { bytes = static_cast<int>(server().added_stack(kernel)); });
  return bytes;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming,misc-use-internal-linkage): preload::kCaptureSymbol.
extern "C" const preload::Capture perdix_capture{load, before_launch, unload, added_stack};

}  // namespace perdix::capture
