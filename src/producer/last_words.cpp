#include "producer/last_words.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <mutex>

#include "os/clock.hpp"
#include "os/process.hpp"

namespace perdix::producer {
namespace {

constexpr std::array kCrashes{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
constexpr ino_t kHostsPidNamespace = 0xEFFFFFFC;  // The kernel's PROC_PID_INIT_INO.
constexpr timespec kStoragePollInterval{0, 50'000};
constexpr std::chrono::seconds kTimeoutAtTheEnd{10};
constexpr std::chrono::seconds kTimeoutAtAnError{1};
// Errors wait for a hundredth of the time at most, beyond a first allowance.
constexpr int kShareForErrors = 100;
constexpr std::chrono::seconds kAllowanceForErrors{1};

/// A list that only grows, so that a signal handler can read it.
struct WatchedRing {
  detail::RingView ring;
  pid_t process;  // A forked child has no mapping of it.
  const WatchedRing* next;
};

std::atomic<const WatchedRing*> watched_rings = nullptr;
std::array<struct sigaction, NSIG> earlier_actions;

bool ends_its_container() {
  if (getppid() != 1) return getpid() == 1;
  struct stat space{};
  return stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != kHostsPidNamespace;
}

/// Until no finished frame lies at the tail. Other threads may go on writing, but a ringful covers all that is there
/// now.
void await_storage_of(const detail::RingView& ring, std::chrono::seconds timeout, bool with_held) {
  const detail::u64 start = detail::load_acquire_shared(ring.header().tail);
  detail::u64 tail = start;
  for (os::Clock::time_point moved_at = os::Clock::now(); os::Clock::now() < moved_at + timeout;) {
    const bool holds_back = with_held && detail::load_acquire_shared(ring.header().held_from) != 0;
    if ((detail::load_acquire_shared(ring.commit_word(tail)) <= tail && !holds_back) || tail - start >= ring.capacity)
      return;
    nanosleep(&kStoragePollInterval, nullptr);
    if (const detail::u64 now = detail::load_acquire_shared(ring.header().tail); now != tail) {
      tail = now;
      moved_at = os::Clock::now();
    }
  }
}

/// With `with_held`, also for what the reader holds back behind a GPU's record.
void await_all_rings(std::chrono::seconds timeout, bool with_held) {
  for (const WatchedRing* each = watched_rings; each != nullptr; each = each->next) {
    if (each->process == getpid()) await_storage_of(each->ring, timeout, with_held);
  }
}

void on_crash(int signal, siginfo_t* cause, void* context) {
  const int error = errno;
  await_last_words();
  errno = error;
  const struct sigaction& earlier = earlier_actions.at(signal);
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN || (earlier.sa_flags & SA_RESETHAND) != 0) {
    sigaction(signal, &earlier, nullptr);
    // A fault comes again by itself. A first process would ignore the same signal if it only sent it.
    if (cause->si_code <= 0 || signal == SIGTRAP || signal == SIGSYS) raise(signal);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, cause, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void catch_crashes() {
  // For a crash that has used up the main thread's stack.
  static std::array<char, std::size_t{256} << 10> spare_stack;
  if (stack_t present{};
      os::is_main_thread() && sigaltstack(nullptr, &present) == 0 && present.ss_flags == SS_DISABLE) {
    const stack_t spare{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    sigaltstack(&spare, nullptr);
  }
  for (const int signal : kCrashes) {
    struct sigaction& earlier = earlier_actions.at(signal);
    sigaction(signal, nullptr, &earlier);
    struct sigaction action = earlier;
    action.sa_sigaction = on_crash;
    action.sa_flags = (earlier.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace

void await_last_words() { await_all_rings(kTimeoutAtTheEnd, true); }

void await_storage_of_error() {
  if (watched_rings == nullptr) return;
  static std::atomic<os::Clock::time_point> paid_until{};
  const os::Clock::time_point start = os::Clock::now();
  if (paid_until.load() > start + kAllowanceForErrors * kShareForErrors) return;
  await_all_rings(kTimeoutAtAnError, false);
  paid_until = std::max(paid_until.load(), start) + (os::Clock::now() - start) * kShareForErrors;
}

void keep_last_words_in(const detail::RingView& ring) {
  if (!ends_its_container()) return;
  auto* const added = new WatchedRing{ring, getpid(), watched_rings};
  while (!watched_rings.compare_exchange_weak(added->next, added)) {
  }
  static std::once_flag once;
  std::call_once(once, [] {
    catch_crashes();
    std::at_quick_exit(await_last_words);
  });
}

}  // namespace perdix::producer
