#include "producer/exit_status.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "os/process.hpp"

namespace perdix::producer {
namespace {

std::atomic<int> noted_status = 0;

void note_status(int status, void* /*unused*/) { noted_status = status & 0xFF; }

/// `exit` destroys its thread's variables first, and then runs handlers and static destructors, the newest first. So a
/// handler that is added here runs before them all.
struct FirstAtExit {
  ~FirstAtExit() { on_exit(note_status, nullptr); }
};

}  // namespace

void watch_exit_status() {
  static std::once_flag once;
  std::call_once(once, at_exit, note_status);
  // Each other thread would leave a handler behind when it ends.
  if (os::is_main_thread()) [[maybe_unused]]
    thread_local const FirstAtExit first;
}

int exit_status() { return noted_status; }

void at_exit(void (*handler)(int, void*)) {
  if (Dl_info library{}; dladdr(&noted_status, &library) != 0) {
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  on_exit(handler, nullptr);
}

}  // namespace perdix::producer
